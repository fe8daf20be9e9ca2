"""CVAT's export "CVAT for video", of a job, a task or a project."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element

from actiontk import DataError
from actiontk.utils import some, suggest
from actiontk_zoo.datasets.custom.formats.request import Request
from actiontk_zoo.datasets.custom.table import Row, Table
from actiontk_zoo.datasets.custom.words import split_named


class _Task(NamedTuple):
    """``offset`` is what a project's export adds to the task's frame numbers."""

    video: str
    split: str
    step: int
    offset: int


def read(request: Request, document: Element) -> Table:
    """Return a row for each stretch in which a track is in view with one label."""
    if document.tag != "annotations" or document.find("track") is None:
        raise DataError(
            f"{request.path} is neither ELAN's file nor a CVAT export with tracks."
            ' In CVAT, choose "CVAT for video".'
        )
    attribute = request.columns.get("label")
    attributes = sorted({item.get("name", "") for item in document.iterfind("track/*/attribute")})
    if attribute and attribute not in attributes:
        raise DataError(f"{request.path} has no attribute {attribute!r}. {suggest(attribute, attributes)}")
    if attributes and not attribute:
        request.remarks.notes.append(
            f"The labels are the tracks' own. To use an attribute ({some(attributes, 10)}) in their place,"
            " set dataset.columns.label=NAME."
        )
    header = ["video", "label", "split", "start_frame", "duration_frame"]
    rows: dict[tuple[str, ...], Row] = {}  # People who do the same thing at once give one row.
    try:
        tasks = _tasks(request, document)
        for track in document.iterfind("track"):
            task = tasks[track.get("task_id") if len(tasks) > 1 else next(iter(tasks))]
            for label, start, stop in _stretches(track, attribute, task.step):
                place = f"{request.path}, track {track.get('id')}, frames {start} to {stop - 1}"
                cells = (task.video, label, task.split, str(start - task.offset), str(stop - start))
                rows.setdefault(cells, (place, dict(zip(header, cells, strict=True))))
    except (KeyError, ValueError) as error:
        raise DataError(
            f"{request.path} is not as CVAT writes it ({type(error).__name__}: {error})."
        ) from error
    return Table(request.path, header, list(rows.values()), own_label=True)


def _tasks(request: Request, document: Element) -> dict[str | None, _Task]:
    """Return the tasks by id. In a project, frame numbers run on from one task of a subset to the next."""
    tasks: dict[str | None, _Task] = {}
    offsets: Counter[str] = Counter()
    elements = document.findall("meta//task") or document.findall("meta/job") or [Element("task")]
    for task in sorted(elements, key=lambda task: int(task.findtext("id") or 0)):
        subset = task.findtext("subset") or ""
        step = int((task.findtext("frame_filter") or "step=1").removeprefix("step="))
        source = task.findtext("source") or document.findtext("meta/source") or ""
        name = task.findtext("name") or ""
        video = request.video(source, name if len(elements) > 1 or request.finder.find(name) else "")
        split = (split_named(subset) or "") if len(elements) > 1 else ""
        tasks[task.findtext("id")] = _Task(video, split, step, offsets[subset])
        offsets[subset] += int(task.findtext("start_frame") or 0) + step * int(task.findtext("size") or 0)
    return tasks


def _stretches(track: Element, attribute: str | None, step: int) -> Iterator[tuple[str, int, int]]:
    """Yield each label with its first frame and the frame after its last."""
    current, start, frame = "", 0, 0
    for shape in sorted(track, key=lambda shape: int(shape.attrib["frame"])):
        frame = int(shape.attrib["frame"])
        label = track.attrib["label"]
        if attribute:
            values = {item.get("name"): (item.text or "").strip() for item in shape.iterfind("attribute")}
            label = values.get(attribute, "").replace("__undefined__", "")
        points = shape.findall("points") or [shape]  # A skeleton is out of view when all its points are.
        if all(point.get("outside") == "1" for point in points):
            label = ""
        if label != current:
            if current:
                yield current, start, frame
            current, start = label, frame
    if current:
        yield current, start, frame + step
