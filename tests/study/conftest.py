import pytest

from die1va_dask import extract_features
from die1va_dask.qsm.simulation import simulate_forest, write_forest


@pytest.fixture(scope="session")
def forest(tmp_path_factory):
    """The features of 100 small simulated trees."""
    folder = tmp_path_factory.mktemp("forest")
    write_forest(simulate_forest(100, cylinders=300), folder)
    return extract_features(folder / "qsms", folder / "labels.csv")
