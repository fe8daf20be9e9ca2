"""Label Studio's timeline labels, in its JSON or JSON-MIN export."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any, NamedTuple
from urllib.parse import unquote

from actiontk import VIDEO_SUFFIXES, DataError
from actiontk.utils import fold_name, some, suggest
from actiontk_zoo.datasets.custom.formats.request import Request
from actiontk_zoo.datasets.custom.table import Row, Table

Task = Mapping[str, Any]
_UPLOAD_PREFIX = re.compile(r"(?<=/)[0-9a-f]{8}-(?=[^/]+$)")  # It is added to the name of an uploaded file.


class _Range(NamedTuple):
    """The frames ``start:stop`` of a video, counted at ``rate``, which is 0 if they are the video's own."""

    control: str
    video: str
    label: str
    start: int
    stop: int
    rate: float


def is_export(tasks: Sequence[Task]) -> bool:
    """Tell tasks from the rows of other JSON lists."""
    return any("annotations" in task or "timelinelabels" in str(task) for task in tasks[:100])


def read(request: Request, tasks: Sequence[Task]) -> Table:
    """Return a row for each range."""
    ranges: dict[_Range, str] = {}  # Annotators who agree give one range.
    spellings: dict[str, str] = {}
    for number, task in enumerate(tasks, 1):
        place = f"{request.path}, task {task.get('id', number)}"
        try:
            for item in _ranges(request, task):
                label = spellings.setdefault(fold_name(item.label), item.label)
                ranges.setdefault(
                    item._replace(label=label), f"{place}, frames {item.start + 1} to {item.stop}"
                )
        except (AttributeError, KeyError, TypeError, ValueError, OverflowError) as error:
            raise DataError(f"{place} is not as Label Studio writes it: {error!r}.") from error
    controls = sorted({item.control for item in ranges})
    chosen = request.columns.get("label")
    if not controls:
        raise DataError(f"{request.path} has no timeline labels. Label Studio's other labels are not read.")
    if chosen and chosen not in controls:
        raise DataError(
            f"{request.path} has no timeline labels named {chosen!r}. {suggest(chosen, controls)}"
        )
    if len(controls) > 1 and not chosen:
        request.remarks.notes.append(
            f"The labels are those of {some(controls)}. dataset.columns.label=NAME picks one."
        )
    if all(item.rate for item in ranges):
        header = ["video", "label", "start", "duration"]
    elif any(item.rate for item in ranges):
        raise DataError(f"Only some tasks of {request.path} have an fps. Set dataset.fps.")
    else:
        header = ["video", "label", "start_frame", "duration_frame"]
        request.remarks.notes.append(
            "Label Studio's frame numbers are taken for the videos' own. If the project's frameRate (24"
            " unless it was set) is not the videos', set dataset.fps to it."
        )
    rows: dict[tuple[str, ...], Row] = {}
    for item, place in ranges.items():
        if chosen in (None, item.control):
            times = [frames / (item.rate or 1) for frames in (item.start, item.stop - item.start)]
            cells = (item.video, item.label, *map(str, times))
            rows.setdefault(cells, (place, dict(zip(header, cells, strict=True))))
    return Table(request.path, header, list(rows.values()), own_label=True)


def _ranges(request: Request, task: Task) -> Iterator[_Range]:
    data = task.get("data", task)
    rate = request.fps or float(data.get("fps") or 0)
    for control, value in _regions(task):
        video = _video(request, data)
        for span, label in itertools.product(value["ranges"], value["timelinelabels"] or [""]):
            # Label Studio counts frames from 1, and includes the last.
            yield _Range(control, video, str(label), int(span["start"]) - 1, int(span["end"]), rate)


def _regions(task: Task) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """Yield each region with the name of its control. Predictions and skipped annotations do not count."""
    if "annotations" not in task:  # JSON-MIN has each control's regions under its name.
        for control, values in task.items():
            for value in values if isinstance(values, list) else ():
                if isinstance(value, dict) and "timelinelabels" in value:
                    yield control, value
        return
    annotations = [item for item in task["annotations"] if not item.get("was_cancelled")]
    for annotation in [item for item in annotations if item.get("ground_truth")] or annotations:
        for result in annotation["result"]:
            if "timelinelabels" in result.get("value", ()):
                yield str(result.get("from_name")), result["value"]


def _video(request: Request, data: Task) -> str:
    """Return the task's video. Its address may be an upload's, a web address, or end in ``?d=PATH``."""
    texts = [unquote(value) for value in data.values() if isinstance(value, str)]
    addresses = [text.replace("?d=", "").split("?")[0] for text in texts]
    videos = [address for address in addresses if PurePosixPath(address).suffix.lower() in VIDEO_SUFFIXES]
    if not videos:
        raise ValueError("it names no video")
    return request.video(_UPLOAD_PREFIX.sub("", videos[0]), videos[0])
