"""``predict`` on a camera or a network stream."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from actiontk.cli.app import Output
from actiontk.cli.predict_output import segment_cells
from actiontk.cli.tables import printable
from actiontk.console import logger
from actiontk.data.clips import Video
from actiontk.errors import ConfigError, DataError
from actiontk.inference.entries import person_entry, segment_entries
from actiontk.inference.live import LiveSource
from actiontk.inference.people import PeopleTimelines
from actiontk.inference.predictor import Predictor
from actiontk.inference.timeline import SlidingWindow


def follow(
    predictor: Predictor, address: str, people: bool, settings: Mapping[str, float]
) -> Iterator[Output]:
    """Yield a line for each segment as it ends. The last ones also come after Ctrl-C or a lost connection."""
    streams = predictor.streams.values()
    if {stream.kind for stream in streams} != {Video.kind}:
        raise ConfigError("A live source gives only video. Choose a stream that reads video, with --stream.")
    timeline = PeopleTimelines(predictor, **settings) if people else SlidingWindow(predictor, **settings)
    as_stored = any(stream.pipeline.keeps_stored_pixels for stream in streams)
    with LiveSource(address, as_stored=as_stored) as source:
        logger.info(f"Following {source.name}. Press Ctrl-C to stop.")
        frames = ((seconds, {Video.kind: Video([frame])}) for seconds, frame in source)
        try:
            if isinstance(timeline, PeopleTimelines):
                for person in timeline.follow(timeline.tracker.track(frames)):
                    yield from _lines(source.name, [person])
            else:
                for seconds, instant in frames:
                    yield from _lines(source.name, timeline.add(instant, seconds))
        except (KeyboardInterrupt, DataError):
            with suppress(DataError):  # The first error is the one to report.
                yield from _lines(source.name, timeline.flush())
            raise
        yield from _lines(source.name, timeline.flush())
        if source.dropped:
            logger.info(f"{source.dropped:,} frames were dropped, to keep up with the source.")


def _lines(name: str, finished: list[Any]) -> Iterator[Output]:
    """Describe segments, or people's segments."""
    for item in finished:
        person = person_entry(item, top=1) if hasattr(item, "segments") else {}
        for segment in person.pop("segments") if person else segment_entries([item]):
            who = [f"person {person['id']}"] if person else []
            text = "  ".join(map(printable, [*segment_cells(segment), *who]))
            yield Output({"input": name} | person | segment, text)
