"""Write a new plugin package: the worked example, under another name."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from actiontk.errors import ConfigError, RunError
from actiontk.files import write_text
from actiontk.plugins.discovery import discover

_FILES = ("README.md", "pyproject.toml", "setup.cfg", "src/*/*.py", "tests/*.py")
# What follows the plugin's name in the class name of each kind of component.
_CLASS_ENDINGS = {
    "backbone": "Net",
    "dataset": "Data",
    "fusion": "Fusion",
    "reader": "Reader",
    "extractor": "Extractor",
    "loss": "Loss",
    "metric": "Metric",
}


@dataclass(frozen=True)
class NewPlugin:
    """What was written, and the names under which it installs."""

    files: list[str]
    distribution: str
    package: str
    backbone: str
    dataset: str
    fusion: str
    reader: str
    extractor: str
    loss: str
    metric: str
    config: str
    folder_config: str


def new_plugin(folder: Path) -> NewPlugin:
    """Fill a new or empty folder. The package and its components are named after it."""
    names = _names(Path(os.path.abspath(folder)).name)
    if os.path.lexists(folder) and (not folder.is_dir() or any(folder.iterdir())):
        raise RunError(f"{folder} exists, and is not an empty folder. Choose another name.")
    renamed = dict(zip(_names("example").values(), names.values(), strict=True))
    _refuse_taken(names)
    old_names = re.compile("|".join(renamed))

    def rename(text: str) -> str:
        return old_names.sub(lambda match: renamed[match[0]], text)

    template = _template()
    files = {
        rename(path.relative_to(template).as_posix()): rename(path.read_text("utf-8"))
        for pattern in _FILES
        for path in sorted(template.glob(pattern))
    }
    if not files:
        raise RunError(f"This installation lacks the plugin template, {template}. Install actiontk again.")
    for name, text in files.items():
        write_text(folder / name, text)
    return NewPlugin(list(files), **names)


def _template() -> Path:
    """Return ``plugins/example``. A wheel carries that folder as data; a checkout has it in place."""
    packaged = Path(__file__).with_name("example")
    return packaged if packaged.is_dir() else Path(__file__).parents[3] / "plugins" / "example"


def _names(name: str) -> dict[str, str]:
    match = re.fullmatch(r"(?i)(?:actiontk[-_])?([a-z][a-z0-9]*(?:[-_][a-z0-9]+)*)", name, re.ASCII)
    if not match:
        raise ConfigError(
            f"A plugin's name starts with a letter, and has only letters, digits, - and _, unlike {name!r}."
        )
    words = re.split("[-_]", match[1])
    snake = "_".join(words).lower()
    camel = "".join(word[0].upper() + word[1:] for word in words)
    return {
        "distribution": f"actiontk-{snake.replace('_', '-')}",
        "package": f"actiontk_{snake}",
        **{kind: camel + ending for kind, ending in _CLASS_ENDINGS.items()},
        "config": f"{snake}_demo",
        "folder_config": f"{snake}_folder",
    }


def _refuse_taken(names: dict[str, str]) -> None:
    """Refuse names that, once installed, would clash with another distribution's."""
    for entry in discover().entries:
        if entry.distribution == names["distribution"]:
            continue
        for taken in (entry.name, entry.package):
            if taken in names.values():
                raise ConfigError(
                    f"{entry.distribution} already has the name {taken!r}. Choose another name."
                )
