"""The inputs that benchmarks share. All are simulated."""

import numpy as np


def wide_table(
    rows: int = 754, features: int = 6400, species: int = 5, seed: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Features that mix 40 hidden traits with noise, for species of unequal size that overlap."""
    rng = np.random.default_rng(seed)
    shares = 1 / np.arange(1, species + 1)
    y = np.r_[np.arange(3 * species) % species, rng.choice(species, rows, p=shares / shares.sum())]
    y = rng.permutation(y[:rows])
    traits = rng.normal(size=(rows, 40)) + 0.45 * rng.normal(size=(species, 40))[y]
    loadings = rng.normal(size=(40, features)) * (rng.random((40, features)) < 0.08)
    X = rng.standard_normal((rows, features))
    for start in range(0, rows, 256):
        X[start : start + 256] += traits[start : start + 256] @ loadings / 1.5
    return X, y
