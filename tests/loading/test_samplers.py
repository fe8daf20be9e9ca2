"""The class-balanced sampler, and the steps that mix a batch."""

import numpy as np
import pytest
import torch

import actiontk
from actiontk.loading.batch_augments import CutMix, Mixup
from actiontk.loading.samplers import ClassBalancedSampler, SizeGroupedBatches


def balanced(shapes, labels, seed=0):
    return SizeGroupedBatches(shapes, 8, seed, clip_weights=ClassBalancedSampler().weights(labels))


@pytest.mark.parametrize("seed", range(20))
def test_an_epoch_keeps_its_length_and_draws_each_clip_as_its_weight_says(seed):
    rng = np.random.default_rng(seed)
    labels = rng.choice(3, rng.integers(20, 200), p=[0.85, 0.1, 0.05])
    shapes = [(int(size),) for size in rng.integers(2, size=len(labels))]
    weights = np.array([np.bincount(labels).max() // (labels == label).sum() for label in labels])
    batches, lengths, totals = balanced(shapes, labels, seed), set(), np.zeros(len(labels))
    for epoch in range(60):
        batches.set_epoch(epoch)
        draws = [draw for batch in batches for draw in batch]
        assert len(set(draws)) == len(draws), "A repeated clip gets another augmentation."
        assert abs(len(draws) - len(labels)) <= 2
        assert all(len({shapes[index] for index, _ in batch}) == 1 for batch in batches)
        lengths.add(len(batches))
        np.add.at(totals, [index for index, _ in draws], 1)
    assert len(lengths) == 1
    np.testing.assert_allclose(totals / 60, weights / weights.mean(), atol=0.3, rtol=0.1)


def test_nearly_balanced_classes_are_drawn_as_without_the_sampler():
    labels = np.repeat([0, 1, 2], [20, 11, 17])
    shapes = [(1,)] * len(labels)
    assert list(balanced(shapes, labels)) == list(SizeGroupedBatches(shapes, 8, 0))


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("augment", [Mixup, CutMix])
@pytest.mark.parametrize(
    "kind, dtype, cut_axes",
    [
        (actiontk.Video, torch.uint8, {1, 2}),
        (actiontk.Skeleton, torch.float32, {1}),
        (actiontk.Features, torch.float32, {0}),
    ],
)
def test_the_share_is_how_much_came_from_the_clip_before(augment, kind, dtype, cut_axes, seed):
    levels = torch.tensor([0, 100, 250])
    clips = levels.view(3, 1, 1, 1, 1).expand(3, 6, 9, 7, 3).to(dtype).contiguous()
    share = augment()(clips, kind, np.random.default_rng(seed))
    expected = (1 - share) * levels + share * torch.tensor([250, 0, 100])
    torch.testing.assert_close(clips.float().flatten(1).mean(1), expected, atol=0.5, rtol=0)
    varying = {axis for axis in range(4) if clips[0].float().diff(dim=axis).any()}
    assert varying <= (cut_axes if augment is CutMix else set())
