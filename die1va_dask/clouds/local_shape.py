"""How the points around each part of a cloud are arranged, from its pairs and triples of points.

The nearest neighbours of a point draw closer as a scan gets denser, and so does all that is
measured on them. The pairs that lie a given distance apart only get more numerous.
"""

from typing import NamedTuple

import numpy as np

from die1va_dask.clouds.thinning import STEP_Y, STEP_Z, thin
from die1va_dask.compiled import inlined, kernel

_REACH = 2  # Voxels. A voxel's neighbours lie from half this far away up to this far.
_ROWS = (2 * _REACH + 1) ** 2  # The rows of voxels along x that can hold them
_CUBE = (2 * _REACH + 1) ** 3

# What `shape_sums` averages. Each direction leads from a lump to a neighbour, and has a part
# outward from the tree's axis, a part around it, and a part upward.
STEEPNESS, UPRIGHTNESS, SPOKES, RISE, OVERHEAD, OUTSIDE = range(6)  # Of one direction
SPREAD, SHEET_LEVEL, SHEET_FIN, SHEET_RISE = range(6, 10)  # Of two, and the plane through them
BULK = 10  # Of three
MASS = 11  # The neighbours' mass
_MEASURES = 12
_STRAIGHT = 1e-9  # Less spread than this is rounding: the neighbours lie on a line, in no plane.


class Lumps(NamedTuple):
    """Weighted points, merged in each voxel, and sorted as `thin` sorts them."""

    size: float
    keys: np.ndarray
    centres: np.ndarray
    masses: np.ndarray
    owners: np.ndarray
    """The lump of each point that was merged."""


def lump(points: np.ndarray, masses: np.ndarray, size: float) -> Lumps:
    voxels = thin(points, size)
    centres, totals = _weighted_centres(points, masses, voxels.owners, len(voxels.keys))
    return Lumps(size, voxels.keys, centres, totals, voxels.owners)


@kernel
def _weighted_centres(
    points: np.ndarray, masses: np.ndarray, owners: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    centres, totals = np.zeros((count, 3)), np.zeros(count)
    for row in range(len(points)):
        totals[owners[row]] += masses[row]
        for axis in range(3):
            centres[owners[row], axis] += masses[row] * points[row, axis]
    for owner in range(count):
        for axis in range(3):
            centres[owner, axis] /= totals[owner]
    return centres, totals


@inlined
def _gather(keys: np.ndarray, centre: int, cursors: np.ndarray, found: np.ndarray) -> int:
    """List the voxels in the cube about one. Centres come in order, so cursors only advance."""
    count, row = 0, 0
    for up in range(-_REACH, _REACH + 1):
        for across in range(-_REACH, _REACH + 1):
            middle = keys[centre] + up * STEP_Z + across * STEP_Y
            place = cursors[row]
            while place < len(keys) and keys[place] < middle - _REACH:
                place += 1
            cursors[row] = place
            row += 1
            while place < len(keys) and keys[place] <= middle + _REACH:
                found[count] = place
                count += 1
                place += 1
    return count


@kernel
def crowding(lumps: Lumps) -> np.ndarray:
    """The mass about each lump, its own included, fading to nothing two voxels away."""
    totals = np.zeros(len(lumps.keys))
    cursors, found = np.zeros(_ROWS, np.int64), np.empty(_CUBE, np.int64)
    for centre in range(len(totals)):
        for other in found[: _gather(lumps.keys, centre, cursors, found)]:
            square = 0.0
            for axis in range(3):
                square += (lumps.centres[other, axis] - lumps.centres[centre, axis]) ** 2
            totals[centre] += lumps.masses[other] * max(1 - square / (_REACH * lumps.size) ** 2, 0)
    return totals


@kernel
def shape_sums(lumps: Lumps, outward: np.ndarray, parts: np.ndarray, n_parts: int) -> np.ndarray:
    """Parts of the tree × measures × (weighted sum, weight). `outward` has level unit vectors.

    Dividing by the root of the mass about a lump keeps the densest clumps from deciding all.
    Dividing by the mass itself would count a chance neighbour in a sparse scan as a whole clump.
    """
    sums = np.zeros((n_parts, _MEASURES, 2))
    cursors, found = np.zeros(_ROWS, np.int64), np.empty(_CUBE, np.int64)
    shell = np.empty((_CUBE, 4))
    for centre in range(len(lumps.keys)):
        in_cube = _gather(lumps.keys, centre, cursors, found)
        count, mass_about = _fill_shell(lumps, centre, found[:in_cube], outward[centre], shell)
        _add_shell(
            shell[:count], lumps.masses[centre], 1 / np.sqrt(mass_about), sums[parts[centre]]
        )
    return sums


@inlined
def _fill_shell(
    lumps: Lumps, centre: int, others: np.ndarray, outward: np.ndarray, shell: np.ndarray
) -> tuple[int, float]:
    """Write each neighbour's direction and mass. Returns their number, and all mass in reach."""
    count, mass_about = 0, 0.0
    for other in others:
        x = lumps.centres[other, 0] - lumps.centres[centre, 0]
        y = lumps.centres[other, 1] - lumps.centres[centre, 1]
        z = lumps.centres[other, 2] - lumps.centres[centre, 2]
        distance = np.sqrt(x * x + y * y + z * z)
        in_reach = distance < _REACH * lumps.size
        mass_about += lumps.masses[other] * in_reach
        # Every row is written, and only a neighbour's is kept, which spares a branch.
        scale = 1 / distance
        shell[count, 0] = (x * outward[0] + y * outward[1]) * scale
        shell[count, 1] = (y * outward[0] - x * outward[1]) * scale
        shell[count, 2] = z * scale
        shell[count, 3] = lumps.masses[other]
        count += in_reach & (distance >= lumps.size)
    return count, mass_about


@inlined
def _add_shell(shell: np.ndarray, own_mass: float, damping: float, sums: np.ndarray) -> None:
    """One pass gives the sums over all twos and threes of different neighbours too: by the
    Cauchy-Binet formula, they are the cofactors and the determinant of the second moments."""
    ones = twos = threes = 0.0  # The products of so many different neighbours' masses
    outward = upward = upright = 0.0
    oo = aa = uu = oa = ou = au = 0.0  # Second moments: outward, around and upward
    for row in range(len(shell)):
        out, around, up, mass = shell[row, 0], shell[row, 1], shell[row, 2], shell[row, 3] * damping
        threes, twos, ones = threes + twos * mass, twos + ones * mass, ones + mass
        outward, upward = outward + mass * out, upward + mass * up
        upright += mass * (up * up) ** 2
        oo, aa, uu = oo + mass * out * out, aa + mass * around * around, uu + mass * up * up
        oa, ou, au = oa + mass * out * around, ou + mass * out * up, au + mass * around * up

    _add(sums, MASS, own_mass, ones / damping, 1.0)
    _add(sums, STEEPNESS, own_mass, uu, ones)
    _add(sums, UPRIGHTNESS, own_mass, upright, ones)
    _add(sums, SPOKES, own_mass, oo, ones)
    _add(sums, RISE, own_mass, ou, ones)
    _add(sums, OVERHEAD, own_mass, upward, ones)
    _add(sums, OUTSIDE, own_mass, outward, ones)

    # The moments of the planes' normals
    normal_oo, normal_aa, normal_uu = aa * uu - au * au, oo * uu - ou * ou, oo * aa - oa * oa
    normal_ou = oa * au - ou * aa
    spread = normal_oo + normal_aa + normal_uu
    if len(shell) >= 2:
        _add(sums, SPREAD, own_mass, spread, twos)
    if spread > _STRAIGHT * ones * ones:
        _add(sums, SHEET_LEVEL, own_mass, normal_uu, spread)
        _add(sums, SHEET_FIN, own_mass, normal_aa, spread)
        _add(sums, SHEET_RISE, own_mass, -normal_ou, spread)
    if len(shell) >= 3:
        determinant = oo * normal_oo - oa * (oa * uu - au * ou) + ou * normal_ou
        _add(sums, BULK, own_mass, determinant, threes)


@inlined
def _add(sums: np.ndarray, measure: int, own_mass: float, value: float, weight: float) -> None:
    sums[measure, 0] += own_mass * value
    sums[measure, 1] += own_mass * weight
