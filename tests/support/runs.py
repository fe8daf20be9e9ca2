"""Folders of synthetic skeleton clips, and a tiny model that can learn them."""

from pathlib import Path

import numpy as np

from tests.support.engine import PLAIN

PEOPLE = ["anna", "boris", "chen", "dalia", "emre", "freya", "goran", "hana", "ivan", "jun", "kofi", "lena"]
ONE = PLAIN | dict(dataset=dict(type="ClipFolder", root="clips"), train_cfg=dict(max_epochs=1))
TWO = dict(streams=dict(x=ONE, y=ONE), fusion=dict(type="SoftmaxSum"))
BY_PERSON = dict(dataset__group="^([a-z]+)_")


def write_clip(path, *seed):
    """Save a clip whose content only this seed gives."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(list(" ".join(map(str, seed)).encode()))
    np.save(path, rng.normal(size=(6, 17, 2)))


def add_clips(numbers, root="clips", classes="ab", site=""):
    for label in classes:
        for number in numbers:
            write_clip(f"{root}/{label}/{number}.npy", number, label, site)


def add_people(people, root="clips", classes="ab", takes=(1,)):
    add_clips([f"{person}_{take}" for person in people for take in takes], root, classes)


def people_in(ids):
    return {Path(clip).name.partition("_")[0] for clip in ids}
