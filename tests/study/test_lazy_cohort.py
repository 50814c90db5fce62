"""A Dask-backed matrix stays one, is read in this process, and gives what numpy's gives."""

import dask
import dask.array as da
import numpy as np
import pytest
import xarray as xr

from die1va_dask import evaluate
from die1va_dask.analysis.traits import Behaviour
from die1va_dask.study.cohort import select_cohort
from die1va_dask.study.evaluate import _as_dataset
from die1va_dask.study.findings import data_findings
from die1va_dask.study.settings import CohortOptions

LABELS = np.arange(60) % 3


@pytest.fixture
def X():
    """Row 4 is empty, row 5 only begins so, and row 9 repeats row 6."""
    X = np.random.default_rng(0).normal(size=(60, 700)) + 0.3 * LABELS[:, None]
    X[4], X[5, :300], X[9] = 0, np.nan, X[6]
    return X


def test_a_cohort_stays_lazy_and_asks_nothing_of_the_active_scheduler(X):
    def refuse(*args, **kwargs):
        raise AssertionError("its workers may not see the store")

    X[:, 650] = (LABELS + 0.5) * (np.arange(60) != 4)
    options = CohortOptions(size=["x1"], exclude=["tree_id=0"])
    plain = select_cohort(_as_dataset(X, LABELS, None, None), options)
    with dask.config.set(scheduler=refuse):
        lazy = select_cohort(_as_dataset(da.from_array(X, (16, 256)), LABELS, None, None), options)
        findings = data_findings(lazy)
    assert isinstance(lazy.samples.X, da.Array) and isinstance(plain.samples.X, np.ndarray)
    np.testing.assert_array_equal(lazy.samples.X, np.delete(X, [0, 4], axis=0))
    assert findings == data_findings(plain)
    assert [finding.id for finding in findings] == ["repeats", "giveaway"]


@pytest.mark.filterwarnings("ignore::die1va_dask.StudyWarning")
def test_the_cube_is_the_same(X):
    plain, lazy = (
        evaluate(matrix, LABELS, ["filter"], folds=2, size="x1").drop_vars(
            ["seconds", "mean_seconds"]
        )
        for matrix in (X, da.from_array(X, (16, 256)))
    )
    xr.testing.assert_identical(plain, lazy)


def test_traits_are_read_once_and_do_not_depend_on_when(X):
    X[::7, 3] = np.nan
    matrix, columns = X.copy(), np.arange(700)
    at_once, stepwise = (Behaviour(each, np.arange(60), LABELS, X[:, 600]) for each in (X, matrix))
    for count in range(1, 6):
        found = stepwise.rank_statistics(columns < count)
        values = stepwise.values(np.arange(count))
        matrix[:, :count] = 0  # a second read would show
    np.testing.assert_equal(found, at_once.rank_statistics(columns < 5))
    np.testing.assert_array_equal(values, X[:, :5])
