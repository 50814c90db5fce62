import gzip
import io
import struct
import tracemalloc
import zlib
from pathlib import Path

import numpy as np
import pytest
import scipy.io
from scipy.sparse import csc_array

from die1va_dask.errors import InputError
from die1va_dask.qsm.model import QSM
from die1va_dask.qsm.reading import read_qsms
from die1va_dask.tables.matlab.variables import read_variables
from tests.qsm import writers


def saved(**variables):
    scipy.io.savemat(file := io.BytesIO(), variables)
    return file.getvalue()


def read_all(content):
    return read_variables(io.BytesIO(content), lambda name, shape: True)


def words(*numbers):
    return struct.pack(f"{len(numbers)}i", *numbers)


def compress(content):
    packed = zlib.compress(content[128:])
    return content[:128] + words(15, len(packed)) + packed


DAMAGE = {
    "unknown type code": (np.ones(3), words(9, 24), words(99, 24)),
    "array in place of numbers": (np.ones(3), words(9, 24), words(14, 24)),
    "size beyond the array": (np.ones(3), words(9, 24), words(9, 2400)),
    "no imaginary part": (np.ones(3), words(6, 8, 6), words(6, 8, 0x806)),
    "negative dimension": (np.ones(3), words(5, 8, 1, 3), words(5, 8, 1, -3)),
    "more cells than stored": (np.ones(3, object), words(5, 8, 1, 3), words(5, 8, 1, 2**28)),
    "endless blank text": ("", words(5, 8, 0, 0), words(5, 8, 1, 2**27)),
    "stray sparse index": (csc_array(np.eye(3)), words(12, 0, 1, 2), words(12, 0, 1, 2**30)),
}


@pytest.mark.parametrize("pack", [bytes, compress])
@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_that_scipy_would_trust_is_refused(damage, pack):
    value, sound, damaged = DAMAGE[damage]
    content = saved(outer={"first": value, "second": 1.0})
    assert read_all(pack(content))["outer"]["second"] == 1
    with pytest.raises(InputError, match="damaged or cut short"):
        read_all(pack(content.replace(sound, damaged)))


def test_files_that_matlab_wrote_pass_the_check():
    samples = Path(scipy.io.matlab.__file__).parent / "tests/data"
    paths = sorted(samples.glob("test*_[67].[1-5]*_*.mat"))
    if not paths:
        pytest.skip("scipy is installed without its sample files")
    for path in paths:
        with path.open("rb") as file:
            variables = read_variables(file, lambda name, shape: True)
        assert any(value is not None for value in variables.values())


def test_text_in_16_bit_codes_keeps_its_letters():
    content = saved(name="12345678")
    wide = content.replace(words(16, 8) + b"12345678", words(4, 8) + "mäen".encode("utf-16")[2:])
    assert read_all(wide.replace(words(5, 8, 1, 8), words(5, 8, 1, 4))) == {"name": "mäen"}


def test_a_point_cloud_beside_the_model_is_not_loaded(tree, tmp_path):
    cloud = np.zeros((500_000, 3))
    writers.write_mat(tmp_path / "a.mat", {"P": cloud, "QSM": writers.record(tree)}, True)
    tracemalloc.start()
    try:
        read_qsms(tmp_path / "a.mat")
        assert tracemalloc.get_traced_memory()[1] < cloud.nbytes / 4
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("kind", ["treeqsm", "treeqsm-2.0", "treeqsm-matrix", "treeqsm 7.3"])
def test_a_single_cylinder_keeps_its_shape(kind, pack, tmp_path):
    zero = np.zeros(1, int)
    pole = QSM([0.1], [2], [[1, 2, 3]], [[0, 0, 1]], [-1], branch=zero, order=zero)
    writers.WRITERS[kind](path := tmp_path / "a.mat", pole)
    path.write_bytes(pack(path.read_bytes()))
    (qsm,) = read_qsms(path)
    assert (qsm.start.tolist(), qsm.order.tolist()) == ([[1, 2, 3]], [0])


@pytest.mark.parametrize("starts", [(0, 2**30, 2, 3), (0, 2**30, 0, 0)])
def test_stray_column_starts_of_a_sparse_variable_are_refused(starts):
    content = saved(X=csc_array(np.eye(3))).replace(words(16, 0, 1, 2, 3), words(16, *starts))
    with pytest.raises(InputError, match="damaged or cut short"):
        read_all(content)
