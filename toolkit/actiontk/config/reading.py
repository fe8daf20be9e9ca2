"""Read classic mmengine config files.

mmengine's own reader cannot inherit from a packaged config, and keeps an old component's options when a
child changes its ``type``. This one follows the same syntax without those two faults.
"""

import ast
import re
from collections.abc import Mapping
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from mmengine.config import ConfigDict

from actiontk.config.literals import Config, plain
from actiontk.config.schema import CONFIG_KEYS
from actiontk.errors import ActionTKError, ConfigError, PluginError, suggest
from actiontk.files import PathLike
from actiontk.plugins.discovery import discover, source_file

_BASE_REFERENCE = re.compile(rb"\{\{\s*(_base_\.[\w.]+)\s*\}\}")


def locate(config: PathLike, folder: Path = Path()) -> Path:
    """Find a config by its path from ``folder``, or by its packaged name."""
    path = folder / Path(config).expanduser()
    if path.is_file():
        return path
    name = str(config).removesuffix(".py")
    if entry := discover().find("config", name):
        if packaged := source_file(entry.module):
            return packaged
        raise PluginError(f"The config {name!r} from {entry.distribution} has no module {entry.module}.")
    hint = suggest(Path(name).name, discover().names("config"))
    raise ConfigError(f"{path} is neither a file nor the name of a packaged config. {hint}")


def read_file(path: Path, parents: tuple[Path, ...] = ()) -> Config:
    """Run a config file, and merge it into its bases."""
    if path.resolve() in parents:
        raise ConfigError(f"{path} inherits from itself.")
    if path.suffix != ".py":
        raise ConfigError(f"{path} is not a config: configs are Python files that end in .py.")
    parents = (*parents, path.resolve())
    try:
        tree = ast.parse(_BASE_REFERENCE.sub(rb"\1", path.read_bytes()), str(path))
        base = ConfigDict(_read_bases(_take_bases(tree), path.parent, parents))
        variables: dict[str, Any] = {"_base_": base, "__file__": str(path.absolute())}
        exec(compile(tree, str(path), "exec"), variables)
    except ActionTKError:
        raise
    except Exception as error:
        raise ConfigError(f"{path} cannot be read. {type(error).__name__}: {error}") from error
    # A variable that the file itself uses is a helper. Any other unknown name is a mistyped key.
    used = {
        node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)
    }
    own = {
        name: value
        for name, value in variables.items()
        if name in CONFIG_KEYS
        or not (name in used or name.startswith("_") or isinstance(value, ModuleType | FunctionType | type))
    }
    return merge(plain(base), read_streams(plain(own), path.parent, parents))


def read_dict(config: Mapping[str, Any], folder: Path = Path(), parents: tuple[Path, ...] = ()) -> Config:
    """Merge a config that is given as a dict into its bases."""
    own = plain(config)
    return merge(_read_bases(own.pop("_base_", []), folder, parents), read_streams(own, folder, parents))


def read_streams(config: Config, folder: Path, parents: tuple[Path, ...]) -> Config:
    """Replace each stream that names a file, or has a ``_base_``, by its content."""
    streams = config.get("streams")
    for name, stream in streams.items() if isinstance(streams, dict) else ():
        if isinstance(stream, str):
            config["streams"][name] = read_file(locate(stream, folder), parents) | {"_delete_": True}
        elif isinstance(stream, dict) and "_base_" in stream:
            config["streams"][name] = read_dict(stream, folder, parents) | {"_delete_": True}
    return config


def merge(base: Any, child: Any) -> Any:
    """Merge dicts, key by key. A dict with another ``type``, or with ``_delete_=True``, replaces the old one."""
    if not isinstance(child, dict):
        return child
    inherits = isinstance(base, dict) and not child.get("_delete_")
    if not inherits or ("type" in base and child.get("type", base["type"]) != base["type"]):
        base = {}
    return base | {key: merge(base.get(key), value) for key, value in child.items() if key != "_delete_"}


def _take_bases(tree: ast.Module) -> str | list[str]:
    for node in tree.body:
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "_base_":
            tree.body.remove(node)
            bases: str | list[str] = ast.literal_eval(node.value)
            return bases
    return []


def _read_bases(bases: str | list[str], folder: Path, parents: tuple[Path, ...]) -> Config:
    merged: Config = {}
    for name in [bases] if isinstance(bases, str) else bases:
        merged = merge(merged, read_file(locate(name, folder), parents))
    return merged
