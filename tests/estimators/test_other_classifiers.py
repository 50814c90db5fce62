"""The paths that small tables and classifiers with probabilities never take."""

import numpy as np
import pytest
from sklearn.linear_model import RidgeClassifier

from die1va_dask import make_method
from die1va_dask.estimators import baselines
from die1va_dask.scoring.foreign import Foreign
from tests.naive import make_table


@pytest.mark.parametrize("classes", [2, 3])
def test_margins_follow_a_classifier_that_has_only_scores(classes):
    X, y = make_table(0, 90, 4, classes, "continuous")
    votes, margins = Foreign(RidgeClassifier()).fit(X, y, False).judge(X)
    expected = RidgeClassifier().fit(X, y).predict(X)
    assert (votes.argmax(axis=1) == expected).all()
    assert (margins.argmax(axis=1) == expected).all()
    assert margins.sum(axis=1) == pytest.approx(1)


def test_the_svm_does_about_as_well_when_it_tunes_on_a_sample(monkeypatch):
    X, y = make_table(0, 900, 6, 3, "continuous")
    X += np.eye(6)[y]
    whole = make_method("svm").fit(X[:500], y[:500]).predict(X[500:])
    monkeypatch.setattr(baselines, "_MOST_TUNING_ROWS", 200)
    sampled = make_method("svm").fit(X[:500], y[:500]).predict(X[500:])
    assert np.mean(whole == y[500:]) > 0.75
    assert np.mean(sampled == y[500:]) == pytest.approx(np.mean(whole == y[500:]), abs=0.05)
