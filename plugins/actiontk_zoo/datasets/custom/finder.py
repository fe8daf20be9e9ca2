"""Find the files that a list names, though it may have been written on another machine."""

import os
import re
import unicodedata
from collections import defaultdict
from pathlib import Path

from actiontk import VIDEO_SUFFIXES
from actiontk.utils import clip_suffixes, is_visible

_ABSOLUTE = re.compile(r"/|[A-Za-z][\w+]*:/")  # Also a drive letter, or an address.
_DEEPEST = 100


class Finder:
    """Looks up paths from ``folder``. Each folder is listed at most once, so a missing file costs little."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._suffixes = clip_suffixes()
        self._listings: dict[str, dict[str, list[str]]] = {}
        self._folders: dict[str, str | None] = {}

    def exact(self, written: str) -> Path | None:
        """Find a path that may differ in its slashes, its letter case or the form of its accents."""
        found = self._resolve(written, suffix_optional=False)
        return Path(found[0]) if found else None

    def find(self, written: str) -> list[Path]:
        """Also find the files of a name without a suffix, and those that have moved here from elsewhere."""
        parts = written.replace("\\", "/").split("/")
        moved = range(1, len(parts))[-_DEEPEST:] if _ABSOLUTE.match("/".join(parts)) else ()
        for text in [written, *("/".join(parts[first:]) for first in moved)]:
            found = self._resolve(text, suffix_optional=True) if text else []
            if found:
                return [Path(path) for path in found]
        return []

    def video_for(self, annotations: Path) -> str | None:
        """Return the video that has an annotation file's name, or else the only one in the folder."""
        names = {name for same in self._listing(str(self.folder)).values() for name in same}
        videos = sorted(name for name in names if os.path.splitext(name)[1].lower() in VIDEO_SUFFIXES)
        own = [name for name in videos if _key(annotations.stem) in (_key(name), _key(Path(name).stem))]
        return own[0] if own else videos[0] if len(videos) == 1 else None

    def _resolve(self, written: str, suffix_optional: bool) -> list[str]:
        if "\0" in written:
            return []
        path = os.path.join(self.folder, os.path.expanduser(written))
        if os.path.exists(path):
            return [path]
        parent, name = os.path.split(written.replace("\\", "/").rstrip("/"))
        folder = self._folder(parent)
        if folder is None:
            return []
        similar = self._listing(folder).get(_key(name), [])
        whole = [item for item in similar if _key(item) == _key(name)]
        if len(whole) > 1:  # Names that differ only in letter case.
            whole = [item for item in whole if item == name]
        elif not whole and suffix_optional:
            whole = similar
        return [os.path.join(folder, item) for item in whole]

    def _folder(self, written: str) -> str | None:
        if written not in self._folders:
            self._folders[written] = None  # This also ends the search at a root that does not exist.
            found = self._resolve(written, suffix_optional=False) if written.count("/") < _DEEPEST else []
            self._folders[written] = found[0] if found else None
        return self._folders[written]

    def _listing(self, folder: str) -> dict[str, list[str]]:
        """Return a folder's names by their keys. A clip is also under its name without the suffix."""
        if folder not in self._listings:
            listing = self._listings[folder] = defaultdict(list)
            for name in sorted(filter(is_visible, os.listdir(folder))) if os.path.isdir(folder) else ():
                stem, suffix = os.path.splitext(name)
                listing[_key(name)].append(name)
                if suffix.lower() in self._suffixes:
                    listing[_key(stem)].append(name)
        return self._listings[folder]


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
