"""Reasons why a set of points cannot be measured as a tree."""

import numpy as np

from die1va_dask.errors import InputError

_LEAST_POINTS = 30
# An airborne scan may show a whole tree in under a hundred points, but they span metres.
_FEW_POINTS, _LEAST_SPARSE_HEIGHT = 100, 3.0
_LEAST_HEIGHT = 0.5  # Metres. Anything lower is litter or ground.
_TALLEST = 130.0  # Metres. The tallest living tree has 116.
_WIDEST_IN_DEGREES = 0.02  # About 2 km, yet in metres thinner than a stem
_ON_A_MAP = 10_000.0  # Metres from the origin, where too few digits begin to matter
_COARSEST_STEP = 0.12  # Metres. Clouds are thinned on grids of up to a decimetre.
_BULK = (0.02, 0.98)  # Quantiles that stray points do not reach


def why_fragment(points: np.ndarray) -> str | None:
    if len(points) < _LEAST_POINTS:
        return f"it has only {len(points)} point{'s' * (len(points) != 1)}"
    height = np.ptp(points[:, 2])
    if height < _LEAST_HEIGHT:
        return f"it is only {height:.2f} m tall"
    if len(points) < _FEW_POINTS and height < _LEAST_SPARSE_HEIGHT:
        return f"it has only {len(points)} points, over {height:.1f} m of height"
    if height > _TALLEST:
        return f"it is {height:,.0f} m tall; are its coordinates in metres?"
    return None


def check_coordinates(sample: np.ndarray) -> None:
    """Refuse degrees, and map coordinates that were saved with too few digits."""
    if len(sample) < _LEAST_POINTS:
        return
    low, high = np.quantile(sample, _BULK, axis=0)
    extent = high - low
    if extent[:2].max() < _WIDEST_IN_DEGREES and extent[2] > _LEAST_HEIGHT:
        raise InputError("its x and y seem to be degrees; project it to a map in metres first")
    for axis in np.flatnonzero(np.abs(low) > _ON_A_MAP):
        steps = np.diff(np.unique(sample[:, axis]))
        if len(steps) < len(sample) / 2 and (steps > _COARSEST_STEP).all():
            raise InputError(
                f"its {'xyz'[axis]} coordinates are rounded too coarsely to show a tree; "
                "export it again as LAS, or with more digits"
            )
