"""Distributions that are installed for one test."""

import importlib
import sys
import textwrap

import pytest

from actiontk.plugins import describe
from actiontk.plugins.discovery import discover


def forget():
    """Make actiontk look at the installed distributions again, as a new process would."""
    discover.cache_clear()
    describe._parse.cache_clear()
    importlib.invalidate_caches()


class Site:
    """A folder on ``sys.path``."""

    def __init__(self, path):
        self.path = path

    def install(self, name, source, **groups):
        """Write a distribution of one module. Each group, such as ``backbones``, lists its entry points."""
        module = name.replace("-", "_")
        (self.path / f"{module}.py").write_text(textwrap.dedent(source))
        lines = [
            f"[actiontk.{group}]\n"
            + "".join(f"{item} = {module}{f':{item}' * (group != 'configs')}\n" for item in items)
            for group, items in groups.items()
        ]
        metadata = self.path / f"{module}-1.2.dist-info"
        metadata.mkdir()
        (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.2\n")
        (metadata / "entry_points.txt").write_text("\n".join(lines))
        forget()
        return metadata


@pytest.fixture(name="site")
def site_fixture(tmp_path, monkeypatch):
    folder = tmp_path / "site"
    folder.mkdir()
    monkeypatch.syspath_prepend(folder)
    yield Site(folder)
    for name, module in list(sys.modules.items()):
        if str(getattr(module, "__dict__", {}).get("__file__")).startswith(str(folder)):
            del sys.modules[name]
    sys.path.remove(str(folder))
    forget()
