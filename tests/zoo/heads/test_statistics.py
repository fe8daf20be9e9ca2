"""The linear head on statistics over time."""

import numpy as np
import pytest
import torch
from scipy.fft import dct

from actiontk import Features, MapShape
from actiontk.testing import check_model
from actiontk_zoo.heads.statistics import RunningNorm, StatisticsHead


@pytest.mark.parametrize("shape", [(6, 5), (6, 2, 5), (1, 2, 2, 5)])
def test_it_keeps_a_heads_promises(shape):
    check_model("FeatureSequence", "StatisticsHead", Features(np.zeros(shape, np.float32)))


def test_the_statistics_are_the_mean_the_deviation_and_a_cosine_transform():
    x = np.random.default_rng(0).normal(size=(2, 5, 9))
    pooled = StatisticsHead([MapShape(5, (9,))], 3).pool(torch.from_numpy(x))
    expected = [x.mean(2), x.std(2), *(dct(x)[..., order] / 18 for order in (1, 2, 3))]
    np.testing.assert_allclose(pooled, np.stack(expected, axis=1), atol=1e-5)


def test_other_statistics_and_one_length_for_every_clip():
    x = np.random.default_rng(0).normal(size=(4, 5, 9)) * np.arange(1, 5)[:, None, None]
    head = StatisticsHead(
        [MapShape(5, (9,))], 3, 0, statistics=dict(change=1, min=1, max=2), same_length=True
    )
    expected = [x.max(2), x.min(2), abs(np.diff(x)).sum(2) / 9]
    np.testing.assert_allclose(head.pool(torch.from_numpy(x)), np.stack(expected, axis=1), atol=1e-5)
    head.classifier = torch.nn.Identity()
    np.testing.assert_allclose(head([torch.from_numpy(x)]).norm(dim=1), 10, rtol=1e-5)
    with pytest.raises(ValueError, match="no statistic 'maxi'"):
        StatisticsHead([MapShape(5, (9,))], 3, statistics=dict(maxi=1))


@pytest.mark.parametrize(("batch", "scale"), [(1, 1e-3), (7, 1e3)])
def test_the_norm_gives_unit_length_at_any_scale_and_batch_size(batch, scale):
    x = (torch.randn(40, 2, 6) * torch.tensor([[0.01], [1]]) + 5) * scale
    norm = RunningNorm(2, 6)
    for part in x.split(batch):
        norm(part)
    torch.testing.assert_close(norm.variance, x.var(0, correction=0), rtol=1e-3, atol=0)
    torch.testing.assert_close(norm.eval()(x).square().sum(2).mean(0), torch.ones(2), rtol=1e-3, atol=0)


def test_what_never_varied_in_training_is_ignored():
    norm = RunningNorm(1, 4)
    for _ in range(3):
        norm(torch.full((7, 1, 4), 0.1))
    assert not norm.eval()(torch.randn(3, 1, 4)).any()
