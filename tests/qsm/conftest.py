import pytest

from die1va_dask.qsm.simulation import Architecture, grow_tree


@pytest.fixture(scope="session")
def tree():
    return grow_tree(Architecture(stem_branches=8, side_branches=3), 15, cylinders=150, seed=3)
