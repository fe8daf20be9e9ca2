"""Find BlazePose's two files on this machine, or download them."""

import os
from pathlib import Path
from typing import NamedTuple

import platformdirs

from actiontk import DataError
from actiontk.utils import cache_root, file_digest

TIMEOUT = 15.0  # Seconds for which the server may be silent.
_ASSETS = "https://storage.googleapis.com/mediapipe-assets"


class Asset(NamedTuple):
    """A model's file, at the address and with the SHA-256 that MediaPipe's own build pins."""

    name: str
    url: str
    sha256: str


ASSETS = (
    Asset(
        "pose_detection.tflite",
        f"{_ASSETS}/tasks/testdata/vision/pose_detection.tflite?generation=1782185215901406",
        "9ba9dd3d42efaaba86b4ff0122b06f29c4122e756b329d89dca1e297fd8f866c",
    ),
    Asset(
        "pose_landmark_full.tflite",
        f"{_ASSETS}/modules/pose_landmark/pose_landmark_full.tflite?generation=1782183658450386",
        "e9a5c5cb17f736fafd4c2ec1da3b3d331d6edbe8a0d32395855aeb2cdfd64b9f",
    ),
)


def model_files() -> list[Path]:
    """Return the detector's file and the landmark model's: from ``ACTIONTK_MODELS``, or else downloaded."""
    return [_in_models_folder(asset) or _downloaded(asset) for asset in ASSETS]


def files_in(folder: Path) -> list[Path]:
    """Return the two files in a bundle's folder."""
    return [_verified(folder / asset.name, asset) for asset in ASSETS]


def _in_models_folder(asset: Asset) -> Path | None:
    if not os.environ.get("ACTIONTK_MODELS"):
        return None
    models = Path(os.environ["ACTIONTK_MODELS"]).expanduser()
    for path in (models / asset.name, models / "blazepose" / asset.name):
        if path.is_file():
            return _verified(path, asset)
    return None


def _verified(path: Path, asset: Asset) -> Path:
    if not _matches(path, asset):
        raise DataError(f"{path} is missing, damaged or another version. Replace it with {asset.url}")
    return path


def _matches(path: Path, asset: Asset) -> bool:
    try:
        return file_digest(path) == asset.sha256
    except OSError:
        return False


def _downloaded(asset: Asset) -> Path:
    folder = (cache_root() or platformdirs.user_cache_path("actiontk")) / "models"
    if _matches(folder / asset.name, asset):
        return folder / asset.name
    if os.environ.get("HF_HUB_OFFLINE", "").lower() in ("1", "on", "true", "yes"):
        raise _unavailable("HF_HUB_OFFLINE is set")

    import pooch

    downloader = pooch.HTTPDownloader(timeout=TIMEOUT)
    try:
        return Path(pooch.retrieve(asset.url, asset.sha256, asset.name, folder, downloader=downloader))
    except OSError as error:
        raise _unavailable(type(error).__name__) from error
    except ValueError as error:
        raise _unavailable(f"the server sent another file as {asset.name}") from error


def _unavailable(cause: str) -> DataError:
    addresses = "".join(f"\n  {asset.name}: {asset.url}" for asset in ASSETS)
    return DataError(
        f"BlazePose's weights are neither on this machine nor downloadable ({cause})."
        f"\nSave these two files in one folder, and set ACTIONTK_MODELS=FOLDER:{addresses}"
    )
