"""Keep the layout of the user's machine out of a page that will be passed on."""

import re
from pathlib import PureWindowsPath
from typing import Any

# Where a path starts that is absolute, in a home folder, or outside the data's folder.
_ROOT = r"(?:~\w*|\.\.|[A-Za-z]:|file:)?[/\\]"


def without_folders(value: Any) -> Any:
    """Copy a clip id or a config, with each such path cut down to its last part."""
    if isinstance(value, dict):
        return {without_folders(key): without_folders(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(without_folders, value))
    if isinstance(value, str) and re.match(_ROOT, value):
        return f"…/{PureWindowsPath(value).name}"  # This class knows both separators.
    return value


def mentions_folder(sentence: str) -> bool:
    """Tell whether free text holds such a path."""
    return bool(re.search(rf"(?<![\w.]){_ROOT}\S", sentence))


def may_name_clips(sentence: str) -> bool:
    """Tell whether free text holds any path, a file's name, or a list of examples."""
    return bool(re.search(r"[/\\:]|\w\.\w|such as", sentence))
