"""A plugin's reader of something other than video or skeletons."""

from pathlib import Path

import numpy as np

from tests.support.plugin import site_fixture  # noqa: F401

SOURCE = """
from dataclasses import dataclass

import numpy as np
from actiontk import Features, FileSource, Reader

@dataclass(frozen=True)
class SensorFile(FileSource):
    clip_type = Features

    def read(self):
        return Features(np.loadtxt(self.path, np.float32))

class Sensor(Reader):
    suffixes = (".imu",)

    def open(self, path):
        return SensorFile(path)
"""


def test_a_folder_of_features_is_trained_on_and_a_raw_file_predicted(cli, site):
    site.install("acme-sensor", SOURCE, readers=["Sensor"])
    rng = np.random.default_rng(0)
    for label, spread in {"still": 0.1, "shaking": 1.0}.items():
        Path("clips", label).mkdir(parents=True)
        for take in range(8):
            np.savetxt(f"clips/{label}/{take}.imu", rng.normal(0, spread, (30, 6)))
    np.savetxt("new.imu", rng.normal(0, 1.0, (40, 6)))

    assert cli.json("train", "clips", "--work-dir", "run", "--device", "cpu")["result"]["top1"] == 1
    (prediction,) = cli.json("predict", "run", "new.imu")
    assert prediction["label"] == "shaking"
