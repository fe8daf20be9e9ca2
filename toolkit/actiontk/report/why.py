"""What a model relied on in the clips that the page plays: the parts without which its score falls most."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from actiontk.console import logger, progress
from actiontk.data.clips import Clip
from actiontk.data.sources import Source
from actiontk.loading.follower import Results
from actiontk.report.occlusion import Occlusion, log_odds, skeletons_found
from actiontk.report.parts import parts_of
from actiontk.report.previews import Preview, Previews, preview
from actiontk.report.scorers import Rows, Scorer

_LEVELS = 9  # A mark's strength is a digit.
_MARKED_SHARE = 0.3  # A part is marked if the log-odds fall by this share of the largest fall,
_LEAST_FALL = 0.05  # and by at least this much.
_TOLERANCE = 0.1  # Another device or precision may move a probability this far from the saved one.

# The class to explain, by clip id and stream. The stream None is the fused result.
Questions = Mapping[str, Mapping[str | None, str]]


@dataclass(frozen=True)
class Why:
    """Why one stream, or the fused result, gave a clip the class ``label``.

    Attributes:
        marks: By the name of a preview, its parts' strengths from 0 (unmarked) to 9: rows x columns of a
            video, or bodies x joints of a skeleton. It is empty if nothing could be explained.
        score_without: The class's probability with all the marked parts hidden, if any is marked.
        problems: Why each stream that is left out could not be explained.
    """

    label: str
    marks: dict[str, list[list[int]]] = field(default_factory=dict)
    score_without: float | None = None
    problems: dict[str, str] = field(default_factory=dict)


Answers = dict[str | None, dict[str, Why]]  # By stream and clip id.


def explain(scorers: Sequence[Scorer], previews: Previews, questions: Questions) -> Answers:
    """Answer the questions. A clip that is marked, but has no preview yet, is added to ``previews``."""
    answers: Answers = {}
    with progress("explaining clips", len(questions)) as advance:
        for clip, labels in questions.items():
            explainer = None
            for stream, label in labels.items():
                name = stream or "the fused result"
                why = Why(label, problems={name: "the clip could not be read"})
                if clip in previews.clips:
                    try:
                        explainer = explainer or _ClipExplainer(clip, scorers, previews, labels)
                        why = explainer.why(stream, label)
                    except Exception as error:  # A plugin's transform or fusion may raise anything.
                        logger.info(f"The report cannot explain {name} on {clip}. {error}")
                        why = Why(label, problems={name: "its model could not be run on this clip"})
                answers.setdefault(stream, {})[clip] = why
            advance("")
    return answers


class _ClipExplainer:
    """The trials on one clip, which its streams and the fused result share."""

    def __init__(
        self, clip: str, scorers: Sequence[Scorer], previews: Previews, asked: Collection[str | None]
    ) -> None:
        self._id = clip
        self._scorer = _scorer_of(clip, scorers)
        self._shown: dict[str, Preview] = previews.clips[clip]
        self._sources = {name: own[clip] for name, own in previews.sources.items() if clip in own}
        self._read: dict[str, tuple[Clip, Results]] = {}
        self._occlusions: dict[str, Occlusion] = {}  # By the name of the preview that they mark.
        self._found_names: dict[tuple[str, str], str] = {}  # Streams that share a skeleton share its preview.
        self._problems: dict[str, str] = {}
        for name in self._scorer.result.streams:
            if name in asked or None in asked:
                self._add(name)

    def why(self, stream: str | None, label: str) -> Why:
        """Mark the parts that speak for a class. The marks of all the clip's previews have one scale."""
        names = [stream] if stream else list(self._scorer.result.streams)
        problems = {name: self._problems[name] for name in names if name in self._problems}
        occlusions = {key: own for key, own in self._occlusions.items() if own.streams.keys() & names}
        if not occlusions:
            return Why(label, problems=problems)

        falls = {}
        for key, occlusion in occlusions.items():
            odds = log_odds(*self._scores(stream, label, occlusion.trials))
            falls[key] = np.zeros(occlusion.parts.present.shape)
            falls[key][occlusion.parts.present] = odds[0] - odds[1:]
        largest = max(own.max(initial=_LEAST_FALL) for own in falls.values())
        least = max(_MARKED_SHARE * largest, _LEAST_FALL)
        marks = {key: np.where(own >= least, _LEVELS * own / largest, 0) for key, own in falls.items()}

        score = None
        if any(own.any() for own in marks.values()):
            trial: dict[str, Rows] = {}
            for key, occlusion in occlusions.items():
                trial |= occlusion.without(marks[key] > 0, occlusion.streams.keys() & names)
            rows, column = self._scores(stream, label, trial)
            score = float(rows[0, column])
        digits = {key: own.round().astype(int).tolist() for key, own in marks.items()}
        return Why(label, digits, score, problems)

    def _scores(
        self, stream: str | None, label: str, trials: Mapping[str, Rows]
    ) -> tuple[NDArray[np.floating], int]:
        """Return a stream's or the fused probabilities in some trials, and a class's column in them."""
        if stream:
            return trials[stream], list(self._scorer.result.streams[stream].classes).index(label)
        fused = self._scorer.fuse(self._id, trials)
        return fused.probabilities, list(fused.classes).index(label)

    def _add(self, name: str) -> None:
        try:
            problem = self._join_occlusion(name)
        except Exception as error:  # A plugin's reader or extractor may raise anything.
            logger.info(f"The report cannot explain {name} on {self._id}. {error}")
            problem = "its model could not be run on this clip"
        if problem:
            self._problems[name] = problem

    def _join_occlusion(self, name: str) -> str | None:
        """Put a stream with the others that read the same parts, or say why it cannot be explained."""
        stream = self._scorer.stream(name)
        if stream is None:
            return self._scorer.problems[name]
        source = self._sources[name]
        key = self._preview_name(source)
        if key not in self._read:
            self._read[key] = source.read(), {}
        clip, extracted = self._read[key]
        now = stream.probabilities(stream.prepare(clip, extracted))
        if np.abs(now - self._scorer.saved(name, self._id)).max() > _TOLERANCE:
            return "its weights no longer give this clip the saved scores"

        found = skeletons_found(clip, extracted)
        origin = stream.origin if stream.origin in found else None
        if origin:
            key = self._found_names.setdefault((key, origin), f"estimated skeleton of {name}")
        if key not in self._occlusions:
            marked = found[origin] if origin else clip
            parts = parts_of(marked)
            if parts is None:
                return f"{marked.kind} clips cannot be drawn"
            self._occlusions[key] = Occlusion(clip, parts, origin, {})
            if key not in self._shown:
                self._shown[key] = preview(marked)
        self._occlusions[key].streams[name] = stream
        self._occlusions[key].found |= found
        return None

    def _preview_name(self, source: Source) -> str:
        """A kind's preview shows its first stream's clip. Another data set's clip needs one of its own."""
        kind = source.clip_type.kind
        same_kind = {name: own for name, own in self._sources.items() if own.clip_type.kind == kind}
        owner = next(name for name, own in same_kind.items() if own == source)
        return kind if owner == next(iter(same_kind)) else f"{kind} of {owner}"


def _scorer_of(clip: str, scorers: Sequence[Scorer]) -> Scorer:
    for scorer in scorers:
        if any(clip in scores.ids for scores in scorer.result.streams.values()):
            return scorer
    raise LookupError("No fold's folder has its scores.")
