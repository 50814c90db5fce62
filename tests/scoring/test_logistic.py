import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from die1va_dask.scoring.logistic import fit_logistic
from tests import naive


@pytest.mark.parametrize("classes", [2, 4])
def test_logistic_regression_equals_scikit_learns(classes):
    X, y = naive.make_table(0, 120, 8, classes, "continuous")
    weights = np.random.default_rng(0).uniform(0.1, 2, len(y))
    expected = LogisticRegression().fit(X, y, weights).predict_proba(X)
    assert fit_logistic(X, y, weights, 100).judge(X)[1] == pytest.approx(expected, abs=1e-4)
