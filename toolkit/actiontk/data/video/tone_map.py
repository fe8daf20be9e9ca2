"""High dynamic range video (HLG and PQ, from ITU-R BT.2100) as an ordinary screen shows it."""

import functools

import numpy as np
from numpy.typing import NDArray

from actiontk.data.opencv import cv2
from actiontk.data.video.frames import Frame

_PQ, _HLG = 16, 18  # Transfer functions and primaries, as ITU-T H.273 numbers them.
_BT709 = 1
HDR_TRANSFERS = frozenset({_PQ, _HLG})

_WHITE_NITS = 203  # The brightness of white paper in such video, by BT.2408.
_HLG_PEAK_NITS = 1000
_KNEE = 0.7  # Light above this share of white is compressed, so that highlights keep some detail.
_LUMINANCE = np.array([[0.2627, 0.6780, 0.0593]], np.float32)
_BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)
_STEPS = np.linspace(0, 1, 2**16)
_DISPLAY_LEVELS = (255 * _STEPS ** (1 / 2.4)).round().astype(np.uint8)  # BT.1886's gamma.


def tone_map(signal: NDArray[np.uint16], transfer: int, primaries: int) -> Frame:
    """Convert 16-bit RGB with an HDR transfer function to 8-bit BT.709."""
    light = _light_table(transfer).take(signal)
    if transfer == _HLG:  # HLG records the scene's light, and the display adds a gamma of 1.2.
        luminance = cv2.transform(light, _LUMINANCE)
        light *= (luminance**0.2 * (_HLG_PEAK_NITS / _WHITE_NITS))[..., None]
    if primaries != _BT709:
        light = np.asarray(cv2.transform(light, _BT2020_TO_BT709))
    # One gain for all three channels keeps a highlight's hue.
    red, green, blue = cv2.split(light)
    brightest = cv2.max(cv2.max(red, green), blue).clip(min=_KNEE)
    excess = brightest - _KNEE
    compressed = _KNEE + (1 - _KNEE) * excess / (excess + 1 - _KNEE)
    light *= (compressed / brightest * (2**16 - 1))[..., None]
    return _DISPLAY_LEVELS.take(light.astype(np.int32), mode="clip")


@functools.cache
def _light_table(transfer: int) -> NDArray[np.float32]:
    """Return the light for each 16-bit value: for PQ in units of white, and for HLG from 0 to 1."""
    if transfer == _PQ:
        root = _STEPS ** (1 / 78.84375)
        ratio = np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)
        light = 10_000 / _WHITE_NITS * ratio ** (1 / 0.1593017578125)
    else:
        upper_half = (np.exp((_STEPS - 0.55991073) / 0.17883277) + 0.28466892) / 12
        light = np.where(_STEPS <= 0.5, _STEPS**2 / 3, upper_half)
    return np.asarray(light, np.float32)
