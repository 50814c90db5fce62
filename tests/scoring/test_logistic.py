import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from die1va_dask import make_method
from die1va_dask.preparation.training import Samples
from die1va_dask.scoring.logistic import fit_logistic
from tests import naive


@pytest.mark.parametrize("classes", [2, 4])
def test_logistic_regression_equals_scikit_learns(classes):
    X, y = naive.make_table(0, 120, 8, classes, "continuous")
    weights = np.random.default_rng(0).uniform(0.1, 2, len(y))
    expected = LogisticRegression().fit(X, y, weights).predict_proba(X)
    assert fit_logistic(X, y, weights, 100).judge(X)[1] == pytest.approx(expected, abs=1e-4)


def test_fits_in_threads_leave_the_warning_filters_alone():
    X, y = naive.make_table(0, 80, 20, 3, "continuous")
    rows, method = np.arange(len(y)), make_method("logistic")
    training = method.preparation()(Samples(X, y, rows, rows * 0 - 1, np.ones(20, bool)), rows)
    before = list(warnings.filters)
    with threadpool_limits(1), ThreadPoolExecutor(4) as pool:
        fits = pool.map(lambda seed: method.build(training, None, seed, slice(None)), range(12))
        assert [fit.classes for fit in fits] == [3] * 12
    assert warnings.filters == before
