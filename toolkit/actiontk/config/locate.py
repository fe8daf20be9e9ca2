"""Find a config's file, by its path or by its packaged name."""

from pathlib import Path

from actiontk.errors import ConfigError, PluginError, suggest
from actiontk.files import PathLike
from actiontk.plugins.discovery import discover, source_file

_SHARED_PARTS = "_base_"


def locate(config: PathLike, folder: Path = Path()) -> Path:
    """Find a config by its path from ``folder``, or else among the packaged ones."""
    path = folder / Path(config).expanduser()
    found = path if path.is_file() else packaged(str(config))
    if found:
        return found
    beside = [item.name for item in path.parent.glob("*") if item.suffix in (".py", ".csv", "")]
    hint = suggest(path.name, [*discover().names("config"), *beside])
    raise ConfigError(f"{path} is neither a file nor the name of a packaged config. {hint}")


def packaged(name: str) -> Path | None:
    """Find a packaged config, or a part such as ``_base_/runtime.py``, which a copy of one still names."""
    name = name.removesuffix(".py")
    folder, _, part = name.partition("/")
    if folder == _SHARED_PARTS and part.isidentifier():
        return source_file(f"actiontk_configs.{folder}.{part}")
    entry = discover().find("config", name)
    if not entry:
        return None
    path = source_file(entry.module)
    if not path:
        raise PluginError(f"The config {name!r} from {entry.distribution} has no module {entry.module}.")
    return path
