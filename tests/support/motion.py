"""Synthetic videos in which only the motion differs."""

import cv2
import numpy as np


def texture(height, width, seed=0):
    coarse = np.random.default_rng(seed).integers(30, 255, (height // 3, width // 3, 3), np.uint8)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


def moving_square(dx, dy, frames=8, start=(65, 45), seed=0, pan=None):
    """A patterned square on black; or with ``pan``, on a scene that slides by that many pixels a frame."""
    scene = np.zeros((120, 160, 3), np.uint8) if pan is None else texture(120, 160, 99)
    pictures = []
    for index in range(frames):
        picture = scene.copy()
        left, top = start[0] + dx * index, start[1] + dy * index
        picture[top : top + 30, left : left + 30] = texture(30, 30, seed)
        pictures.append(np.roll(picture, (pan or 0) * index, axis=1))
    return np.stack(pictures)
