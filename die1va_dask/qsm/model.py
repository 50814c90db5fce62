"""A tree as a table of cylinders, checked once when it is made."""

from dataclasses import dataclass

import numpy as np

from die1va_dask.errors import InputError
from die1va_dask.qsm.topology import check_acyclic

MAX_CYLINDERS = 1_000_000
LARGEST_NUMBER = 1e12  # Far beyond any map coordinate, and far from overflowing a volume.


class NotAModel(InputError):
    """A file that is plainly something other than a cylinder model."""


@dataclass(frozen=True, eq=False)
class QSM:
    """A quantitative structure model: a tree's wood as connected cylinders.

    Each array has one row per cylinder, in metres, with z up. `read_qsms` and `reconstruct` make
    them from files and scans. The arguments are checked, and become attributes of the same names.

    Parameters
    ----------
    radius : array-like of shape (n,)
        Each cylinder's radius.
    length : array-like of shape (n,)
        Its length.
    start : array-like of shape (n, 3)
        The centre of its bottom face.
    axis : array-like of shape (n, 3)
        The direction in which it grows. It is scaled to length 1.
    parent : array-like of shape (n,)
        The row, from 0, of the cylinder that bears it, or -1 for none.
    branch : array-like of shape (n,), default=None
        A number that the cylinders of one branch share. Without it a branch follows `extension`,
        or else the child that carries the most wood.
    extension : array-like of shape (n,), default=None
        The row, from 0, of the child that continues its branch, or -1 for none.
    order : array-like of shape (n,), default=None
        The branching order, which is shifted so that the root's is 0. Without it, the features
        count it from the branches.
    added : array-like of shape (n,), default=None
        True where a cylinder only bridges the gap between a branch and its parent.
    format : str, default="arrays"
        Where the model came from, such as "treeqsm".
    name : str or None, default=None
        What tells the tree from the others in a file of several different trees.

    Attributes
    ----------
    root : int
        The first row without a parent.
    position : ndarray of shape (3,)
        Where the tree stands: x, y and z of the root's start.
    resolution : float
        The median cylinder length.
    height : float
        From the lowest start to the top of the cylinder that starts highest, as in TreeQSM.

    Raises
    ------
    InputError
        If the shapes disagree, a number is missing, a size is negative, an axis is zero, the
        parents are missing or form a cycle, or there are no cylinders or over a million.

    Examples
    --------
    A stem of two cylinders, with one level branch.

    >>> from die1va_dask import QSM
    >>> qsm = QSM(
    ...     radius=[0.15, 0.10, 0.04],
    ...     length=[2, 3, 1],
    ...     start=[[0, 0, 0], [0, 0, 2], [0.15, 0, 1.9]],
    ...     axis=[[0, 0, 1], [0, 0, 1], [1, 0, 0]],
    ...     parent=[-1, 0, 0],
    ... )
    >>> qsm.height, qsm.resolution
    (5.0, 2.0)
    """

    radius: np.ndarray
    length: np.ndarray
    start: np.ndarray
    axis: np.ndarray
    parent: np.ndarray
    branch: np.ndarray | None = None
    extension: np.ndarray | None = None
    order: np.ndarray | None = None
    added: np.ndarray | None = None
    format: str = "arrays"
    name: str | None = None

    def __post_init__(self) -> None:
        count = np.size(self.radius)
        check_count(count)
        self._convert_fields(count)
        refuse_rows(self.radius < 0, "has a negative radius")
        refuse_rows(self.length < 0, "has a negative length")
        norm = np.sqrt(np.einsum("ij,ij->i", self.axis, self.axis))
        refuse_rows(norm == 0, "has a zero axis")
        self._set("axis", self.axis / norm[:, None])
        if self.order is not None:
            refuse_rows(self.order < 0, "has a negative order")
        if self.added is not None:
            refuse_rows((self.added < 0) | (self.added > 1), "has an 'added' other than 0 or 1")
            self._set("added", self.added.astype(bool))
        for field, rows in (("a parent", self.parent), ("an extension", self.extension)):
            if rows is not None:
                problem = f"has {field} outside the {count:,} cylinders; are rows missing?"
                refuse_rows((rows < -1) | (rows >= count), problem)
        check_acyclic(self.parent)
        if self.order is not None and (stem_order := self.order[self.root]):
            # TreeQSM gives detached wood the order 0, whatever the stem's is.
            self._set("order", np.maximum(self.order - stem_order, 0))

    @np.errstate(invalid="ignore")  # A damaged file's NaN can signal as it is widened.
    def _convert_fields(self, count: int) -> None:
        for field in ("radius", "length", "start", "axis"):
            shape = (count, 3) if field in ("start", "axis") else (count,)
            self._set(field, _numbers(field, getattr(self, field), shape))
        for field in ("parent", "branch", "extension", "order", "added"):
            if field == "parent" or getattr(self, field) is not None:
                values = _numbers(field, getattr(self, field), (count,))
                whole = values.astype(np.int64)
                refuse_rows(whole != values, f"has a fraction as its {field}")
                self._set(field, whole)

    def _set(self, field: str, values: np.ndarray) -> None:
        object.__setattr__(self, field, values)

    @property
    def root(self) -> int:
        """The first row without a parent."""
        return int(self.parent.argmin())

    @property
    def position(self) -> np.ndarray:
        """Where the tree stands: x, y and z of the root's start."""
        return self.start[self.root].copy()

    @property
    def resolution(self) -> float:
        """The median cylinder length."""
        return float(np.median(self.length))

    @property
    def height(self) -> float:
        """From the lowest start to the top of the cylinder that starts highest, as in TreeQSM."""
        z = self.start[:, 2]
        top = z.argmax()
        return float(z[top] - z.min() + max(0.0, self.length[top] * self.axis[top, 2]))


def check_count(cylinders: int) -> None:
    if cylinders == 0:
        raise InputError("the model has no cylinders")
    if cylinders > MAX_CYLINDERS:
        raise InputError(f"the model has more than the limit of {MAX_CYLINDERS:,} cylinders")


def refuse_rows(faulty: np.ndarray, problem: str) -> None:
    """Name the first faulty cylinder, counting from 1."""
    if np.count_nonzero(faulty):
        raise InputError(f"cylinder {np.argwhere(faulty)[0, 0] + 1} {problem}")


def _numbers(field: str, values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    numbers = np.ascontiguousarray(values, dtype=np.float64)
    if numbers.shape != shape:
        raise InputError(f"{field} has shape {numbers.shape}, but {shape} is needed")
    refuse_rows(~(np.abs(numbers) < LARGEST_NUMBER), f"has a missing or non-finite {field}")
    return numbers


def check_metres(qsm: QSM) -> None:
    """Refuse a model whose size or proportions no tree has when measured in metres.

    `extract_features` checks every model so. A small tree in feet passes for a larger one.

    Parameters
    ----------
    qsm : QSM
        The model.

    Raises
    ------
    InputError
        If it spans under 5 cm or over 150 m, its thickness does not suit its span, its branch tips
        are over 30 cm thick, or its cylinders' lengths and spacing differ more than eightfold.

    Examples
    --------
    >>> from die1va_dask import QSM
    >>> from die1va_dask.qsm.model import check_metres
    >>> pole = {"start": [[0, 0, 0]], "axis": [[0, 0, 1]], "parent": [-1]}
    >>> check_metres(QSM(radius=[0.15], length=[12], **pole))
    >>> check_metres(QSM(radius=[15], length=[1200], **pole))
    Traceback (most recent call last):
        ...
    die1va_dask.errors.InputError: the model is not in metres: it would be 1,200 m tall or wide
    """
    span = float(max(np.ptp(qsm.start, axis=0).max(), qsm.length.max()))
    thickest = qsm.radius.max()
    children = np.flatnonzero(qsm.parent >= 0)
    parents = qsm.parent[children]
    tips = np.delete(qsm.radius, parents)
    # Neighbouring cylinders start about one length apart.
    steps = np.linalg.norm(qsm.start[children] - qsm.start[parents], axis=1)
    step, length = (np.median(steps), qsm.resolution) if len(steps) >= 10 else (0.0, 0.0)

    if not 0.05 <= span <= 150:
        sign = f"it would be {span:,.6g} m tall or wide"
    elif thickest > 10 or not span / 10_000 < thickest < (span / 2 if step else np.inf):
        sign = f"it would be {span:.3g} m tall or wide, and {2 * thickest:.3g} m thick"
    elif len(tips) >= 20 and np.median(tips) > 0.15:
        sign = f"its branches would be {2 * np.median(tips):.3g} m thick at their tips"
    elif step > 8 * length or length > 8 * step:
        sign = f"its cylinders would be {length:.3g} m long but {step:.3g} m apart"
    else:
        return
    raise InputError(f"the model is not in metres: {sign}")
