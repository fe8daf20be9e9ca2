"""Export a run."""

from collections.abc import Mapping
from pathlib import Path

from actiontk.apis.export.bundle import write_bundle
from actiontk.apis.export.network import export_network
from actiontk.console import logger, show_messages
from actiontk.errors import ConfigError
from actiontk.files import PathLike, atomic_write, new_file, require_new
from actiontk.onnx.exporter import require_exporter
from actiontk.runs.run import Run


def export(
    run: PathLike,
    output: PathLike,
    *,
    stream: str | None = None,
    int8: bool = False,
    data_root: PathLike | None = None,
) -> dict[str, Path]:
    """Write a bundle that runs without torch, or each stream's network alone. Return what was written.

    Args:
        run: A work directory, a stream's folder or a checkpoint.
        output: A bundle's new folder, or a new ``.onnx`` file. Several streams go to ``NAME.STREAM.onnx``.
        stream: Export only this stream.
        int8: Quantise those parts of a bundle that lose under a point of accuracy by it.
        data_root: Where the training clips are now, for ``int8``.
    """
    require_exporter()
    path = Path(output).expanduser()
    if data_root and not int8:
        raise ConfigError("Only --int8 reads the training clips, so leave out --data-root.")
    with show_messages():
        if path.suffix.lower() != ".onnx":
            require_new(path)
            write_bundle(Run.open(run, stream), path, int8, data_root)
            return {"bundle": path}
        if int8:
            raise ConfigError(f"--int8 is for a bundle. Give a folder's name, not {path}.")
        return _write_networks(Run.open(run, stream), path)


def _write_networks(run: Run, path: Path) -> dict[str, Path]:
    checkpoints = run.checkpoints
    wanted: Mapping[str, Path] = {
        name: path.with_suffix(f".{name}.onnx") if len(checkpoints) > 1 else path for name in checkpoints
    }
    for file in wanted.values():
        require_new(file)
    networks = {name: export_network(checkpoint, embedding=False) for name, checkpoint in checkpoints.items()}
    files = {}
    for name, content in networks.items():
        with new_file(wanted[name]) as files[name], atomic_write(files[name]) as target:
            target.write(content)
    logger.info(
        "A network takes clips after its extractor and test_pipeline. To label raw files, export a folder."
    )
    return files
