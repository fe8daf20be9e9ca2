"""The streams that a list of segments adds to a default config, to learn a label for each moment."""

from actiontk.config.compose.recipes import DEFAULT_FUSION
from actiontk.config.config_file import BASE
from actiontk.config.experiment import Experiment, read_experiment
from actiontk.config.literals import Config
from actiontk.config.locate import packaged
from actiontk.config.stream_spec import StreamSpec
from actiontk.data.extractor import Extractor


def with_timeline_streams(outline: Config, experiment: Experiment) -> Config:
    """Add a timeline stream for each input of the experiment that has a ``recipe_timeline_<kind>``."""
    added: dict[str, Config] = {}
    inputs = []
    for name, stream in experiment.streams.items():
        spec = StreamSpec(stream)
        recipe = f"recipe_timeline_{spec.backbone.accepts.kind}"
        source = spec.kind, stream.get("extractor")
        if source in inputs or not packaged(recipe) or (spec.extractor and not _follows(spec.extractor)):
            continue
        inputs.append(source)
        extractor = {"extractor": stream["extractor"]} if spec.extractor else {}
        added[f"{name}_timeline"] = {BASE: recipe, **extractor}
    if not added:
        return outline
    if read_experiment(outline).is_flat:
        (name,) = experiment.streams
        streams = {name: {BASE: outline[BASE]}}
        return {"dataset": outline["dataset"], "streams": streams | added, "fusion": {"type": DEFAULT_FUSION}}
    return outline | {"streams": outline.get("streams", {}) | added}


def _follows(extractor: Extractor) -> bool:
    """Tell whether an extractor, and each that it needs, can follow a long video frame by frame."""
    return type(extractor).start is not Extractor.start and all(map(_follows, extractor.needs))
