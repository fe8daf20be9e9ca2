"""What the templates are given: a section for each run, and one that compares them."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import PureWindowsPath
from typing import Any, NamedTuple

from actiontk.config.experiment import Experiment, flag_options
from actiontk.config.literals import to_source
from actiontk.evaluation.metrics import Metrics, evaluate
from actiontk.files import PathLike
from actiontk.report import charts, findings
from actiontk.report.previews import Previews, make_previews
from actiontk.report.privacy import may_name_clips, mentions_folder, without_folders
from actiontk.report.runs import NamedRun
from actiontk.report.scorers import find_scorers
from actiontk.report.why import Answers, explain

FUSED = "fused"
_POOLED_FIGURES = ("top1", "top5", "mean_class", "top1_interval", "top1_std")
# The other keys say nothing about the result, and a visualizer's may hold credentials.
_SHOWN_KEYS = (
    *("dataset", "extractor", "model", "train_pipeline", "test_pipeline", "batch_augments"),
    *("train_dataloader", "optim_wrapper", "param_scheduler", "train_cfg", "randomness", "precision"),
    "load_from",
)


class View(NamedTuple):
    """The fused result or one stream, as the reader chooses between them.

    ``fusion`` says how the fused result differs from this stream. ``clips`` are the names in each cell.
    """

    name: str
    is_stream: bool
    metrics: Metrics
    fusion: findings.Change | None
    mistakes: list[findings.Mistake]
    clips: dict[str, list[tuple[int, str, float]]]

    @property
    def stream(self) -> str | None:
        """The stream's name, or None for the fused result."""
        return self.name if self.is_stream else None


def run_section(run: NamedRun, count: int, data_root: PathLike | None, why: bool) -> dict[str, Any]:
    """Describe a run, with up to ``count`` clips in each gallery, and with ``why`` their marks."""
    metrics = run.result.metrics
    views = _views(run, count)
    suspects = metrics.get("likely_wrong_labels", [])
    labels = {mistake.id: mistake.truth for view in views for mistake in view.mistakes}
    labels |= {suspect["id"]: suspect["label"] for suspect in suspects[:count]}
    experiment = Experiment(run.name, run.configs).with_options(flag_options(None, data_root))
    notes = _data_notes(run)
    # A run that recorded no notes may be an old one, so the data set is asked for them.
    previews = make_previews(experiment, labels) if labels or not notes else Previews()
    is_private = mentions_folder if count else may_name_clips
    sources = []
    for name, config in run.configs.items():
        shown = without_folders({key: config[key] for key in _SHOWN_KEYS if key in config})
        sources.append(to_source(shown, f"The {name} stream."))
    return {
        "name": run.name,
        "description": _describe(run),
        "unfinished": run.unfinished,
        "notes": [note for note in notes or previews.notes if not is_private(note)],
        "caveats": [caveat for caveat in run.result.caveats if not mentions_folder(caveat)],
        "fusion": without_folders(run.result.fusion),
        "views": views,
        "names_clips": count > 0,
        "timeline": metrics.get("timeline"),
        "repeats": metrics.get("runs", []),
        "suspects": suspects[:count],
        "suspect_count": len(suspects),
        "curves": charts.training_charts(run.histories),
        "whys": _explain(run, views, suspects[:count], previews) if why else {},
        "previews": previews.clips,
        "sources": sources,
    }


def comparison_section(runs: Sequence[NamedRun]) -> dict[str, Any]:
    """Set runs against the first of them."""
    histories = {
        f"{run.name}: {stream}" if len(run.histories) > 1 else run.name: history
        for run in runs
        for stream, history in run.histories.items()
    }
    results = [run.result.metrics["result"] for run in runs]
    return {
        "results": results,
        "changes": [findings.change(runs[0].result.scores, run.result.scores) for run in runs],
        "classes": list(dict.fromkeys(name for result in results for name in result["per_class"])),
        "curves": charts.training_charts(histories),
    }


def _views(run: NamedRun, count: int) -> list[View]:
    result = run.result
    entrants = [(FUSED, False, result.scores)] if result.fusion else []
    entrants += [(name, True, scores) for name, scores in result.streams.items()]
    views: list[View] = []
    for name, is_stream, scores in entrants:
        metrics = evaluate(scores)
        if "runs" in result.metrics:  # Over several seeds these are means, which the first's scores lack.
            stored = result.metrics["streams"][name] if views else result.metrics["result"]
            metrics |= {key: stored[key] for key in _POOLED_FIGURES if key in stored}
        others = {other: own for other, _, own in entrants if other != name}
        fusion = findings.change(scores, result.scores) if result.fusion and is_stream else None
        mistakes = findings.mistakes_to_show(scores, metrics, others, count)
        clips = findings.clips_by_cell(scores) if count else {}
        views.append(View(name, is_stream, metrics, fusion, mistakes, clips))
    return views


def _explain(
    run: NamedRun, views: Sequence[View], suspects: Sequence[dict[str, Any]], previews: Previews
) -> Answers:
    """Explain the predicted class of each clip in a gallery. Doubtful labels belong to the first view."""
    questions: dict[str, dict[str | None, str]] = defaultdict(dict)
    for view in views:
        for mistake in view.mistakes:
            questions[mistake.id][view.stream] = mistake.verdict.label
    for suspect in suspects:
        questions[suspect["id"]][views[0].stream] = suspect["predicted"]
    return explain(find_scorers(run.work_dir, run.result), previews, questions)


def _data_notes(run: NamedRun) -> list[str]:
    """Return what the run recorded of its data sets' notes, which start with their names."""
    datasets = {config["dataset"]["type"] for config in run.configs.values()}
    parts = [note.partition(": ") for note in run.result.notes]
    return [text for source, _, text in parts if source in datasets]


def _describe(run: NamedRun) -> str:
    """Say which models ran on which data, such as ``STGCN on ClipFolder (gestures)``."""
    models, datasets = [], []
    for config in run.configs.values():
        parts = [config.get("extractor"), config["model"]["backbone"]]
        models.append(" → ".join(part["type"] for part in parts if part))
        folder = PureWindowsPath(str(config["dataset"].get("root", ""))).name  # It knows both separators.
        datasets.append(config["dataset"]["type"] + (f" ({folder})" if folder else ""))
    fusion = f", fused by {run.result.fusion['type']}," if run.result.fusion else ""
    return f"{' + '.join(models)}{fusion} on {' and '.join(dict.fromkeys(datasets))}"
