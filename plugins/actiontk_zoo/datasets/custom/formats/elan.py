"""ELAN's annotation files (.eaf)."""

import re
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import unquote
from xml.etree.ElementTree import Element

from actiontk import DataError
from actiontk.utils import some, suggest
from actiontk_zoo.datasets.custom.formats.request import Request
from actiontk_zoo.datasets.custom.table import Row, Table


class Annotation(NamedTuple):
    """A labelled stretch of a tier. The times are text, as in any table."""

    place: str
    tier: str
    participant: str
    start: str
    end: str
    label: str
    video: str


def read(request: Request, document: Element) -> Table:
    """Read the tiers that have no parent, or the one that ``columns`` names for the label."""
    media = [item for item in document.iter("MEDIA_DESCRIPTOR") if "audio" not in item.get("MIME_TYPE", "")]
    first = media[0].attrib if media else {}
    video = request.video(*(unquote(first.get(key, "")) for key in ("RELATIVE_MEDIA_URL", "MEDIA_URL")))
    if len(media) > 1:
        request.remarks.notes.append(f"{request.path.name} has several videos, and only the first is used.")
    origin = first.get("TIME_ORIGIN", "0")
    slots = {slot.get("TIME_SLOT_ID"): slot.get("TIME_VALUE", "") for slot in document.iter("TIME_SLOT")}
    by_id = {item.get("ANNOTATION_ID"): item for item in document.iterfind("TIER/ANNOTATION/*")}
    annotations = []
    for tier in document.iter("TIER"):
        name = tier.get("TIER_ID", "")
        for item in tier.iterfind("ANNOTATION/*"):
            timed = _timed_parent(item, by_id)
            start, end = (seconds(slots.get(timed.get(f"TIME_SLOT_REF{n}"), ""), origin) for n in (1, 2))
            place = f"{request.path}, annotation {item.get('ANNOTATION_ID')} of {name} at {start} s"
            label = item.findtext("ANNOTATION_VALUE", "").strip()
            annotations.append(Annotation(place, name, tier.get("PARTICIPANT", ""), start, end, label, video))
    dependent = {tier.get("TIER_ID", "") for tier in document.iter("TIER") if tier.get("PARENT_REF")}
    return tier_table(request, annotations, dependent)


def _timed_parent(item: Element, by_id: dict[str | None, Element]) -> Element:
    """Follow a dependent annotation up to the one that has its times."""
    for _ in range(20):  # A damaged file could have a circle.
        item = by_id.get(item.get("ANNOTATION_REF", ""), item)
    return item


def seconds(milliseconds: str, origin: str = "0") -> str:
    """Return a time on the video's clock. ELAN's own clock starts ``origin`` into the video."""
    if not all(re.fullmatch(r"\d{1,15}", text) for text in (milliseconds, origin)):
        return "unaligned"
    return str((int(milliseconds) + int(origin)) / 1000)


def tier_table(request: Request, annotations: Sequence[Annotation], dependent: set[str]) -> Table:
    """Return the annotations of the tier that ``columns`` names, or else of all but the ``dependent``."""
    tiers = list(dict.fromkeys(item.tier for item in annotations))
    chosen = request.columns.get("label")
    if chosen and tiers and chosen not in tiers:
        raise DataError(
            f"{request.path} has no annotations on a tier named {chosen!r}. {suggest(chosen, tiers)}"
        )
    used = [chosen] if chosen else [tier for tier in tiers if tier not in dependent]
    if len(tiers) > 1 and not chosen:
        request.remarks.notes.append(
            f"ELAN's tiers are {some(tiers, 10)}, and the labels are those of {some(used, 10)}."
            " dataset.columns.label=TIER picks one."
        )
    header = ["video", "label", "group", "start", "end"]
    rows: list[Row] = []
    for item in annotations:
        if item.tier in used:
            cells = [item.video, item.label, item.participant, item.start, item.end]
            rows.append((item.place, dict(zip(header, cells, strict=True))))
    return Table(request.path, header, rows, own_label=True)
