"""Components that exist only for one test."""

import numpy as np

from actiontk import Video


def register(monkeypatch, registry, *classes):
    for cls in classes:
        monkeypatch.setitem(registry.module_dict, cls.__name__, cls)


def blank_video():
    return Video(np.zeros((4, 24, 32, 3), np.uint8))
