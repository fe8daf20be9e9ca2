"""Fill the template, and write the page."""

import base64
import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2

import actiontk
from actiontk.config.experiment import Experiment, flag_options
from actiontk.config.literals import to_source
from actiontk.errors import ConfigError, RunError
from actiontk.files import PathLike, atomic_write
from actiontk.report import charts, findings
from actiontk.report.previews import Previews, make_previews
from actiontk.report.privacy import without_folders
from actiontk.report.runs import ScoredRun, open_runs

MAX_MISTAKES = 500
_HERE = Path(__file__).parent
_SIGNATURE = b'<meta name="generator" content="actiontk'
# The other keys say nothing about the result, and a visualizer's may hold credentials.
_SHOWN_KEYS = (
    *("dataset", "model", "train_pipeline", "test_pipeline", "train_dataloader", "optim_wrapper"),
    *("param_scheduler", "train_cfg", "randomness", "precision", "load_from"),
)


def write_report(
    runs: PathLike | Sequence[PathLike],
    output: PathLike | None = None,
    *,
    mistakes: int = 12,
    data_root: PathLike | None = None,
) -> Path:
    """Write one self-contained HTML page about a run, or a comparison of several. Return its path.

    Args:
        runs: Work directories, streams' folders, or the checkpoints that were scored in them.
        output: The page. By default ``report.html``, in the run's folder or, for several, the current one.
            An earlier report is replaced; any other file is refused.
        mistakes: How many of each run's most confident mistakes to show. With 0, the page holds no clip.
        data_root: Where the data is now, if it has moved.
    """
    if not 0 <= mistakes <= MAX_MISTAKES:
        raise ConfigError(f"A report shows 0 to {MAX_MISTAKES} mistakes, not {mistakes}.")
    given = runs if isinstance(runs, Sequence) and not isinstance(runs, str) else [runs]
    opened = open_runs([Path(run).expanduser() for run in given])
    path = Path(output or (opened[0].folder if len(opened) == 1 else Path()) / "report.html").expanduser()
    _refuse_overwrite(path)
    page = _render(
        runs=[_section(run, mistakes, data_root) for run in opened],
        comparison=_comparison(opened) if len(opened) > 1 else None,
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


def _section(run: ScoredRun, count: int, data_root: PathLike | None) -> dict[str, Any]:
    result, metrics = run.result, run.result.metrics
    mistakes = findings.confident_mistakes(result, count)
    experiment = Experiment(run.name, run.configs).with_options(flag_options(None, data_root))
    streams = {name: (scores, metrics["streams"][name]) for name, scores in result.streams.items()}
    shown = {
        name: without_folders({key: config[key] for key in _SHOWN_KEYS if key in config})
        for name, config in run.configs.items()
    }
    return {
        "name": run.name,
        "unfinished": run.unfinished,
        "fusion": without_folders(result.fusion),
        "metrics": metrics["result"],
        "streams": findings.contenders(streams, result.scores),
        "configs": shown,
        "sources": {name: to_source(config, f"The {name} stream.") for name, config in shown.items()},
        "curves": charts.training_charts(run.histories),
        "mistakes": mistakes,
        "previews": make_previews(experiment, mistakes) if count else Previews(),
    }


def _comparison(runs: Sequence[ScoredRun]) -> dict[str, Any]:
    entrants = {run.name: (run.result.scores, run.result.metrics["result"]) for run in runs}
    histories = {
        f"{run.name}: {stream}" if len(run.histories) > 1 else run.name: history
        for run in runs
        for stream, history in run.histories.items()
    }
    return {
        "runs": findings.contenders(entrants, runs[0].result.scores),
        "classes": list(
            dict.fromkeys(name for _, metrics in entrants.values() for name in metrics["per_class"])
        ),
        "curves": charts.training_charts(histories),
    }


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
        "number": "{:,}".format,
        "formatted": format,
        "without_folders": without_folders,
    }
    style, script = ((_HERE / name).read_text("utf-8") for name in ("page.css", "page.js"))
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return environment.get_template("page.html").render(context, style=style, script=script, digest=digest)
