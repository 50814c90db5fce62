"""The lengths at which a tree is modelled. They depend on its height, not on the scan's density."""

from typing import NamedTuple


class Scale(NamedTuple):
    """In metres."""

    fine: float
    """The voxels on which radii are fitted. They keep one side's dense scan from outvoting."""
    voxel: float
    """The voxels through which branches are traced."""
    step: float
    """The length of a cylinder, and the thickness of a slice of the stem."""
    noise: float
    """How far a point may lie from the surface of thin wood."""


# Powers of two, so that fine voxels fill the larger ones and the slices exactly.
_TREE = Scale(fine=1 / 64, voxel=3 / 64, step=1 / 4, noise=0.012)
_SAPLING, _SEEDLING = 6.0, 2.0  # Heights below which all lengths are halved, and halved again


def scale_for(height: float) -> Scale:
    factor = 1.0 if height > _SAPLING else 0.5 if height > _SEEDLING else 0.25
    return Scale(*(factor * length for length in _TREE))
