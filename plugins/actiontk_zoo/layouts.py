"""The layouts that the zoo's formats and data sets have, and the ``layout`` option of a config."""

from collections.abc import Sequence
from typing import Any

from actiontk import LAYOUTS, Layout
from actiontk.utils import suggest

LayoutOption = str | Sequence[Sequence[int]] | dict[str, Any] | None

NTU25 = LAYOUTS["ntu25"]
KINECT20 = LAYOUTS["kinect20"]
UTD20 = LAYOUTS["utd20"]
COCO17 = LAYOUTS["coco17"]
OPENPOSE18 = LAYOUTS["openpose18"]
OPENPOSE25 = LAYOUTS["openpose25"]
MEDIAPIPE33 = LAYOUTS["mediapipe33"]
HAND21 = LAYOUTS["hand21"]

_OWN_KEYS = ("bones", "name", "joints", "centre", "pairs")


def layout_from(option: LayoutOption) -> Layout | None:
    """Return the layout that a config gives as a name, as bones, or as the arguments of ``from_bones``."""
    if option is None:
        return None
    if isinstance(option, str):
        if option.lower() not in LAYOUTS:
            raise ValueError(f"there is no layout {option!r}. {suggest(option, LAYOUTS)}")
        return LAYOUTS[option.lower()]
    arguments = option if isinstance(option, dict) else {"bones": option}
    for key in arguments.keys() - _OWN_KEYS:
        raise ValueError(f"layout has no key {key!r}. {suggest(key, _OWN_KEYS)}")
    return Layout.from_bones(**{"bones": (), **arguments})
