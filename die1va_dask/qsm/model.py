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
    """A quantitative structure model: one row per cylinder, in metres, with z up.

    `parent` and `extension` are rows from 0, or -1 for none. `order` is shifted so that the
    root's is 0. `name` tells the tree from the others in a file of several different trees.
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
        for field in ("radius", "length", "start", "axis"):
            shape = (count, 3) if field in ("start", "axis") else (count,)
            self._set(field, _numbers(field, getattr(self, field), shape))
        for field in ("parent", "branch", "extension", "order", "added"):
            if field == "parent" or getattr(self, field) is not None:
                values = _numbers(field, getattr(self, field), (count,))
                whole = values.astype(np.int64)
                refuse_rows(whole != values, f"has a fraction as its {field}")
                self._set(field, whole)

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
    if faulty.any():
        raise InputError(f"cylinder {np.argwhere(faulty)[0, 0] + 1} {problem}")


def _numbers(field: str, values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        numbers = np.ascontiguousarray(values, dtype=np.float64)
    if numbers.shape != shape:
        raise InputError(f"{field} has shape {numbers.shape}, but {shape} is needed")
    if not -LARGEST_NUMBER < numbers.min() <= numbers.max() < LARGEST_NUMBER:
        refuse_rows(~(np.abs(numbers) < LARGEST_NUMBER), f"has a missing or non-finite {field}")
    return numbers


def check_metres(qsm: QSM) -> None:
    """Refuse a model whose size or proportions no tree has when measured in metres."""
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
