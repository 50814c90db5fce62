"""Telling true positions from those of models that were each moved to the origin."""

import numpy as np

CENTRED_METRES = 2.0
"""Models that were each moved to the origin stand within this distance of it."""


def spread_of(places: np.ndarray) -> float:
    """The median distance from the middle, which a few stray positions do not change."""
    return float(np.median(np.hypot(*(places - np.median(places, axis=0)).T)))


def are_spread_out(places: np.ndarray) -> bool:
    """Whether any positions are known, and those are not all at about one point."""
    known = places[np.isfinite(places).all(axis=1)]
    return len(known) > 0 and spread_of(known) >= CENTRED_METRES
