"""Check the installation and every plugin. Libraries are imported late, since any of them may be broken."""

import importlib.util
import platform
import shutil
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import actiontk
from actiontk.console import logger
from actiontk.errors import ActionTKError, some
from actiontk.plugins.discovery import OWN_DISTRIBUTION, Entry, discover

# Each library's module, and the distribution that provides it. None depends on a later one.
_LIBRARIES = {
    "numpy": "numpy",
    "torch": "torch",
    "scipy": "scipy",
    "av": "av",
    "cv2": "opencv-python-headless",
    "mmengine": "mmengine",
    "mmcv": "mmcv-lite",
}
_BUNDLE_LIBRARIES = {
    module: _LIBRARIES.get(module, module) for module in ("numpy", "av", "cv2", "onnxruntime")
}
_CODECS = ("h264", "hevc", "mpeg4", "vp9", "av1")
_LOW_SPACE = 1e9


@dataclass(frozen=True)
class Finding:
    """The outcome of one check. Whatever is not ``ok`` says in ``cure`` how to fix it."""

    name: str
    status: Literal["ok", "warning", "problem"]
    detail: str
    cure: str | None = None


def diagnose() -> list[Finding]:
    """Run every check that can run."""
    python = f"Python {platform.python_version()} on {platform.system()} {platform.machine()}"
    findings = [Finding("actiontk", "ok", f"{actiontk.__version__}, {python}")]
    bundles_only = not any(map(importlib.util.find_spec, ("torch", "mmengine")))
    for module, distribution in (_BUNDLE_LIBRARIES if bundles_only else _LIBRARIES).items():
        findings.append(_library(module, distribution))
        if findings[-1].cure:  # What depends on it would fail too, and be blamed wrongly.
            return [*findings, Finding("the rest", "warning", "not checked", f"Fix {module} first.")]
    video = _guarded("video", _video, _reinstall("av"))
    if bundles_only:
        fix = "To train, run in a checkout: pip install ."
        return [*findings, video, Finding("torch", "warning", "not installed, so only bundles run", fix)]
    return [
        *findings,
        _guarded("device", _device, "Install the build of torch that suits this GPU and its driver."),
        video,
        _guarded("cache", _cache, "Set ACTIONTK_CACHE to a folder that you can write to, or to 'off'."),
        *_plugins(),
    ]


def _reinstall(distribution: str) -> str:
    return f"pip install --force-reinstall --no-deps {distribution}"


def _guarded(name: str, check: Callable[[], Finding], cure: str) -> Finding:
    try:
        return check()
    except Exception as error:
        return _problem(name, error, cure)


def _problem(name: str, error: Exception, cure: str) -> Finding:
    return Finding(name, "problem", f"{type(error).__name__}: {error}".strip().partition("\n")[0], cure)


def _library(module: str, distribution: str) -> Finding:
    try:
        return Finding(module, "ok", str(importlib.import_module(module).__version__))
    except Exception as error:
        absent = isinstance(error, ModuleNotFoundError)
        return _problem(module, error, f"pip install {distribution}" if absent else _reinstall(distribution))


def _device() -> Finding:
    import torch

    from actiontk.loading.workers import usable_cores
    from actiontk.models.device import probe, unused_gpu

    if not torch.cuda.is_available():
        detail = f"CPU, {usable_cores()} cores"
        if problem := unused_gpu():
            return Finding(
                "device", "warning", f"{detail}; there is an NVIDIA driver, but torch sees no GPU", problem
            )
        return Finding("device", "ok", detail)
    names = []
    for index in range(torch.cuda.device_count()):
        probe(torch.device("cuda", index))
        card = torch.cuda.get_device_properties(index)
        names.append(f"{card.name} ({card.total_memory / 2**30:.0f} GiB)")
    return Finding("device", "ok", f"CUDA {torch.version.cuda}: {', '.join(names)}")


def _video() -> Finding:
    import av
    import numpy as np

    frames = np.full((3, 32, 32, 3), (200, 100, 50), np.uint8)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "probe.mp4")
        with av.open(str(path), "w") as container:
            stream = container.add_stream("mpeg4", rate=25)
            stream.codec_context.height, stream.codec_context.width = frames.shape[1:3]
            for frame in [*(av.VideoFrame.from_ndarray(frame, "rgb24") for frame in frames), None]:
                container.mux(stream.encode(frame))
        decoded = actiontk.read_video(path)
    if decoded.shape != frames.shape or not np.allclose(decoded, frames, atol=8):
        raise ValueError("a test video came back changed")
    if lacking := [codec for codec in _CODECS if codec not in av.codecs_available]:
        return Finding("video", "warning", f"no decoder for {', '.join(lacking)}", _reinstall("av"))
    return Finding("video", "ok", f"decoded a test video; has {', '.join(_CODECS)}")


def _cache() -> Finding:
    from actiontk.loading.cache_folder import cache_folder, cache_usage

    if (folder := cache_folder()) is None:
        return Finding("cache", "ok", "off")
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
        file.write(b"probe")
    _, used = cache_usage(folder)
    free = shutil.disk_usage(folder).free
    detail = f"{folder}: {used / 1e9:.1f} GB used, {free / 1e9:.1f} GB free"
    if free < _LOW_SPACE:
        return Finding(
            "cache", "warning", detail, "Run actiontk cache --clear, or set ACTIONTK_CACHE to a larger disk."
        )
    return Finding("cache", "ok", detail)


def _plugins() -> Iterator[Finding]:
    catalogue = discover()
    for problem in catalogue.problems:
        yield Finding("plugins", "problem", problem, "Reinstall that package, or delete that folder.")
    for distribution in sorted({entry.distribution for entry in catalogue.entries}):
        logger.info(f"Loading {distribution}...")  # If a plugin crashes the interpreter, this line names it.
        entries = [entry for entry in catalogue.entries if entry.distribution == distribution]
        name = f"plugin {distribution}"
        faults = [Finding(name, "problem", *fault) for fault in map(_fault, entries) if fault]
        yield from faults or [Finding(name, "ok", f"{entries[0].version}, {len(entries)} components load")]
        if hidden := [entry for entry in entries if catalogue.name_of(entry) != entry.name]:
            yield Finding(
                name,
                "warning",
                f"Another distribution also offers {some([entry.name for entry in hidden])}.",
                f"To use this one, write {some([entry.qualified_name for entry in hidden])}.",
            )


def _fault(entry: Entry) -> tuple[str, str] | None:
    """Load a component. If that fails, return the cause and the fix."""
    from actiontk.config.experiment import read_experiment
    from actiontk.plugins.registries import REGISTRIES

    try:
        if entry.kind == "config":
            read_experiment(entry.qualified_name)
        else:
            REGISTRIES[entry.kind].require(entry.qualified_name)
    except (ActionTKError, SystemExit) as error:
        detail = str(error) if isinstance(error, ActionTKError) else f"The config {entry.name!r} exits."
        cause = error.__cause__
        missing = (cause.name or "").partition(".")[0] if isinstance(cause, ModuleNotFoundError) else None
        if missing and missing != entry.package:
            return detail, f"Install the package that provides the module {missing!r}."
        if missing or entry.distribution == OWN_DISTRIBUTION:
            return detail, f"Install {entry.distribution} again."
        return detail, f"Fix or upgrade it, or remove it with: pip uninstall {entry.distribution}"
    return None
