"""Work out where cylinders start from their parents, axes, lengths and heights."""

from dataclasses import dataclass

import numpy as np

from die1va_dask.qsm.model import QSM
from die1va_dask.qsm.topology import root_of, sum_to_root

NOTICEABLE = 0.002  # Metres; less is taken for no distance at all.
ON_THE_MAP = 10_000  # Metres; no scanner sees this far from its own origin.
LEVEL = 0.05  # The heights along a cylinder that rises by less of its length show nothing.
PLUMB = 0.02  # Nor does a joint's height, if the cylinder leans by less.
FITTED_SHARE = 0.05  # Of the joints; if more are open, the cylinders were fitted one by one.
# Typical errors of a step, in metres. Only their ratios matter.
JOINT_ERROR, FORK_ERROR, DETACHED_ERROR = 0.01, 0.03, 3.0
MAX_ROUNDS = 40  # Of fitting; most trees settle sooner.


@dataclass(frozen=True)
class Steps:
    """How each cylinder's start is reached from the start of another, its anchor."""

    anchor: np.ndarray  # The parent; for detached wood, the stem at its height; -1 for the root
    offset: np.ndarray
    error: np.ndarray
    doubt: np.ndarray  # How far this step may be off sideways, going by the heights


def estimate_steps(qsm: QSM, follows: np.ndarray) -> Steps:
    """`follows` marks the cylinders that continue their parent's branch."""
    parent, height = qsm.parent, qsm.start[:, 2]
    run = (qsm.length[:, None] * qsm.axis)[parent]
    lift = np.where(follows, height - height[parent] - run[:, 2], 0)  # Above the parent's end
    last_digit = _last_digit(height)
    fitted = np.mean(np.abs(lift[follows]) > NOTICEABLE + last_digit) > FITTED_SHARE
    # TreeQSM's joints are off at right angles to the axis, so a lift shows a shift sideways.
    upward = qsm.axis[:, 2]
    lean = np.sqrt(1 - upward**2 + max(PLUMB, last_digit / (4 * JOINT_ERROR)) ** 2)
    shift = fitted * lift / lean
    joints = run - (shift * upward / lean)[:, None] * qsm.axis
    offset = np.where(follows[:, None], joints, _fork_offsets(qsm, on_bark=bool(fitted)))
    error = np.where(follows, JOINT_ERROR, FORK_ERROR)

    anchor = parent.copy()
    detached = np.flatnonzero(parent < 0)[1:]
    stem = np.flatnonzero(root_of(np.where(follows, parent, -1)) == qsm.root)
    stem = stem[np.argsort(height[stem])]
    anchor[detached] = stem[np.searchsorted(height[stem], height[detached]).clip(max=len(stem) - 1)]
    offset[parent < 0], error[detached] = 0, DETACHED_ERROR
    # The shifts that heights do not show are as large as those that they do.
    return Steps(anchor, offset, error, doubt=np.abs(shift))


def _last_digit(height: np.ndarray) -> float:
    """The step of the heights, if they are whole centimetres or millimetres; otherwise 0."""
    for step in (0.01, 0.001):
        counted = (height - height[0]) / step
        if np.allclose(counted, counted.round(), rtol=0, atol=1e-3):
            return step
    return 0


def _fork_offsets(qsm: QSM, on_bark: bool) -> np.ndarray:
    """A side branch's height shows how far along its parent it starts, unless that is level."""
    along, reach = qsm.axis[qsm.parent], qsm.length[qsm.parent]
    outwards = qsm.axis - np.einsum("ij,ij->i", qsm.axis, along)[:, None] * along
    outwards /= np.maximum(np.linalg.norm(outwards, axis=1), 1e-9)[:, None]
    to_bark = on_bark * qsm.radius[qsm.parent, None] * outwards
    rise = qsm.start[:, 2] - qsm.start[qsm.parent, 2] - to_bark[:, 2]
    level = np.abs(along[:, 2]) < (LEVEL if on_bark else LEVEL / 25)  # Exact joints show more.
    distance = rise / np.where(level, 1, along[:, 2])
    # Where every height fits a start at the parent's end, those on level parents start there too.
    at_ends = (np.abs(rise - reach * along[:, 2]) < NOTICEABLE)[qsm.parent >= 0].all()
    distance = reach if at_ends else np.where(level, reach / 2, np.clip(distance, 0, reach))
    return distance[:, None] * along + to_bark


def cell_size(rounded: np.ndarray) -> float:
    """The step of a rounded coordinate; infinite if the whole tree is in one cell."""
    marks = np.unique(rounded)
    # Digits and bits are counted from the first, so the step grows at each power of ten or two.
    size = np.maximum(np.abs(marks), ON_THE_MAP)
    digits, bits = np.floor(np.log10(size)), np.floor(np.log2(size))
    coarsest = (digits == digits.max()) & (bits == bits.max())
    gaps = np.diff(marks)[coarsest[1:] & coarsest[:-1]]
    return float((gaps if len(gaps) else np.diff(marks)).min(initial=np.inf))


def fit_to_cells(rounded: np.ndarray, steps: Steps, axis: int) -> np.ndarray:
    """One coordinate: the steps added up, and bent as little as keeps each start in its cell."""
    from scipy.sparse import csr_array, diags_array, eye_array
    from scipy.sparse.linalg import spsolve

    anchor = steps.anchor
    summed = sum_to_root(anchor, steps.offset[:, axis])
    half_cell = cell_size(rounded) / 2
    if half_cell == np.inf:
        return rounded + summed
    low, high = rounded - half_cell - summed, rounded + half_cell - summed
    shift = (low.max() + high.min()) / 2
    low, high = low - shift, high - shift

    # Least squares: a stiff spring pulls each start that is outside its cell to the cell's edge.
    count, rows = len(anchor), np.flatnonzero(anchor >= 0)
    to_anchor = csr_array((np.ones(len(rows)), (rows, anchor[rows])), shape=(count, count))
    bending = diags_array((anchor >= 0) / steps.error) @ (eye_array(count) - to_anchor)
    stiffness = bending.T @ bending
    moves, outside = np.zeros(count), np.zeros(count, bool)
    for _ in range(MAX_ROUNDS):
        edge = np.clip(moves, low, high)
        if np.array_equal(outside, edge != moves):
            break
        outside = edge != moves
        pull = outside / NOTICEABLE**2 + 1e-4  # A little everywhere keeps the system solvable.
        moves = spsolve((stiffness + diags_array(pull)).tocsc(), pull * edge * outside)
    return summed + shift + np.clip(moves, low, high)
