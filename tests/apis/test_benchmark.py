import pytest
import torch

from actiontk.apis.benchmark import meters
from tests.support.helpers import TINY, as_arguments
from tests.support.model import small_card

CPU = torch.device("cpu")


def test_peak_memory_follows_live_tensors():
    def work():
        kept = torch.zeros(1000)
        for _ in range(5):
            torch.zeros(500).view(5, 100).add_(1)
        return kept

    assert meters.peak_bytes(work, CPU) == 4 * 1500


def test_flops_are_those_of_the_formula():
    meta = small_card("STGCN")
    model = meta.config["model"] | {"backbone": dict(type="STGCN", width=4, depths=[1], temporal_kernel=3)}
    positions = 8 * 13
    gather, mix, temporal = positions * 3 * 13 * 3, positions * 9 * 4, positions * 4 * 4 * 3
    bias, classifier = 13 * 3 * 4, 4 * 5
    assert meters.flops({"model": model}, meta.input, 5) == 2 * (gather + mix + temporal + bias + classifier)


def test_a_config_with_data_also_times_its_loader(cli):
    rows = cli.json("benchmark", "sv_gcn_demo", "--seconds", 0, *as_arguments(TINY))
    assert [row["name"] for row in rows] == ["sv_gcn_demo: skeleton", "sv_gcn_demo: video"]
    for row in rows:
        assert (row["classes"], row["batch_size"]) == (8, 8)
        assert row["limit"] == ("loader" if row["loader_rate"] < row["training_rate"] else "model")
        assert min(row[key] for key in ("parameters", "flops", "peak_bytes", "latency_seconds")) > 0


def test_a_backbone_needs_no_data(cli):
    options = {"model.backbone.depths": "[1]", "model.backbone.width": 8}
    (row,) = cli.json("benchmark", "STGCN", "--seconds", 0, "--batch-size", 2, *as_arguments(options))
    assert (row["backbone"], row["input"], row["loader_rate"]) == ("STGCN", [2, 100, 25, 3], None)


def test_a_head_gets_a_backbone_that_suits_it(cli):
    options = {"train_pipeline.UniformSample.frames": 2, "model.backbone.growth_rate": 2}
    text = cli("benchmark", "SPPHead", "--seconds", 0, "--batch-size", 2, *as_arguments(options)).stdout
    assert "SPPHead" in text and "GFLOPs" in text and "loader" not in text


@pytest.mark.parametrize("subject, message", [("STGNC", "STGCN"), ("Flip", "a config that uses it")])
def test_other_names_are_explained(cli, subject, message):
    assert message in cli.error("benchmark", subject)
