"""``predict``."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import actiontk
from actiontk.cli.app import Output, main
from actiontk.cli.tables import table
from actiontk.cli.train import device as device_option
from actiontk.console import logger, progress
from actiontk.errors import ConfigError, DataError
from actiontk.files import require_new, write_text

if TYPE_CHECKING:
    from actiontk.inference.inputs import Recording

Entry = dict[str, Any]  # What is found in one input, as it appears in JSON.

_TABLES, _SUBTITLES = (".csv", ".json"), (".srt", ".vtt")
_POSITIVE = click.FloatRange(0, min_open=True)


@main.command
@click.argument("run")
@click.argument("inputs", nargs=-1, required=True, type=click.Path(readable=False, path_type=Path))
@click.option(
    "--top", type=click.IntRange(1), default=3, show_default=True, help="Classes to list for a clip."
)
@click.option("--timeline", is_flag=True, help="Divide each recording into timed segments.")
@click.option(
    "--window", type=_POSITIVE, metavar="SECONDS", help="What the model sees at once.  [default: 2]"
)
@click.option("--stride", type=_POSITIVE, metavar="SECONDS", help="Between windows.  [default: window / 8]")
@click.option("--threshold", type=click.FloatRange(0, 1), help="Below it there is no action.  [default: 0.5]")
@click.option("--fps", type=_POSITIVE, help="The rate of skeletons and frame folders.  [default: 30]")
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also save as .csv or .json, or a timeline as .srt or .vtt subtitles.",
)
@click.option("--stream", metavar="NAME", help="Use only this stream.")
@device_option
def predict(
    run: str,
    inputs: Sequence[Path],
    top: int,
    timeline: bool,
    output: Path | None,
    stream: str | None,
    device: str | None,
    **options: float | None,
) -> Output:
    """Label INPUTS, files or folders of clips, with RUN, a work directory or a checkpoint.

    For a two-stream model, a recording's video and skeleton are paired by name.
    """
    settings = {name: value for name, value in options.items() if value is not None}
    if settings and not timeline:
        raise ConfigError(f"--{next(iter(settings))} is for a timeline; add --timeline.")
    if output:
        _check_output(output, timeline)
    predictor = actiontk.load(run, device=device, stream=stream)
    recordings = predictor.finder.recordings([path.expanduser() for path in inputs])
    if output and output.suffix.lower() in _SUBTITLES and len(recordings) > 1:
        raise ConfigError(f"Subtitles are for one recording, and there are {len(recordings):,}.")
    if timeline:
        window = actiontk.SlidingWindow(predictor, **settings)
        if "fps" not in settings and any(map(_has_no_times, recordings)):
            logger.info(
                f"Only video files have times, so others are taken to run at {window.fps:g} fps; see --fps."
            )
        entries = _each(recordings, lambda *parts: _timeline(window.scan(*parts)), {"segments": []})
    else:
        blank: Entry = {"label": None, "score": None, "top": []}
        entries = _each(recordings, lambda *parts: _ranking(predictor.predict(*parts), top), blank)
    failures = sum("error" in entry for entry in entries)
    if output and failures < len(entries):
        write_text(output, _contents(output.suffix.lower(), entries, timeline))
        logger.info(f"Saved in {output}")
    if failures and len(entries) > 1:
        logger.info(f"{failures:,} of {len(entries):,} inputs failed.")
    text = _timeline_table(entries) if timeline else _ranking_table(entries)
    return Output(entries, text if failures < len(entries) else "", failed=failures > 0)


def _check_output(output: Path, timeline: bool) -> None:
    suffixes = _TABLES + _SUBTITLES if timeline else _TABLES
    if output.suffix.lower() not in suffixes:
        subtitles = "" if timeline else " Subtitles need --timeline."
        raise ConfigError(f"{output} must end in one of {', '.join(suffixes)}.{subtitles}")
    require_new(output)


def _has_no_times(recording: "Recording") -> bool:
    return not recording.problem and not any(isinstance(s, actiontk.VideoFile) for s in recording.sources)


def _each(recordings: Sequence["Recording"], label: Callable[..., Entry], blank: Entry) -> list[Entry]:
    """Label every recording, going on past those that fail."""
    entries = []
    with progress("predicting", len(recordings)) as advance:
        for recording in recordings:
            files = [str(path) for path in recording.paths]
            try:
                if recording.problem:
                    raise DataError(recording.problem)
                found = label(*recording.sources)
            except DataError as error:
                logger.info(f"Error: {error}")
                found = blank | {"error": str(error)}
            entries.append({"input": files[0], "files": files} | found)
            advance("")
    return entries


def _ranking(prediction: "actiontk.Prediction", count: int) -> Entry:
    top = [{"label": label, "score": score} for label, score in prediction.top(count)]
    return top[0] | {"top": top}


def _timeline(segments: Sequence["actiontk.Segment"]) -> Entry:
    return {
        "segments": [
            vars(item) | {"start": round(item.start, 3), "end": round(item.end, 3)} for item in segments
        ]
    }


def _ranking_table(entries: Sequence[Entry]) -> str:
    rows = []
    for entry in filter(lambda entry: entry["top"], entries):
        others = ", ".join(f"{item['label']} {item['score']:.1%}" for item in entry["top"][1:])
        rows.append([entry["input"], entry["label"], f"{entry['score']:.1%}", others])
    return table(["input", "label", "score", "then" if any(row[-1] for row in rows) else ""], rows)


def _timeline_table(entries: Sequence[Entry]) -> str:
    from actiontk.inference.formats import clock

    rows = []
    for entry in filter(lambda entry: "error" not in entry, entries):
        rows += [
            [entry["input"], clock(item["start"]), clock(item["end"]), item["label"], f"{item['score']:.1%}"]
            for item in entry["segments"]
        ] or [[entry["input"], "", "", "(no action)", ""]]
    return table(["input", "start", "end", "label", "score"], rows)


def _contents(suffix: str, entries: Sequence[Entry], timeline: bool) -> str:
    from actiontk.inference.formats import to_csv, to_srt, to_vtt

    if suffix == ".json":
        return json.dumps(entries, indent=2) + "\n"
    if suffix in _SUBTITLES:
        segments = [actiontk.Segment(**item) for item in entries[0]["segments"]]
        return to_srt(segments) if suffix == ".srt" else to_vtt(segments)
    header = ["input", *(["start", "end"] if timeline else []), "label", "score", "error"]
    rows = [entry | segment for entry in entries for segment in entry.get("segments") or [{}]]
    return to_csv(header, [[row.get(key) for key in header] for row in rows])
