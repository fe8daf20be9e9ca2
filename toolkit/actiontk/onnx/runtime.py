"""Running ONNX files, as in a bundle. It needs no torch."""

from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from actiontk.errors import ActionTKError, DataError


class OnnxModel:
    """An ONNX file on the CPU. Call it with its inputs in order, and it returns its outputs in order."""

    def __init__(self, path: Path) -> None:
        try:
            import onnxruntime
        except ImportError as error:
            raise ActionTKError(f"Running {path} needs ONNX Runtime: pip install onnxruntime") from error
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # Several models take turns, and one that waited busily would take cores from the next.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.log_severity_level = 3
        try:
            # As bytes, so that the model cannot name other files to read.
            content = path.read_bytes()
            self._session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors have no common base.
            raise DataError(f"{path} cannot be read as an ONNX model: {error}") from error
        self._inputs = [item.name for item in self._session.get_inputs()]

    def __call__(self, *inputs: NDArray[Any]) -> list[NDArray[Any]]:
        """Run the model."""
        return list(self._session.run(None, dict(zip(self._inputs, inputs, strict=True))))
