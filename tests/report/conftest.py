import pytest

import actiontk
from tests.support.blobs import BlobPose
from tests.support.cues import Cues, train_cues


def register(patch):
    patch.setitem(actiontk.DATASETS.module_dict, "Cues", Cues)
    patch.setitem(actiontk.EXTRACTORS.module_dict, "BlobPose", BlobPose)


@pytest.fixture(scope="session")
def _cue_run(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        register(patch)
        run = train_cues(tmp_path_factory.mktemp("cues") / "run")
        actiontk.write_report(run, why=True)
        return run


@pytest.fixture
def cue_run(_cue_run, monkeypatch):
    """A run that has learnt the cues, with its explained ``report.html``. Do not change it."""
    register(monkeypatch)
    return _cue_run
