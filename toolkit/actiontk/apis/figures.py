"""The figures of the metrics that a config names, and those of validation."""

from collections.abc import Mapping
from pathlib import Path

from actiontk.config.literals import Config
from actiontk.engine.evaluator import Figures, build_evaluator
from actiontk.evaluation.metric import figures
from actiontk.evaluation.metrics import evaluate
from actiontk.evaluation.scores import Scores
from actiontk.runs.result import Result


def metrics_for_testing(stream: Config) -> list[Figures]:
    """Build a stream's ``test_evaluator``, which by default is its ``val_evaluator``."""
    return build_evaluator(stream, "test_evaluator" if stream.get("test_evaluator") else "val_evaluator")


def with_figures(result: Result, configs: Mapping[str, Config], validation: Mapping[str, Path]) -> Result:
    """Add them to a result. The fused scores get the metrics of every stream."""
    streams, validated = {}, {}
    fused: dict[str, float] = {}
    for name, scores in result.streams.items():
        metrics = metrics_for_testing(configs[name])
        streams[name] = figures(scores, metrics)
        fused |= figures(result.scores, metrics)
        if name in validation and validation[name].exists():
            held_out = Scores.load(validation[name])
            validated[name] = evaluate(held_out) | figures(held_out, build_evaluator(configs[name]))
    result = result.with_details(streams=streams, result=fused)
    return result.with_details(validation={"streams": validated}) if validated else result
