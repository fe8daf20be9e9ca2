"""Fill the template, and write the page."""

import base64
import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2

import actiontk
from actiontk.errors import ConfigError, RunError
from actiontk.files import PathLike, atomic_write
from actiontk.report import charts, findings
from actiontk.report.privacy import without_folders
from actiontk.report.runs import open_runs
from actiontk.report.sections import comparison_section, run_section

MAX_MISTAKES = 500
_HERE = Path(__file__).parent
_SIGNATURE = b'<meta name="generator" content="actiontk'
_STYLES = ("page.css", "print.css")
_SCRIPTS = ("players.js", "matrix.js", "page.js")


def write_report(
    runs: PathLike | Sequence[PathLike],
    output: PathLike | None = None,
    *,
    mistakes: int = 12,
    why: bool = False,
    data_root: PathLike | None = None,
) -> Path:
    """Write one self-contained HTML page about a run, or a comparison of several. Return its path.

    Args:
        runs: Work directories, streams' folders, or the checkpoints that were scored in them.
        output: The page. By default ``report.html``, in the run's folder or, for several, the current one.
            An earlier report is replaced; any other file is refused.
        mistakes: How many mistaken clips to play for each stream, and for the fused result. With 0, the page
            holds no clip and no clip's name.
        why: Mark what the model relied on in each of those clips. This runs the model once for each region
            of a video and each joint of a skeleton.
        data_root: Where the data is now, if it has moved.
    """
    if not 0 <= mistakes <= MAX_MISTAKES:
        raise ConfigError(f"A report shows 0 to {MAX_MISTAKES} mistakes, not {mistakes}.")
    given = runs if isinstance(runs, Sequence) and not isinstance(runs, str) else [runs]
    opened = open_runs([Path(run).expanduser() for run in given])
    path = Path(output or (opened[0].folder if len(opened) == 1 else Path()) / "report.html").expanduser()
    _refuse_overwrite(path)
    page = _render(
        runs=[run_section(run, mistakes, data_root, why) for run in opened],
        comparison=comparison_section(opened) if len(opened) > 1 else None,
    )
    with atomic_write(path) as file:
        file.write(page.encode(errors="replace"))  # A file's name need not be valid Unicode.
    return path


def _refuse_overwrite(path: Path) -> None:
    try:
        with path.open("rb") as file:
            if _SIGNATURE not in file.read(512):
                raise RunError(f"{path} exists, and is not a report. Choose another name, or remove it.")
    except FileNotFoundError:
        pass
    except OSError as error:
        raise RunError(f"Cannot write {path}: {error.strerror}.") from error


def _points(difference: float) -> str:
    """Format a difference of two shares as percentage points."""
    return f"{100 * difference:+.1f}".replace("-", "\N{MINUS SIGN}") if round(difference, 3) else "0.0"


def _render(**context: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HERE),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.globals |= {"charts": charts, "findings": findings, "version": actiontk.__version__}
    environment.filters |= {
        "percent": "{:.1%}".format,
        "points": _points,
        "number": "{:,}".format,
        "without_folders": without_folders,
    }
    style = "".join((_HERE / name).read_text("utf-8") for name in _STYLES)
    script = '"use strict";\n' + "".join((_HERE / name).read_text("utf-8") for name in _SCRIPTS)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return environment.get_template("page.html").render(context, style=style, script=script, digest=digest)
