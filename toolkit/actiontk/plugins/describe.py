"""Read a component's docstring and options from its source, without running it."""

import ast
import functools
from dataclasses import dataclass

from actiontk.plugins.discovery import Entry, source_file

# Constructor arguments that the engine works out, so that a config never states them.
DERIVED_ARGUMENTS = {
    "backbone": {"in_channels", "layout", "features", "num_classes"},
    "head": {"in_channels", "layout", "features", "num_classes"},
    "loss": {"num_classes", "class_counts", "label_smoothing"},
}
MODEL_KINDS = ("backbone", "head")
_MAX_HOPS = 8


@dataclass(frozen=True)
class Option:
    """A constructor argument, as written in the source. A required one has no default."""

    name: str
    type: str
    default: str | None


def docstring(entry: Entry) -> str:
    """Return the docstring of a component's class, or of a config's file."""
    if not entry.attribute:
        tree = _parse(entry.module)
        return (tree and ast.get_docstring(tree)) or ""
    lineage = _lineage(entry.module, entry.attribute)
    return (ast.get_docstring(lineage[0]) or "") if lineage else ""


def summary(entry: Entry) -> str:
    """Return the first line of the docstring."""
    return docstring(entry).partition("\n")[0]


def options(entry: Entry) -> list[Option]:
    """Return the arguments that a config can give to a component."""
    found: dict[str, Option] = {}
    for cls in _lineage(entry.module, entry.attribute):
        methods = {node.name: node for node in cls.body if isinstance(node, ast.FunctionDef)}
        if "__init__" not in methods:
            continue
        arguments = methods["__init__"].args
        positional = arguments.args[1:]
        required: list[ast.expr | None] = [None] * (len(positional) - len(arguments.defaults))
        defaults = [*required, *arguments.defaults, *arguments.kw_defaults]
        for argument, default in zip(positional + arguments.kwonlyargs, defaults, strict=False):
            annotation = ast.unparse(argument.annotation) if argument.annotation else ""
            value = ast.unparse(default) if default else None
            found.setdefault(argument.arg, Option(argument.arg, annotation, value))
        if arguments.kwarg is None:  # Otherwise the rest goes to the parent's constructor.
            break
    derived = DERIVED_ARGUMENTS.get(entry.kind, ())
    return [option for name, option in found.items() if name not in derived]


def _lineage(module: str, name: str, hops: int = 0) -> list[ast.ClassDef]:
    """Return a class and its first bases, following ``from ... import`` lines."""
    tree = _parse(module)
    if tree is None or hops > _MAX_HOPS:
        return []
    for node in tree.body:
        if isinstance(node, ast.ClassDef) and node.name == name:
            parent = ast.unparse(node.bases[0]) if node.bases else ""
            return [node, *_lineage(module, parent, hops + 1)]
        if isinstance(node, ast.ImportFrom):
            for alias in node.names:
                if (alias.asname or alias.name) == name:
                    return _lineage(_imported_module(module, node), alias.name, hops + 1)
    return []


def _imported_module(importer: str, node: ast.ImportFrom) -> str:
    path = source_file(importer)
    parts = importer.split(".") + (["__init__"] if path and path.stem == "__init__" else [])
    package = parts[: -node.level] if node.level else []
    return ".".join(filter(None, [*package, node.module]))


@functools.cache
def _parse(module: str) -> ast.Module | None:
    try:
        path = source_file(module)
        return ast.parse(path.read_bytes()) if path else None
    except (OSError, SyntaxError, ValueError, RecursionError):
        return None  # The plugin is still listed; using it gives the real error.
