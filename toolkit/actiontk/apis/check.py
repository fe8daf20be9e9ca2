"""Check a config against all of its data, and list every problem at once."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from actiontk.apis.compose import compose
from actiontk.apis.preflight import (
    check_experiment,
    check_fusable,
    check_validation,
    describe_model,
    note_drawn_split,
)
from actiontk.apis.resolve import fetch_weights, resolve
from actiontk.apis.sheet import save_sheet
from actiontk.apis.stream_data import list_splits, read_split_data, require_clips
from actiontk.config.experiment import ConfigLike, Experiment, flag_options
from actiontk.config.stream_spec import StreamSpec, naming_stream
from actiontk.console import show_messages
from actiontk.data.dataset import SPLITS, Splits
from actiontk.engine.initial_weights import starting_model
from actiontk.errors import ActionTKError, ConfigError, DataError, some
from actiontk.faults import friendly_errors
from actiontk.files import PathLike, require_new
from actiontk.models.device import select_device
from actiontk.runs.notes import collect_notes


@dataclass(frozen=True)
class Findings:
    """What ``check`` found.

    Attributes:
        problems: What would stop training.
        notes: What would not, but may be a mistake.
        counts: For each stream and class, the clips in ``train``, ``val`` and ``test``.
        inputs: For each stream, the shape of a clip as its model sees it.
        saved: The files that were written.
    """

    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    counts: dict[str, dict[str, dict[str, int]]] = field(default_factory=dict)
    inputs: dict[str, list[int]] = field(default_factory=dict)
    saved: list[str] = field(default_factory=list)


def check(
    config: ConfigLike,
    *,
    data_root: PathLike | None = None,
    sheet: PathLike | None = None,
    output: PathLike | None = None,
    device: str | None = None,
    cfg_options: Mapping[str, Any] | None = None,
) -> Findings:
    """Read every clip and label as training would, which also fills the cache.

    Args:
        config: A config's path, a packaged config's name, a dict, or a folder or CSV file of clips.
        data_root: The data set's folder.
        sheet: A new ``.png`` file in which to save sample clips as the model sees them.
        output: A new ``.py`` file in which to save the config, such as the one composed for a folder.
        device: ``cpu`` or ``cuda``: what a folder's config is sized for. By default, CUDA where there is one.
        cfg_options: Overrides, such as ``{"model.backbone.width": 32}``.
    """
    findings = Findings()
    picture = Path(sheet).expanduser() if sheet else None
    if picture:
        require_new(picture)
        if picture.suffix.lower() != ".png":
            raise ConfigError(f"A sheet's name ends in .png, unlike {picture}.")
    if output and not isinstance(config, str | os.PathLike):
        raise ConfigError("Only a config that is given as a path or a name can be saved.")
    with show_messages(), friendly_errors(), collect_notes() as notes:
        experiment = resolve(config, flag_options(cfg_options, data_root), device)
        if output:
            compose(output, base=str(config), data_root=data_root, device=device, cfg_options=cfg_options)
            findings.saved.append(str(output))
        streams = _list_streams(experiment, findings)
        try:
            usable = {name: experiment.streams[name] for name in streams}
            fetch_weights(replace(experiment, streams=usable), config)
        except DataError as error:
            findings.problems.append(str(error))
            streams = {name: (spec, splits) for name, (spec, splits) in streams.items() if not spec.extractor}
        extracts = any(spec.extractor for spec, _ in streams.values())
        data, bad_clips = read_split_data(streams, str(select_device(device)) if extracts else "cpu")
        findings.problems.extend(bad_clips)
        for name, (spec, splits) in streams.items():
            if "train" in data[name]:
                with _noting(findings), naming_stream(name, experiment):
                    meta = describe_model(name, spec, splits, data[name])
                    findings.inputs[name] = list(meta.input.shape)
                    if meta.config.get("load_from"):
                        starting_model(meta)
        if picture and save_sheet(data, picture):
            findings.saved.append(str(picture))
        elif picture:
            findings.notes.append("There is no sheet, since there are no usable videos or skeletons.")
    problems = list(dict.fromkeys(findings.problems))
    return replace(findings, problems=problems, notes=list(dict.fromkeys([*notes, *findings.notes])))


def _list_streams(experiment: Experiment, findings: Findings) -> dict[str, tuple[StreamSpec, Splits]]:
    """Return the streams whose parts fit and whose data can be listed."""
    by_dataset: dict[str, dict[str, StreamSpec]] = {}
    for name, stream in experiment.streams.items():
        with _noting(findings), naming_stream(name, experiment):
            alone = check_experiment(replace(experiment, streams={name: stream}, fusion=None))
            by_dataset.setdefault(repr(sorted(stream["dataset"].items())), {}).update(alone)
    if not findings.problems:
        with _noting(findings):
            check_experiment(experiment)  # Only the fusion is left to fail.
    streams: dict[str, tuple[StreamSpec, Splits]] = {}
    for specs in by_dataset.values():
        with _noting(findings):
            listed = list_splits(specs, findings.problems)
            streams |= {name: (specs[name], own) for name, own in listed.items()}
    for name, (spec, splits) in streams.items():
        _count(name, splits, findings)
        if name == next(iter(streams)):
            note_drawn_split(splits)
        with _noting(findings):
            require_clips(spec, splits, "train", "test")
        with _noting(findings):
            check_validation(experiment, spec, splits)
    with _noting(findings):
        check_fusable({name: splits for name, (_, splits) in streams.items()})
    return streams


def _count(stream: str, splits: Splits, findings: Findings) -> None:
    clips = Counter((split, record.label) for split in SPLITS for record in getattr(splits, split))
    counts = findings.counts[stream] = {
        name: {split: clips[split, label] for split in SPLITS} for label, name in enumerate(splits.classes)
    }
    for split, title in [("train", "training"), ("test", "test")]:
        if getattr(splits, split) and (empty := [name for name, row in counts.items() if not row[split]]):
            findings.notes.append(f"There are no {title} clips of {some(empty, 10)}.")


@contextmanager
def _noting(findings: Findings) -> Iterator[None]:
    try:
        yield
    except ActionTKError as error:
        findings.problems.append(str(error))
