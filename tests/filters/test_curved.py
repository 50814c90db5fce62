import numpy as np
import pytest

from die1va_dask.filters.curved import banded_features, explained, paired_features


def noise(seed):
    return np.random.default_rng(seed).normal(size=(600, 240)).astype(np.float32)


def test_explained_is_the_squared_correlation():
    values, labels = noise(0)[:5], np.arange(240) % 3
    expected = np.corrcoef(labels == 2, abs(values))[0, 1:] ** 2
    assert explained(values, labels, np.abs)[2] == pytest.approx(expected, abs=1e-5)


def test_a_band_is_found_and_a_slope_is_not():
    values = noise(0)
    labels = (abs(values[7] - 0.5) < 0.3).astype(int)
    values[9] += labels
    assert banded_features(values, labels, 5)[1].tolist() == [7]


def test_pairs_are_found_within_and_between_blocks():
    values, labels = noise(0), np.arange(240) % 3
    for one, other in ((3, 500), (300, 301)):
        values[other] = values[one] * np.where(labels == 1, 1, -0.5) + 0.3 * values[other]
    assert sorted(paired_features(values, labels, 5)[1].tolist()) == [[3, 500], [300, 301]]


def test_noise_seldom_passes():
    labels = np.arange(240) % 2
    found = [
        len(search(noise(seed), labels, 5)[0])
        for seed in range(10)
        for search in (banded_features, paired_features)
    ]
    assert sum(found) <= 2
