"""From the scores that a run's streams have saved to its result."""

from collections.abc import Sequence
from dataclasses import replace

from actiontk.apis.figures import with_figures
from actiontk.apis.stream_data import skips_bad_clips
from actiontk.apis.training.plan import Part
from actiontk.console import logger
from actiontk.errors import some
from actiontk.evaluation.fusion import Missing
from actiontk.evaluation.scores import Scores
from actiontk.evaluation.stored_fusion import fit_fusion
from actiontk.plugins.registries import FUSIONS
from actiontk.runs.pooling import pool_folds, pool_seeds
from actiontk.runs.result import Result, combine, describe_fusion, fit_to_validation
from actiontk.runs.work_dir import WorkDir


def conclude(parts: Sequence[Part], run: WorkDir, notes: Sequence[str]) -> Result:
    """Fuse each part's streams, pool the parts, and save the results."""
    (top,) = (part for part in parts if not part.folder)
    others = []
    for part in parts:
        if part.folder:
            others.append(_result(part, part.within(run)))
            others[-1].save(part.within(run))
    if not others:
        result = _result(top, run)
    elif top is parts[0]:
        result = pool_seeds([_result(top, run), *others])
    else:
        result = _cross_validated(top, run, pool_folds(others))
    if waiting := [name for name in top.experiment.streams if name not in result.streams]:
        logger.info(f"Not fused yet: {some(waiting)} must be trained too, with --resume.")
    earlier = run.read_metrics().get("notes", [])  # The clips of finished streams are not read again.
    result = replace(result, work_dir=run.path).with_details(notes=list(dict.fromkeys([*earlier, *notes])))
    result.save(run)
    return result


def _result(part: Part, run: WorkDir) -> Result:
    experiment, finished = part.experiment, run.finished_streams()
    streams = {name: Scores.load(run.stream(name).scores) for name in experiment.streams if name in finished}
    validation = {name: run.stream(name).val_scores for name in streams}
    if experiment.fusion and len(streams) == len(experiment.streams):
        missing = _missing(part)
        result = combine(streams, fit_to_validation(experiment.fusion, streams, validation, missing), missing)
    else:
        result = Result(streams, streams[next(iter(part.streams))])
    bad = part.summary["left_out"]["bad"] + len(run.read_state().get("bad_clips", []))
    result = result.with_details(data=part.summary | {"untested_classes": result.scores.untested_classes()})
    result = result.with_details(data={"left_out": {"bad": bad}})
    return with_figures(result, experiment.streams, validation)


def _cross_validated(last: Part, run: WorkDir, pooled: Result) -> Result:
    """Give the last model the folds' scores, and fit its fusion to them unless it has a validation split."""
    experiment, config = last.experiment, last.experiment.fusion
    fits = bool(config and FUSIONS.class_of(config).needs_validation)
    validation = {name: run.stream(name).val_scores for name in pooled.streams}
    result = with_figures(pooled, experiment.streams, validation if last.splits.val else {})
    for name, (_, splits) in last.streams.items():
        if fits and not splits.val:
            pooled.streams[name].save(validation[name])
        pooled.streams[name].save(run.stream(name).scores)
    if not config or len(pooled.streams) < len(experiment.streams):
        return result
    held_out = {name: Scores.load(path) for name, path in validation.items()} if fits else {}
    stored = fit_fusion(config, list(pooled.streams), pooled.scores.classes, held_out, _missing(last))
    return replace(result, fusion=describe_fusion(stored))


def _missing(part: Part) -> Missing:
    """Streams that were trained apart may have left out different bad clips."""
    return "drop" if skips_bad_clips(part.experiment.streams.values()) else "error"
