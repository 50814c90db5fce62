"""Simulated tables in which a few columns, among many of noise, hold a signal of a known shape."""

from collections.abc import Callable

import numpy as np

Table = tuple[np.ndarray, np.ndarray]


def _noise(rng: np.random.Generator, rows: int, features: int) -> Table:
    return rng.normal(size=(rows, features)), rng.permutation(np.arange(rows) % 2)


def band(rng: np.random.Generator, rows: int = 300, features: int = 500) -> Table:
    """One species holds the middle half of one trait's range."""
    X = rng.normal(size=(rows, features))
    return X, (abs(X[:, 0]) < 0.67).astype(int)


def ring(rng: np.random.Generator, rows: int = 300, features: int = 500) -> Table:
    """In two traits, one species lies in a ring around the other."""
    X, y = _noise(rng, rows, features)
    angle, radius = rng.uniform(0, 2 * np.pi, rows), 0.6 + 1.2 * y + 0.25 * rng.normal(size=rows)
    X[:, 0], X[:, 1] = radius * np.cos(angle), radius * np.sin(angle)
    return X, y


def wider_spread(rng: np.random.Generator, rows: int = 300, features: int = 500) -> Table:
    """Five traits have the same mean in both species, and 2.5 times the spread in one."""
    X, y = _noise(rng, rows, features)
    X[y == 1, :5] *= 2.5
    return X, y


def rare_species(rng: np.random.Generator, rows: int = 205, features: int = 50) -> Table:
    """Two common species that overlap, and five trees 8 standard deviations out in one trait."""
    X, y = _noise(rng, rows, features)
    X[:, 1:4] += y[:, None]
    y[:5] = 2
    X[:5, 0] += 8
    return X, y


def strong_trait(rng: np.random.Generator, rows: int = 16, features: int = 500) -> Table:
    """Few trees, and one trait in which the species are 8 standard deviations apart."""
    X, y = _noise(rng, rows, features)
    X[:, 0] += 8 * y
    return X, y


def only_together(rng: np.random.Generator, rows: int = 300, features: int = 500) -> Table:
    """The species is whether two traits have the same sign, so neither tells anything alone."""
    X = rng.normal(size=(rows, features))
    return X, (X[:, 0] * X[:, 1] > 0).astype(int)


def noise(rng: np.random.Generator, rows: int = 200, features: int = 500) -> Table:
    return _noise(rng, rows, features)


CASES: dict[str, Callable[..., Table]] = {
    "a band": band,
    "a ring": ring,
    "a wider spread": wider_spread,
    "a rare species": rare_species,
    "one strong trait among 16 trees": strong_trait,
    "two traits that tell only together": only_together,
    "noise": noise,
}
