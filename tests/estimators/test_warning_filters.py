import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
from sklearn.base import clone

from die1va_dask import make_method
from tests import naive


@pytest.fixture
def restless_threads():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


@pytest.mark.parametrize(
    "method", [make_method("logistic"), make_method("random-forest", n_estimators=5)], ids=str
)
def test_fits_in_threads_leave_the_warning_filters_alone(method, restless_threads):
    X, y = naive.make_table(0, 60, 6, 3, "continuous")
    before = list(warnings.filters)
    with ThreadPoolExecutor(6) as pool:
        predictions = list(pool.map(lambda _: clone(method).fit(X, y).predict(X), range(18)))
    assert all((each == predictions[0]).all() for each in predictions)
    assert warnings.filters == before
