"""Results as plain values, as ``predict --json`` prints them."""

from collections.abc import Sequence
from typing import Any

from actiontk.data.segment import Segment
from actiontk.inference.people import Person
from actiontk.inference.prediction import Prediction

Entry = dict[str, Any]


def label_entry(prediction: Prediction, top: int) -> Entry:
    """Describe a clip's label, with the ``top`` likeliest classes."""
    ranking = [{"label": label, "score": score} for label, score in prediction.top(top)]
    return ranking[0] | {"known": prediction.known, "novelty": prediction.novelty, "top": ranking}


def segment_entries(segments: Sequence[Segment]) -> list[Entry]:
    """Describe segments, with their times in whole milliseconds."""
    return [vars(item) | {"start": round(item.start, 3), "end": round(item.end, 3)} for item in segments]


def person_entry(person: Person, top: int) -> Entry:
    """Describe a person, with their label or their timeline."""
    entry = {"id": person.id, "box": [round(edge, 3) for edge in person.box]}
    if person.prediction:
        return entry | label_entry(person.prediction, top)
    return entry | {"segments": segment_entries(person.segments)}


def segments_of(entry: Entry) -> list[Segment]:
    """Return the segments of a recording's or a person's entry. A clip's label lasts for all of it."""
    if "segments" in entry:
        return [Segment(**item) for item in entry["segments"]]
    return [
        Segment(-float("inf"), float("inf"), entry["label"] if entry["known"] else "unknown", entry["score"])
    ]


def rows_of(entry: Entry) -> list[Entry]:
    """Flatten an entry to a row for each person and each segment."""
    people = [
        {"input": entry["input"], "person": person["id"]} | person for person in entry.get("people", [])
    ]
    return [own | segment for own in [entry, *people] for segment in own.get("segments") or [{}]]
