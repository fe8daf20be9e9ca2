"""``pose``: a skeleton file for each video."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple, cast

import numpy as np
from torch.utils.data import Dataset

from actiontk.console import logger, progress, show_messages
from actiontk.data.clip_files import ClipFile, find_clips
from actiontk.data.clips import Skeleton, Video
from actiontk.data.npz import read_npz
from actiontk.data.sources import Source
from actiontk.errors import ActionTKError, ConfigError, DataError
from actiontk.files import PathLike, atomic_write
from actiontk.loading.extraction import Extraction
from actiontk.loading.workers import Loader, usable_cores
from actiontk.models.device import select_device
from actiontk.plugins.registries import EXTRACTORS


class PoseResult(NamedTuple):
    """What became of one video.

    Attributes:
        input: The video.
        output: Its skeleton file, or None if it failed.
        status: ``written`` now, ``kept`` from an earlier call, or ``failed``.
        people: How many people were followed in it.
        error: Why it failed.
    """

    input: Path
    output: Path | None
    status: Literal["written", "kept", "failed"]
    people: int = 0
    error: str | None = None


def pose(
    inputs: PathLike | Sequence[PathLike],
    output: PathLike,
    *,
    extractor: str = "BlazePose",
    device: str = "cpu",
    **options: Any,
) -> list[PoseResult]:
    """Write a skeleton file for each video, in the same tree of folders.

    No file is overwritten, so a second call continues the first. A bad video does not stop the others.

    Args:
        inputs: Videos, folders of frames, or folders in which to search for them.
        output: The folder for the ``.npz`` files.
        extractor: The name of an extractor that turns video into skeletons.
        device: Where the extractor runs. On the CPU, each core takes one video at a time.
        options: The extractor's options, such as BlazePose's ``people`` and ``fps``.
    """
    named = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    paths = [Path(path).expanduser() for path in named]
    config = {"type": extractor, **options}
    with show_messages():
        extraction = _extraction(config, device)
        jobs, results = _plan(paths, Path(output).expanduser(), config)
        for result in results:
            logger.error(f"Error: {result.error}")
        with progress("estimating poses", len(jobs)) as advance:
            for result in _run(jobs, extraction):
                if result.error:
                    logger.error(f"Error: {result.error}")
                results.append(result)
                advance("")
    return sorted(results, key=lambda result: result.input)


@dataclass(frozen=True)
class _Job:
    video: Path
    source: Source
    target: Path
    config: Mapping[str, Any]

    def run(self, extraction: Extraction) -> PoseResult:
        """Write the skeleton file, unless it is there already."""
        try:
            origin = json.dumps({"video": self.source.identity(), "extractor": self.config}, sort_keys=True)
            if os.path.lexists(self.target):
                return PoseResult(self.video, self.target, "kept", _count_people(self._existing(origin)))
            arrays = _arrays(cast(Skeleton, extraction.apply(self.source.read(), {})))
        except DataError as error:
            return _failure(self.video, str(error))
        except OSError as error:
            return _failure(self.video, f"{self.video} cannot be read: {error.strerror}.")
        with atomic_write(self.target) as file:
            np.savez_compressed(file, origin=origin, **arrays)
        return PoseResult(self.video, self.target, "written", _count_people(arrays))

    def _existing(self, origin: str) -> dict[str, Any]:
        arrays = read_npz(self.target)
        if str(arrays.get("origin")) != origin:
            raise DataError(
                f"{self.target} exists, but was not made from {self.video} as it is now, with these options."
                " Remove it, or choose another folder."
            )
        return arrays


def _extraction(config: Mapping[str, Any], device: str) -> Extraction:
    extractor = EXTRACTORS.build(config)
    if not (issubclass(Video, extractor.accepts) and issubclass(extractor.produces, Skeleton)):
        raise ConfigError(f"The extractor {config['type']} does not turn video into skeletons.")
    return Extraction(extractor, str(select_device(device)))


def _plan(
    paths: Sequence[Path], output: Path, config: Mapping[str, Any]
) -> tuple[list[_Job], list[PoseResult]]:
    """Give each video its file. Return the jobs, and the failures that are known already."""
    videos, failures = _find_videos(paths)
    if not videos:
        return [], failures
    # The tree starts at the deepest folder that holds every input. A folder of frames counts as a file.
    found = {video.path for video in videos}
    folders = [Path(os.path.abspath(path)).parent if path in found else path for path in paths]
    root = os.path.commonpath([os.path.abspath(folder) for folder in folders])

    jobs: dict[str, _Job] = {}
    for video in videos:
        relative = Path(os.path.relpath(video.place, root))
        name = relative.stem if video.path.is_file() else relative.name
        job = _Job(video.place, video.source, output / relative.with_name(f"{name}.npz"), config)
        first = jobs.setdefault(os.path.normcase(job.target), job)
        if os.path.abspath(first.video) != os.path.abspath(job.video):
            failures.append(_failure(job.video, f"{job.video} and {first.video} would both be {job.target}."))
    return list(jobs.values()), failures


def _find_videos(paths: Sequence[Path]) -> tuple[list[ClipFile], list[PoseResult]]:
    videos: list[ClipFile] = []
    problems: dict[Path, DataError] = {}
    for path in paths:
        if not os.path.exists(path):
            raise DataError(f"{path} does not exist.")
        found = [clip for clip in find_clips(path, problems=problems) if clip.kind == Video.kind]
        if not found:
            problems.setdefault(path, DataError(f"{path} {'has no' if path.is_dir() else 'is not a'} video."))
        videos += found
    return videos, [_failure(path, str(error)) for path, error in problems.items()]


def _run(jobs: Sequence[_Job], extraction: Extraction) -> Iterator[PoseResult]:
    """Check the files that exist, then make the others. Without any to make, no model is loaded."""
    pending = []
    for job in jobs:
        if os.path.lexists(job.target):
            yield job.run(extraction)
        else:
            pending.append(job)
    if not pending:
        return
    _ = extraction.loaded  # Missing weights stop everything, and the workers inherit the model.
    workers = min(usable_cores(), len(pending)) if extraction.device == "cpu" else 1
    tasks = _Tasks(pending, extraction)
    for outcome in Loader(tasks, batch_size=None, num_workers=workers if workers > 1 else 0, in_order=False):
        if isinstance(outcome, ActionTKError):
            raise outcome
        yield outcome


class _Tasks(Dataset[PoseResult | ActionTKError]):
    """Jobs for a torch loader, which cleans up after dead or interrupted workers."""

    def __init__(self, jobs: Sequence[_Job], extraction: Extraction) -> None:
        self.jobs, self.extraction = jobs, extraction

    def __len__(self) -> int:
        return len(self.jobs)

    def __getitem__(self, index: int) -> PoseResult | ActionTKError:
        try:
            return self.jobs[index].run(self.extraction)
        except ActionTKError as error:  # Such as a full disk. The loader would bury it in a traceback.
            return error


def _arrays(skeleton: Skeleton) -> dict[str, Any]:
    optional = {"scores": skeleton.scores, "times": skeleton.times, "ids": skeleton.ids}
    known = {name: values for name, values in optional.items() if values is not None}
    return {"joints": skeleton.joints, "layout": skeleton.layout.json, **known}


def _count_people(arrays: Mapping[str, Any]) -> int:
    present = arrays["joints"].any(axis=(2, 3))
    return len(np.unique(arrays["ids"][present])) if "ids" in arrays else int(present.any(axis=0).sum())


def _failure(video: Path, error: str) -> PoseResult:
    return PoseResult(video, None, "failed", error=error)
