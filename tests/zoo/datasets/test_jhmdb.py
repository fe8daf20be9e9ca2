"""JHMDB, as it is distributed."""

import pytest

from actiontk_zoo.datasets.jhmdb import JHMDB
from tests.support.pose import touch


def test_the_official_folders_are_read(tmp_path):
    touch(tmp_path, "ReCompress_Videos/wave/a.avi", "ReCompress_Videos/wave/b.avi")
    (tmp_path / "splits").mkdir()
    (tmp_path / "splits/wave_test_split2.txt").write_text("a.avi 2\nb.avi 1\n")
    splits = JHMDB(".", split=2).splits({"video"})
    assert ([record.id for record in splits.train], [record.id for record in splits.test]) == (["b"], ["a"])
    assert "658 train / 270 test" in splits.notes[0]


@pytest.mark.parametrize("split", [1, 2, 3])
def test_the_real_splits_have_the_standard_sizes(real_data, split):
    splits = JHMDB(str(real_data / "jhmdb"), split).splits({"video"})
    assert (len(splits.classes), len(splits.train) + len(splits.test), list(splits.notes)) == (21, 928, [])
