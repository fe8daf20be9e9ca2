"""``predict``."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

import actiontk
from actiontk.cli.app import Output, main
from actiontk.cli.predict_output import SUBTITLES, VIDEO, check_output, file_content, result_table
from actiontk.cli.train import device as device_option
from actiontk.console import logger, progress
from actiontk.errors import ActionTKError, ConfigError, DataError
from actiontk.files import new_file, write_text
from actiontk.runs.notes import collect_notes

if TYPE_CHECKING:
    from actiontk.inference.entries import Entry
    from actiontk.inference.inputs import Recording

_POSITIVE = click.FloatRange(0, min_open=True)


@main.command
@click.argument("run")
@click.argument("inputs", nargs=-1, required=True)
@click.option(
    "--top", type=click.IntRange(1), default=3, show_default=True, help="Classes to list for a clip."
)
@click.option("--timeline", is_flag=True, help="Divide each recording into timed segments.")
@click.option("--people", is_flag=True, help="Also give each person a label or a timeline of their own.")
@click.option(
    "--window",
    type=_POSITIVE,
    metavar="SECONDS",
    help="What the model sees at once.  [default: as in training]",
)
@click.option("--stride", type=_POSITIVE, metavar="SECONDS", help="Between windows.  [default: window / 8]")
@click.option("--threshold", type=click.FloatRange(0, 1), help="Below it there is no action.  [default: 0.5]")
@click.option(
    "--fps", type=_POSITIVE, help="The rate of files without times.  [default: as in training, or 30]"
)
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also save as .csv or .json, as .srt or .vtt subtitles, or drawn on the video as .mp4.",
)
@click.option("--stream", metavar="NAME", help="Use only this stream.")
@device_option
def predict(
    run: str,
    inputs: Sequence[str],
    top: int,
    timeline: bool,
    people: bool,
    output: Path | None,
    stream: str | None,
    device: str | None,
    **options: float | None,
) -> Output | Iterator[Output]:
    """Label INPUTS with RUN, which is a work directory, a checkpoint or a bundle.

    INPUTS are files or folders of clips; or camera:N, or an rtsp:// or http:// address, for a live timeline.
    For a model that reads both, a recording's video and skeleton are paired by name.
    """
    from actiontk.inference.live_address import is_live, local_path

    settings = {name: value for name, value in options.items() if value is not None}
    if any(map(is_live, inputs)):
        from actiontk.cli.predict_live import follow

        if len(inputs) > 1 or output:
            raise ConfigError("Give a live source on its own, and without -o. To save it, redirect --json.")
        return follow(actiontk.load(run, device=device, stream=stream), inputs[0], people, settings)
    if settings and not timeline:
        raise ConfigError(f"--{next(iter(settings))} is for a timeline; add --timeline.")
    if output:
        check_output(output, timeline)
    predictor = actiontk.load(run, device=device, stream=stream)
    recordings = predictor.finder.recordings([local_path(name) for name in inputs])
    if output:
        _check_recordings(output, predictor, recordings)
    if timeline:
        entries = _each(recordings, _timeline_maker(predictor, people, settings), {"segments": []})
    else:
        entries = _each(
            recordings, _labeller(predictor, people, top), {"label": None, "score": None, "top": []}
        )
    failures = sum("error" in entry for entry in entries)
    saved = True
    if output and failures < len(entries):
        saved = _save(output, predictor, recordings, entries, timeline, settings)
    if failures and len(entries) > 1:
        logger.info(f"{failures:,} of {len(entries):,} inputs failed.")
    return Output(
        entries,
        result_table(entries, timeline) if failures < len(entries) else "",
        failed=failures > 0 or not saved,
    )


def _check_recordings(
    output: Path, predictor: "actiontk.Predictor", recordings: Sequence["Recording"]
) -> None:
    suffix = output.suffix.lower()
    if suffix in (*SUBTITLES, VIDEO) and len(recordings) > 1:
        what = "A drawn video is" if suffix == VIDEO else "Subtitles are"
        raise ConfigError(f"{what} for one recording, and there are {len(recordings):,}.")
    if suffix == VIDEO and all(stream.kind != "video" for stream in predictor.streams.values()):
        raise ConfigError(f"This model reads no video, so there is nothing to draw {output} on.")


def _labeller(predictor: "actiontk.Predictor", people: bool, top: int) -> Callable[..., "Entry"]:
    from actiontk.inference.entries import label_entry, person_entry

    def label(*parts: "actiontk.Source") -> "Entry":
        entry = label_entry(predictor.predict(*parts), top)
        if people:
            entry["people"] = [
                person_entry(person, top) for person in actiontk.predict_people(predictor, *parts)
            ]
        return entry

    return label


def _timeline_maker(
    predictor: "actiontk.Predictor", people: bool, settings: Mapping[str, float]
) -> Callable[..., "Entry"]:
    from actiontk.inference.entries import person_entry, segment_entries

    window = actiontk.SlidingWindow(predictor, **settings)

    def make(*parts: "actiontk.Source") -> "Entry":
        if "fps" not in settings and not any(isinstance(part, actiontk.VideoFile) for part in parts):
            logger.warning(f"A file without times is taken to run at {window.fps:g} fps; see --fps.")
        entry = {"segments": segment_entries(window.scan(*parts))}
        if people:
            everyone = actiontk.PeopleTimelines(predictor, **settings).scan(*parts)
            entry["people"] = [person_entry(person, top=1) for person in everyone]
        return entry

    return make


def _each(recordings: Sequence["Recording"], label: Callable[..., "Entry"], blank: "Entry") -> list["Entry"]:
    """Label every recording, going on past those that fail."""
    entries = []
    with progress("predicting", len(recordings)) as advance:
        for recording in recordings:
            files = [str(path) for path in recording.paths]
            try:
                if recording.problem:
                    raise DataError(recording.problem)
                with collect_notes() as notes:
                    found = label(*recording.sources)
                found |= {"notes": list(notes)} if notes else {}
            except DataError as error:
                logger.error(f"Error: {error}")
                found = blank | {"error": str(error)}
            entries.append({"input": files[0], "files": files} | found)
            advance("")
    return entries


def _save(
    output: Path,
    predictor: "actiontk.Predictor",
    recordings: Sequence["Recording"],
    entries: Sequence["Entry"],
    timeline: bool,
    settings: Mapping[str, float],
) -> bool:
    """Write the output file, and tell whether that worked. The results are printed either way."""
    try:
        with new_file(output) as path:
            if output.suffix.lower() == VIDEO:
                from actiontk.inference.overlay import draw_video

                fps = actiontk.SlidingWindow(predictor, **settings).fps
                draw_video(path, predictor, predictor.by_kind(recordings[0].sources), entries[0], fps)
            else:
                write_text(path, file_content(output.suffix.lower(), entries, timeline))
    except ActionTKError as error:
        logger.error(f"Error: {error}")
        return False
    reason = "" if path == output else f", since {output} has appeared meanwhile."
    logger.info(f"Saved in {path}{reason}")
    return True
