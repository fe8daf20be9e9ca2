"""Import OpenCV, and name the fix where the system lacks the libraries that it links."""

from actiontk.errors import ActionTKError

try:
    import cv2
except ImportError as error:
    raise ActionTKError(
        f"OpenCV, which mmengine needs, failed to import: {error}\n"
        "Without a desktop, run: pip install --force-reinstall --no-deps opencv-python-headless"
    ) from error

__all__ = ["cv2"]
