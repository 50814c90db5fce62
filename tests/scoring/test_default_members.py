"""The default's kernels against plain versions."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.linear_model import Ridge

from die1va_dask.scoring.bumps import Smoothness, Targets, fit_bumps, fit_plane
from die1va_dask.scoring.nearby import NearbyRows, squared_reach


def scores(seed, features, rows):
    """On the grid of the landmarks, so that a landmark is exactly its row."""
    values = np.random.default_rng(seed).normal(size=(features, rows))
    return values.round(1).astype(np.float32)


@pytest.mark.parametrize(("features", "rows", "outputs"), [(2, 9, 2), (5, 33, 3), (21, 70, 6)])
def test_bumps_around_every_row_are_kernel_ridge_regression(features, rows, outputs):
    values, new = scores(0, features, rows), scores(1, features, 37)
    labels, bent = np.arange(rows) % outputs, np.array([1])
    targets = Targets.partly_balanced(np.eye(outputs)[labels].T, labels, 0.5)
    shares = np.linspace(1, 3, features) / (2 * features)
    smoothness = Smoothness((1.5,), bump_penalty=0.3, slope_penalty=0.6)
    rule = fit_bumps(values, targets, np.arange(rows), smoothness, bent, emphasis=shares)

    def kernel(some):
        a, b = some.T * np.sqrt(shares), values.T * np.sqrt(shares)
        straight = a @ b.T + abs(a[:, bent]) @ abs(b[:, bent]).T
        return np.exp(-1.5 * cdist(a, b, "sqeuclidean")) / 0.3 + straight / 0.6 + 1e4

    duals = np.linalg.solve(kernel(values) + np.diag(1 / targets.weights), targets.values.T)
    assert rule.judge(new.T)[1] == pytest.approx(kernel(new) @ duals, abs=0.01)


def test_a_finer_boundary_gets_narrower_bumps():
    values, widths = scores(0, 1, 300), Smoothness((0.8, 3.0, 12.0))

    def width_for(own):
        targets = Targets(own * 1.0, np.ones(300))
        return fit_bumps(values, targets, np.arange(60), widths).gammas.sum()

    assert width_for(np.sin(6 * values) > 0) > width_for(scores(1, 1, 300) < values)


@pytest.mark.parametrize(("features", "rows"), [(4, 50), (50, 12)])
def test_a_plane_is_ridge_regression(features, rows):
    values, new = scores(0, features, rows), scores(1, features, 5)
    targets = np.eye(3, dtype=np.float32)[np.arange(rows) % 3]
    expected = Ridge(0.2 * features).fit(values.T, targets).predict(new.T)
    assert fit_plane(values, targets.T, 0.2).judge(new.T)[1] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("base", [(), (2,), (4, 0)])
def test_nearby_rows_judge_each_row_without_it(base):
    values, own, tested = scores(0, 5, 41), np.arange(41) % 3 == 0, np.arange(3, 41, 2)
    errors = NearbyRows(values, own, tested).additions(base, np.array([1, 3]))
    for feature, error in zip([1, 3], errors, strict=True):
        rows = values[[*base, feature]].T
        weights = (1 + cdist(rows, rows, "sqeuclidean") / squared_reach(41, len(base) + 1)) ** -4
        np.fill_diagonal(weights, 0)
        misses = weights @ own / weights.sum(axis=1) - own
        assert error == pytest.approx(np.mean(misses[tested] ** 2), rel=1e-4)
