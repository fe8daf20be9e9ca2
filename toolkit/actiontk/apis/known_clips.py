"""After training: keep what is needed to tell a clip that is unlike every class."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from actiontk.data.dataset import Record
from actiontk.evaluation.novelty import KnownClips, describe_clip
from actiontk.evaluation.scores import Scores
from actiontk.inference.predictor import Predictor
from actiontk.loading.cache import ClipCache
from actiontk.loading.cache_fill import fill
from actiontk.loading.extraction import ExtractedSource, extraction_store

_MOST_CLIPS = 1500


def fit_known_clips(
    predictor: Predictor, records: Sequence[Record], held_out: Mapping[str, Scores]
) -> KnownClips | None:
    """Describe the training clips as each stream sees them. ``held_out`` has the streams' held-out scores."""
    by_class = sorted(records, key=lambda record: record.label)
    chosen = by_class[:: -(-len(by_class) // _MOST_CLIPS)]
    descriptions: dict[str, dict[int, np.ndarray]] = {}
    first_of: dict[str, str] = {}  # Streams that start from the same clip would say the same twice.
    same_as = {}
    for name, stream in predictor.streams.items():
        first = first_of.setdefault(stream.origin, name)
        if first != name:
            same_as[name] = first
            continue
        sources = [record.sources[stream.kind] for record in chosen]
        if stream.extraction:
            sources = [ExtractedSource(source, stream.extraction, extraction_store()) for source in sources]
        clips = ClipCache(sources, stream.pipeline)
        usable, _ = fill(clips, f"{name} clips (training)", parallel=stream.extraction is None)
        descriptions[name] = {index: describe_clip(clips[index]) for index in usable}
    rows = sorted(set.intersection(*(set(own) for own in descriptions.values())))
    groups = [chosen[row].group or chosen[row].id for row in rows]
    if len(set(groups)) < 2:
        groups = [chosen[row].id for row in rows]
    stacked = {
        name: np.stack([own[row] for row in rows])
        for name, own in descriptions.items()
        if len({own[row].shape for row in rows}) == 1
    }
    kept = [chosen[row] for row in rows]
    labels = [record.label for record in kept]
    known_clips = KnownClips.fit(stacked, labels, groups, _held_out_scores(predictor, kept, held_out))
    return known_clips and replace(known_clips, same_as=same_as)


def _held_out_scores(
    predictor: Predictor, records: Sequence[Record], held_out: Mapping[str, Scores]
) -> np.ndarray | None:
    """Return each clip's fused probabilities, if every stream has a held-out prediction for it."""
    by_id = {name: dict(zip(own.ids, own.probabilities, strict=True)) for name, own in held_out.items()}
    if not all(record.id in by_id.get(name, ()) for name in predictor.streams for record in records):
        return None
    fused = [predictor.fuse({name: own[record.id] for name, own in by_id.items()}) for record in records]
    return np.stack([prediction.probabilities for prediction in fused])
