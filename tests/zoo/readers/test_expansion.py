"""Small files that would expand to gigabytes are refused, within a cap on memory and on CPU time."""

import io
import os
import pickle
import struct
import subprocess
import sys
import zipfile
import zlib

import numpy as np
import pytest
from scipy.io import savemat

from actiontk import MAX_CLIP_BYTES, DataError
from actiontk.utils import read_npz
from tests.support.pose import open_clip

READ_ALL = """
import resource, sys
from pathlib import Path
import scipy.io
import actiontk
options = actiontk.ReadOptions(readers=({"type": "UTDDepth"},))
actiontk.open_path(Path("load the readers.mp4"))
in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + 150 * 2**20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
for path in map(Path, sys.argv[1:]):
    try:
        if path.suffix == ".npz":
            actiontk.utils.read_npz(path)
        else:
            actiontk.open_path(path, options)[0].source.read()
    except actiontk.DataError as error:
        print(error)
"""
ZEROS = [bytes(2**20)] * ((MAX_CLIP_BYTES >> 20) + 1)


def npy_header(shape):
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(file, {"descr": "|u1", "fortran_order": False, "shape": shape})
    return file.getvalue()


def write_npz(path, shape, blocks):
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("joints.npy", "w") as member,
    ):
        member.writelines([npy_header(shape), *blocks])


def doubled(container):
    value = container([1.0])
    for _ in range(60):
        value = container([value, value])
    return value


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_expansion_is_refused_at_once(tmp_path):
    write_npz(tmp_path / "zeros.npz", (len(ZEROS), 2**20), ZEROS)
    write_npz(tmp_path / "header.npz", (2**20, 2**20), [])
    (tmp_path / "header.npy").write_bytes(npy_header((10**9, 17, 2)))
    savemat(tmp_path / "a_depth.mat", {})
    stream = zlib.compressobj(1)
    packed = b"".join([*map(stream.compress, ZEROS), stream.flush()])
    mat = (tmp_path / "a_depth.mat").read_bytes() + struct.pack("=II", 15, len(packed)) + packed
    for name in ("a_depth.mat", "a_skeleton.mat"):
        (tmp_path / name).write_bytes(mat)
    (tmp_path / "lists.pkl").write_bytes(pickle.dumps({"keypoint": doubled(list)}))
    late = {"keypoint": 0, "padding": list(range(200_000)), "keypoint_score": doubled(list)}
    (tmp_path / "late.pkl").write_bytes(pickle.dumps(late))
    # The tuple becomes a key, which Python hashes while it loads.
    key = pickle.dumps(("keypoint", doubled(tuple)), 2)[2:-1]
    (tmp_path / "key.pkl").write_bytes(pickle.EMPTY_DICT + key + pickle.NONE + pickle.SETITEM + pickle.STOP)
    paths = sorted(tmp_path.iterdir())
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(
        [sys.executable, "-c", READ_ALL, *paths], capture_output=True, text=True, env=environment
    )
    assert done.returncode == 0, done.stderr
    for path, message in zip(paths, done.stdout.splitlines(), strict=True):
        assert path.name in message
        assert ("limit" in message) != (path.stem == "header"), message
        assert "MemoryError" not in message and "allocate" not in message


def test_cut_and_altered_archives_give_arrays_or_a_data_error(tmp_path):
    rng = np.random.default_rng(0)
    poses = rng.normal(size=(20, 3, 4))
    np.savez_compressed(tmp_path / "a.npz", joints=poses)
    savemat(tmp_path / "a_skeleton.mat", {"d_skel": poses}, do_compression=True)
    np.testing.assert_array_equal(read_npz(tmp_path / "a.npz")["joints"], poses)
    for name, read in [("a.npz", read_npz), ("a_skeleton.mat", lambda path: open_clip(path)[1].read())]:
        path = tmp_path / name
        whole = path.read_bytes()
        for trial in range(100):
            at = rng.integers(len(whole))
            path.write_bytes(whole[:at] + rng.bytes(1) + whole[at + 1 :] * (trial % 2))
            try:
                read(path)
            except DataError as error:
                assert name in str(error)
