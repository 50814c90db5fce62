"""Whatever happens to a file, reading gives models or a one-line error."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from die1va_dask.errors import InputError
from die1va_dask.features.catalogue import compute_features
from die1va_dask.qsm.reading import NotAModel, read_qsms
from tests.qsm import writers

pytestmark = pytest.mark.filterwarnings("error")


def read_or_refuse(path):
    try:
        for qsm in read_qsms(path):
            assert not np.isinf(compute_features(qsm, ["shedding"])).any()
    except InputError as error:
        assert len(str(error).splitlines()) == 1
        return error
    return None


def mangle(content, rng):
    data = bytearray(content)
    for _ in range(rng.integers(1, 5)):
        place = int(len(data) * rng.random() ** 4)  # Mostly in the headers
        junk = rng.bytes(1) if rng.random() < 0.5 else rng.choice(list('\n,;\t "-.e09')).encode()
        data[place : place + rng.choice([0, 1, 1, 1, 1, 30])] = junk
    return bytes(data[: rng.integers(len(data))] if rng.random() < 0.2 else data)


@pytest.mark.parametrize("kind", writers.WRITERS)
def test_mangled_files(kind, tree, tmp_path):
    writers.WRITERS[kind](path := tmp_path / "model", tree)
    content = path.read_bytes()
    for seed in range(40):
        path.write_bytes(mangle(content, np.random.default_rng(seed)))
        read_or_refuse(path)


@pytest.mark.parametrize("kind", [kind for kind in writers.WRITERS if kind != "treeqsm-2.0"])
def test_a_file_cut_in_half_is_a_broken_model(kind, tree, tmp_path):
    writers.WRITERS[kind](path := tmp_path / "model", tree)
    content = path.read_bytes()
    path.write_bytes(content[: len(content) // 2])
    error = read_or_refuse(path)
    assert error is not None
    assert not isinstance(error, NotAModel)


@given(changes=st.dictionaries(st.integers(0, 99), st.integers(-3, 400), min_size=1, max_size=4))
def test_cycles_and_missing_parents(changes, tree, tmp_path):
    frame = writers.table(tree)
    frame.loc[list(changes), "parent"] = list(changes.values())
    frame.to_csv(tmp_path / "model", index=False)

    def reaches_a_root(row):
        for _ in frame.index:
            row = parents.get(row, -2)
        return row == -1

    parents = {-1: -1} | frame.parent.to_dict()
    sound = all(map(reaches_a_root, changes))
    assert (read_or_refuse(tmp_path / "model") is None) == sound
