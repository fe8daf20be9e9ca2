"""Video files, and folders of images."""

from collections.abc import Sequence
from pathlib import Path

from actiontk import IMAGE_SUFFIXES, VIDEO_SUFFIXES, FrameFolder, Reader, VideoFile


class VideoReader(Reader):
    """Video files, in any of the usual containers."""

    suffixes = VIDEO_SUFFIXES

    def open(self, path: Path) -> VideoFile:
        """Claim every file with a video's suffix."""
        return VideoFile(path)


class ImageFolderReader(Reader):
    """A folder with a numbered image for each frame."""

    suffixes = IMAGE_SUFFIXES

    def open_frames(self, folder: Path, names: Sequence[str]) -> dict[str, FrameFolder]:
        """Take the images for one clip."""
        return {"": FrameFolder(folder)}
