"""What the checks share."""

import functools
import pickle
from collections.abc import Callable, Mapping
from typing import Any

from actiontk.config.literals import Config
from actiontk.data.clips import Clip
from actiontk.data.input_spec import InputSpec
from actiontk.data.sources import Source
from actiontk.loading.workers import Loader

Component = str | Mapping[str, Any]
CLASSES = ["a", "b", "c"]


def require(holds: bool, complaint: str) -> None:
    """Raise ``AssertionError`` unless a promise holds. Unlike ``assert``, this survives ``python -O``."""
    if not holds:
        raise AssertionError(complaint)


def config_of(component: Component) -> Config:
    """Turn a bare name into ``dict(type=name)``."""
    return {"type": component} if isinstance(component, str) else dict(component)


def content(clips: list[Clip]) -> list[Any]:
    """Return a copy of the clips' values that can be compared with ``==``."""
    return [(array.shape, array.tobytes()) for array in (clip.to_array() for clip in clips)]


def read_checked(source: Source) -> Clip:
    """Read a source, whose clip must be of the declared type, have frames and survive the cache."""
    clip = source.read()
    require(type(clip) is source.clip_type, f"{source} reads another type than its clip_type.")
    require(len(clip) > 0, f"{source} must read a clip with frames.")
    check_cache_round_trip(clip, str(source))
    return clip


def check_cache_round_trip(clip: Clip, origin: str) -> None:
    """Require that a clip's bytes give back its shape, type and layout. Values may differ, as in JPEG."""
    try:
        restored = clip.from_bytes(memoryview(clip.to_bytes()))
    except ValueError as error:
        raise AssertionError(f"{origin} gives a clip that the cache refuses: {error}.") from error
    before, after = InputSpec.of(clip), InputSpec.of(restored)
    require(
        before == after,
        f"{origin} gives a clip that from_bytes does not restore:"
        f" {before} of {before.dtype} comes back as {after} of {after.dtype}.",
    )


def check_sources_in_worker(sources: list[Source]) -> None:
    """Require that sources have the same fingerprints and clips in a loader worker."""
    check_in_worker(functools.partial(_read, sources))


def check_in_worker(job: Callable[[], list[Any]]) -> None:
    """Run a job here and in a loader worker, pickled as on systems that spawn their workers."""
    try:
        copy = pickle.loads(pickle.dumps(job))
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise AssertionError(f"Loader workers need it to be picklable: {error}.") from error
    jobs: Any = [copy]
    (result,) = Loader(jobs, batch_size=None, num_workers=1, collate_fn=_run)
    require(result == job(), "It gives another result in a loader worker.")


def _run(job: Callable[[], list[Any]]) -> list[Any]:
    return job()


def _read(sources: list[Source]) -> list[Any]:
    return [(source.fingerprint(), content([source.read()])) for source in sources]
