"""What a trained model says about itself: enough to rebuild it and its preprocessing."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from actiontk.config.literals import Config
from actiontk.data.clip_info import Timing
from actiontk.data.input_spec import InputSpec, MapShape
from actiontk.models.task import task_of
from actiontk.plugins.discovery import OWN_DISTRIBUTION, discover

if TYPE_CHECKING:
    from actiontk.models.recognizer import Recognizer


@dataclass(frozen=True)
class ModelMeta:
    """A stream's config, and what training found in the data.

    Attributes:
        stream: The stream's name.
        config: Its complete config.
        classes: The names of the classes, in the order of the logits.
        input: A clip as the network receives it.
        features: The shapes of the backbone's maps, where a dry run has found them.
        timing: The rate and length of the training clips.
        reader: The options with which files are read. Format version 1 did not record them.
    """

    stream: str
    config: Config
    classes: list[str]
    input: InputSpec
    features: tuple[MapShape, ...] | None = None
    timing: Timing = field(default_factory=Timing)
    reader: Config | None = None

    def build(self) -> "Recognizer":
        """Build the model, with fresh weights."""
        from actiontk.models.build import build_recognizer  # Only here, since the rest needs no torch.

        return build_recognizer(
            self.config["model"], self.input, len(self.classes), self.features, task_of(self.config)
        )

    def to_plain(self) -> dict[str, Any]:
        """Return plain values, with the versions and the plugins in use."""
        from actiontk.models.build import dry_run

        features = self.features or dry_run(
            self.config["model"], self.input, len(self.classes), task_of(self.config)
        )
        return {
            "stream": self.stream,
            "config": self.config,
            "classes": self.classes,
            "input": self.input.to_plain(),
            "features": [[shape.channels, *shape.size] for shape in features],
            "timing": self.timing._asdict(),
            "reader": self.reader,
            "versions": {name: version(name) for name in (OWN_DISTRIBUTION, "torch", "mmengine")},
            "plugins": self._plugins(),
        }

    @staticmethod
    def from_plain(values: Mapping[str, Any]) -> "ModelMeta":
        """Read what ``to_plain`` wrote. Other values raise KeyError, TypeError or ValueError."""
        match values:
            case {"stream": str(stream), "config": dict(config), "classes": list(classes)}:
                features = tuple(MapShape(channels, tuple(size)) for channels, *size in values["features"])
                input_spec = InputSpec.from_plain(values["input"])
                timing = Timing(**values.get("timing", {}))
                return ModelMeta(stream, config, classes, input_spec, features, timing, values.get("reader"))
        raise ValueError("it lacks a stream, a config or classes")

    def _plugins(self) -> dict[str, str]:
        """Return the version of each other distribution whose components prediction needs."""
        model = self.config["model"]
        used = [("backbone", model["backbone"]), ("head", model["cls_head"])]
        used += [("transform", step) for step in self.config["test_pipeline"]]
        if self.config.get("extractor"):
            used.append(("extractor", self.config["extractor"]))
        entries = [discover().find(kind, part["type"]) for kind, part in used]
        return {e.distribution: e.version for e in entries if e and e.distribution != OWN_DISTRIBUTION}
