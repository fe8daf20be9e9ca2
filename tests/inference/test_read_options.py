"""A version 1 checkpoint did not record how files are read, so that follows from its data set's config."""

from dataclasses import replace

import pytest

from actiontk import DATASETS, LAYOUTS, ReadOptions
from actiontk.data.input_spec import InputSpec
from actiontk.inference.read_options import read_options
from actiontk.runs.model_meta import ModelMeta


def old_options(dataset, layout):
    return read_options(ModelMeta("a", {"dataset": dataset}, [], InputSpec((3, 8, 17, 2), "float32", layout)))


@pytest.mark.parametrize(
    "dataset",
    [
        {"type": "NTU"},
        {"type": "NTU", "crop_to_people": True, "root": "somewhere"},
        {"type": "UTDMHAD"},
        {"type": "UTDMHAD", "video": "color"},
        {"type": "NWUCLA"},
        {"type": "actiontk.StickFigures"},
    ],
)
def test_a_public_data_set_is_read_as_it_is_today(dataset):
    today = DATASETS.build(dataset).read_options()
    assert old_options(dataset, today.layout) == replace(today, version=1)


def test_own_clips_keep_their_options_and_a_plugins_arrays_stay_raw():
    coco = LAYOUTS["coco17"]
    own = old_options({"type": "ClipList", "people": 1, "coordinates": 3}, coco)
    assert own == ReadOptions(coco, people=1, coordinates=3, version=1)
    assert old_options({"type": "Unknown"}, coco) == ReadOptions(coco, people=3, raw_arrays=True, version=1)
