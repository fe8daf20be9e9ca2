"""A hash of the code that a class or a function can reach, read from the source files.

It covers the definition, and every top-level name that this uses, through imports from the same project
and from actiontk. Comments, docstrings, annotations, error messages and unused definitions do not count,
so most edits and upgrades leave the cache as it is.
"""

import ast
import functools
import sys
import uuid
from collections import defaultdict
from collections.abc import Iterator
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path
from types import FunctionType

from actiontk.data.content_hash import short_hash
from actiontk.files import file_digest

Symbol = tuple[str, str]  # A module, and a top-level name in it.

_EVERYTHING = "*"
_ALWAYS = ""  # The name of the statements that may change anything, such as a call or a loop.
_Import = ast.Import | ast.ImportFrom
_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


@functools.cache
def code_hash(definition: type | FunctionType) -> str:
    """Hash the code behind a class or a function. One without a source file gets a hash of its own."""
    module, name = definition.__module__, definition.__qualname__.partition(".")[0]
    if name == "<lambda>" and _statements(module):
        name = _EVERYTHING
    elif name not in _statements(module):  # It comes from a notebook, or was made at run time.
        return uuid.uuid4().hex
    codes, seen, pending = set(), set(), [(module, name)]
    while pending:
        symbol = pending.pop()
        if symbol not in seen:
            seen.add(symbol)
            code, used = _definition(*symbol)
            codes.add(code)
            pending += used
    parents = [parent for parent in getattr(definition, "__bases__", ()) if _is_component(parent)]
    return short_hash(" ".join([definition.__qualname__, *sorted(codes), *map(code_hash, parents)]))


def is_installed(module: str) -> bool:
    """Tell a module of Python or of an installed package from one that a user is working on."""
    file = _file(module)
    in_site_packages = file is not None and bool({"site-packages", "dist-packages"} & set(file.parts))
    return in_site_packages or _package(module) in sys.stdlib_module_names


def _is_component(cls: type) -> bool:
    return any(_package(parent.__module__) == "actiontk" for parent in cls.__mro__)


def _definition(module: str, name: str) -> tuple[str, list[Symbol]]:
    """Return the code that defines a name, and the names that this code uses."""
    file, statements = _file(module), _statements(module)
    if file and file.suffix != ".py":
        return file_digest(file), []
    if name == _EVERYTHING:
        return "", [(module, each) for each in statements]
    if name not in statements:
        is_submodule = bool(name and file and file.stem == "__init__" and _file(f"{module}.{name}"))
        return "", [(f"{module}.{name}", _EVERYTHING)] if is_submodule else []
    code, used = [], [(module, _ALWAYS)]
    for statement in statements[name]:
        code.append(ast.dump(statement))
        for node in ast.walk(statement):
            if isinstance(node, ast.Attribute) and getattr(node.value, "id", None) == "actiontk":
                used.append(("actiontk", node.attr))
            elif isinstance(node, ast.Name):
                used.append((module, _EVERYTHING if node.id == "globals" else node.id))
            elif isinstance(node, _Import):
                used += [symbol for symbol in _imported(module, node) if _is_followed(symbol[0], module)]
    return " ".join(code), used


@functools.cache
def _statements(module: str) -> dict[str, list[ast.stmt]]:
    """Return a module's top-level statements, by the name that each defines."""
    file = _file(module)
    if file is None or file.suffix != ".py":
        return {}
    if module == "actiontk":
        file = file.with_suffix(".pyi")  # The stub lists the names that the package imports lazily.
    statements = defaultdict(list)
    for statement in ast.parse(file.read_bytes()).body:
        for name, part in _named_parts(_Essentials().visit(statement)):
            statements[name].append(part)
    return dict(statements)


def _named_parts(statement: ast.stmt | None) -> Iterator[tuple[str, ast.stmt]]:
    match statement:
        case ast.Import():
            for alias in statement.names:
                yield alias.asname or _package(alias.name), ast.Import([alias])
        case ast.ImportFrom():
            for alias in statement.names:
                name = _ALWAYS if alias.name == _EVERYTHING else alias.asname or alias.name
                yield name, ast.ImportFrom(statement.module, [alias], statement.level)
        case ast.Assign(targets=[ast.Name(name)]) | ast.AnnAssign(target=ast.Name(name)):
            yield name, statement
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            yield statement.name, statement
            decorators = [ast.unparse(decorator) for decorator in statement.decorator_list]
            if not all(decorator.startswith(("dataclass", "functools.")) for decorator in decorators):
                yield _ALWAYS, statement  # The decorator may register it, for code that never names it.
        case ast.stmt():
            yield _ALWAYS, statement
            yield from (
                (node.name, statement) for node in ast.walk(statement) if isinstance(node, _Definition)
            )


def _imported(module: str, statement: ast.Import | ast.ImportFrom) -> list[Symbol]:
    if isinstance(statement, ast.Import):
        # Of actiontk's public names, only those that are used count.
        return [(alias.name, _EVERYTHING) for alias in statement.names if alias.name != "actiontk"]
    file = _file(module)
    package = module if file and file.stem == "__init__" else module.rpartition(".")[0]
    if statement.level > len(package.split(".")) or (statement.level and not package):
        return []
    origin = resolve_name("." * statement.level + (statement.module or ""), package)
    symbols = [(origin, alias.name) for alias in statement.names]
    if _file(origin) is None:  # A folder without __init__.py holds only modules.
        return [(f"{origin}.{name}", _EVERYTHING) for _, name in symbols]
    return [*symbols, (origin, _ALWAYS)]


def _is_followed(module: str, importer: str) -> bool:
    """Follow imports from actiontk, from the same package, and from the user's own files beside it."""
    if _package(module) in ("actiontk", _package(importer)):
        return True
    return not is_installed(_package(module)) and _root(module) == _root(importer)


def _root(module: str) -> Path | None:
    file = _file(_package(module))
    return file and file.parents[file.stem == "__init__"]


def _package(module: str) -> str:
    return module.partition(".")[0]


@functools.cache
def _file(module: str) -> Path | None:
    """Find a module's file without importing it."""
    name = getattr(sys.modules.get(module), "__file__", None)
    if name is None:
        spec = _spec(module)
        name = spec and spec.origin
    return Path(name) if name and Path(name).is_file() else None


def _spec(module: str) -> ModuleSpec | None:
    parent = module.rpartition(".")[0]
    if module in sys.modules:
        return getattr(sys.modules[module], "__spec__", None)
    if not parent:
        return find_spec(module)
    folders = getattr(_spec(parent), "submodule_search_locations", None)
    return PathFinder.find_spec(module.rpartition(".")[2], list(folders)) if folders else None


class _Essentials(ast.NodeTransformer):
    """Removes what cannot change a result."""

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else node

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        return ast.Raise(node.exc.func) if isinstance(node.exc, ast.Call) else node

    def visit_arg(self, node: ast.arg) -> ast.AST:
        return ast.arg(node.arg)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns = None
        return self.generic_visit(node)
