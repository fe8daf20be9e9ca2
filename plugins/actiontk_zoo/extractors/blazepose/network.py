"""A TFLite model, run by LiteRT on one CPU thread."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from actiontk import PluginError
from actiontk_zoo.extractors.blazepose.region import Floats


class Network:
    """A model with one input, which computes only the outputs at the given positions."""

    def __init__(self, path: Path, outputs: Sequence[int]) -> None:
        try:
            from ai_edge_litert.interpreter import Interpreter
        except ImportError as error:
            raise PluginError(
                f"BlazePose needs LiteRT, which failed to import ({error}). Run: pip install ai-edge-litert\n"
                "It is built for Linux, Windows and Apple silicon."
            ) from error
        self._interpreter = Interpreter(model_content=_pruned(path.read_bytes(), outputs), num_threads=1)
        self._interpreter.allocate_tensors()
        self._input = self._interpreter.get_input_details()[0]["index"]
        self._outputs = [output["index"] for output in self._interpreter.get_output_details()]

    def __call__(self, image: Floats) -> list[Floats]:
        """Return the outputs for one image, without their batch axis."""
        self._interpreter.set_tensor(self._input, image[np.newaxis])
        self._interpreter.invoke()
        return [self._interpreter.get_tensor(index)[0] for index in self._outputs]


def _pruned(content: bytes, outputs: Sequence[int]) -> bytes:
    """Remove the operators that these outputs do not depend on, since LiteRT would run them all."""
    import flatbuffers
    from ai_edge_litert.schema_py_generated import ModelT

    model = ModelT.InitFromPackedBuf(content, 0)
    graph = model.subgraphs[0]
    graph.outputs = [graph.outputs[position] for position in outputs]
    needed = set(graph.outputs)
    kept = []
    for operator in reversed(graph.operators):
        if needed.intersection(operator.outputs):
            needed.update(operator.inputs)
            kept.append(operator)
    graph.operators = kept[::-1]
    builder = flatbuffers.Builder(len(content))
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())
