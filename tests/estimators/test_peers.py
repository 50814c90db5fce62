"""Agreement with packages that only the benchmarks need; skipped where they are not installed."""

import numpy as np
import pytest
from sklearn.model_selection import StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier

from die1va_dask import FilterSelector, SequentialSelector
from tests import naive


@pytest.mark.parametrize("strategy", ["forward", "floating"])
def test_paths_equal_mlxtend(strategy):
    mlxtend = pytest.importorskip("mlxtend.feature_selection")
    X, y = naive.make_table(5, 199, 9, 2, "continuous")
    cv, floating = StratifiedKFold(3), strategy == "floating"
    peer = mlxtend.SequentialFeatureSelector(KNeighborsClassifier(1), 7, floating=floating, cv=cv)
    history = SequentialSelector("knn", 7, strategy, cv).fit(X, y).history_
    assert ("remove" in history["move"].tolist()) == floating
    for size, best in peer.fit(X, y).subsets_.items():
        same_size = history[history["features"].map(len) == size]
        ours = same_size.loc[same_size["loss"].idxmin()]
        assert sorted(ours["features"]) == list(best["feature_idx"])
        assert ours["loss"] == pytest.approx(1 - best["avg_score"])


def test_relieff_equals_skrebate_on_two_classes():
    skrebate = pytest.importorskip("skrebate")
    X, y = naive.make_table(0, 80, 6, 2, "continuous")
    expected = skrebate.ReliefF(n_neighbors=10).fit(X, y).feature_importances_
    assert FilterSelector("relieff").fit(X, y).scores_ == pytest.approx(
        np.asarray(expected), abs=1e-5
    )
