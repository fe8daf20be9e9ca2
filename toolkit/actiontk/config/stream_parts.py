"""The parts of a stream that prediction builds from a stored config. None of this imports torch."""

from actiontk.config.literals import Config
from actiontk.data.extractor import Extractor
from actiontk.data.pipeline import Pipeline
from actiontk.plugins.registries import EXTRACTORS, TRANSFORMS


def build_pipeline(stream: Config, key: str = "test_pipeline") -> Pipeline:
    """Build one of a stream's two pipelines."""
    return Pipeline([TRANSFORMS.build(step) for step in stream[key]])


def build_extractor(stream: Config) -> Extractor | None:
    """Build a stream's extractor, if it has one."""
    return EXTRACTORS.build(stream["extractor"]) if stream.get("extractor") else None
