"""Find the installed plugins from package metadata, without importing any of them."""

import functools
import importlib.metadata
import importlib.util
import re
from dataclasses import dataclass
from pathlib import Path

from actiontk.errors import PluginError, suggest

KINDS = (
    "backbone",
    "head",
    "dataset",
    "reader",
    "extractor",
    "transform",
    "loss",
    "metric",
    "fusion",
    "config",
)
PLURALS = {kind: "losses" if kind == "loss" else f"{kind}s" for kind in KINDS}
OWN_DISTRIBUTION = "actiontk"
_KIND_OF_GROUP = {f"actiontk.{plural}": kind for kind, plural in PLURALS.items()}


@dataclass(frozen=True, order=True)
class Entry:
    """One entry point: a component that a distribution offers under a name."""

    kind: str
    name: str
    distribution: str
    version: str
    module: str
    attribute: str

    @property
    def qualified_name(self) -> str:
        """The name that tells this entry from a rival's."""
        return f"{self.distribution}.{self.name}"

    @property
    def package(self) -> str:
        """The top-level package that holds it."""
        return self.module.partition(".")[0]

    def __str__(self) -> str:
        return f"{self.name!r} from {self.distribution} {self.version}"


@dataclass(frozen=True)
class Catalogue:
    """Everything that is installed, and the distributions whose metadata is unreadable."""

    entries: tuple[Entry, ...]
    problems: tuple[str, ...]

    def of_kind(self, kind: str) -> list[Entry]:
        """Return the entries of one kind."""
        return [entry for entry in self.entries if entry.kind == kind]

    def find(self, kind: str, name: str) -> Entry | None:
        """Look up ``Name`` or ``distribution.Name``.

        A built-in keeps its bare name, so that no plugin can change a shipped config. Between
        two other distributions the user must choose.
        """
        distribution, _, bare = name.rpartition(".")
        found = [entry for entry in self.of_kind(kind) if entry.name == bare]
        if distribution:
            found = [entry for entry in found if entry.distribution == _canonical(distribution)]
        found = [entry for entry in found if entry.distribution == OWN_DISTRIBUTION] or found
        if len(found) > 1:
            choices = " or ".join(repr(entry.qualified_name) for entry in found)
            raise PluginError(f"Several plugins offer the {kind} {name!r}. Write {choices}.")
        return found[0] if found else None

    def name_of(self, entry: Entry) -> str:
        """Return the shortest name that selects an entry."""
        rivals = sum(other.name == entry.name for other in self.of_kind(entry.kind)) - 1
        built_in = entry.distribution == OWN_DISTRIBUTION
        return entry.name if built_in or not rivals else entry.qualified_name

    def names(self, kind: str) -> list[str]:
        """Return a name for every entry of one kind."""
        return [self.name_of(entry) for entry in self.of_kind(kind)]

    def not_found(self, kind: str, name: str) -> PluginError:
        """Return the error for a name that ``find`` does not know."""
        message = f"No {kind} named {name!r} is installed. {suggest(name, self.names(kind))}"
        return PluginError("\n".join([message, *self.problems]))


@functools.cache
def discover() -> Catalogue:
    """Read the entry points of every distribution.

    One at a time, since ``entry_points()`` raises if any distribution is malformed.
    """
    by_distribution: dict[str, list[Entry]] = {}
    problems = []
    for distribution in importlib.metadata.distributions():
        try:
            if "[actiontk." in (distribution.read_text("entry_points.txt") or ""):
                metadata = distribution.metadata
                if not ("Name" in metadata and "Version" in metadata):
                    raise ValueError("it lacks a name or a version")
                name = _canonical(metadata["Name"])
                entries = [
                    Entry(kind, point.name, name, metadata["Version"], *_target(point))
                    for point in distribution.entry_points
                    if (kind := _KIND_OF_GROUP.get(point.group))
                ]
                by_distribution.setdefault(name, entries)  # The first on sys.path, as for imports.
        except Exception as error:
            where = getattr(distribution, "_path", distribution.locate_file(""))
            problems.append(f"The metadata in {where} is malformed, so its components are left out: {error}.")
    found = sorted(entry for entries in by_distribution.values() for entry in entries)
    return Catalogue(tuple(found), tuple(problems))


def source_file(module: str) -> Path | None:
    """Locate a module's source without importing it or its parents."""
    top, *rest = module.split(".")
    spec = importlib.util.find_spec(top)
    if spec is None:
        return None
    candidates = [Path(spec.origin)] if spec.origin and not rest else []
    for folder in spec.submodule_search_locations or ():
        base = Path(folder, *rest)
        candidates += [base.with_suffix(".py"), base / "__init__.py"]
    return next((path for path in candidates if path.is_file()), None)


def _target(point: importlib.metadata.EntryPoint) -> tuple[str, str]:
    """Return an entry point's module and attribute."""
    if not (point.pattern.match(point.value) and all(map(str.isidentifier, point.module.split(".")))):
        raise ValueError(f"{point.name} must point to MODULE:CLASS, not {point.value!r}")
    return point.module, point.attr or ""


def _canonical(distribution: str) -> str:
    return re.sub(r"[-_.]+", "-", distribution).lower()
