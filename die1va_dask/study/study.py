"""A study: a cohort, methods, and the outer folds that they all share."""

import hashlib
import json
from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import version
from itertools import chain
from typing import Any

import numpy as np
from dask.base import tokenize

from die1va_dask.errors import InputError
from die1va_dask.estimators.base import StagedClassifier
from die1va_dask.estimators.params import child_seed, draw_seed
from die1va_dask.estimators.registry import make_method
from die1va_dask.preparation.folds import deal_folds, units_per_class
from die1va_dask.runtime.arrays import row_blocks
from die1va_dask.study.code_digest import code_digest
from die1va_dask.study.cohort import Cohort
from die1va_dask.study.columns import text_column
from die1va_dask.study.names import SIZE_ONLY, TREE_SHARE
from die1va_dask.study.settings import Design
from die1va_dask.tables.text import option

_FEWEST_TRAINING_TREES = 2  # of a species, whatever the share: inner folds need two


@dataclass(frozen=True)
class Method:
    name: str
    estimator: Any
    swept: dict[str, Any] = field(default_factory=dict)
    tree_share: float = 1.0
    keeps_models: bool = False
    """Whether the run's folder keeps the model of each fold."""

    @property
    def is_ours(self) -> bool:
        return isinstance(self.estimator, StagedClassifier)

    @cached_property
    def settings(self) -> Any:
        settings = _plain(self.estimator)
        return settings if self.tree_share == 1 else settings | {TREE_SHARE: self.tree_share}

    @cached_property
    def digest(self) -> str:
        return _digest(self.name, self.settings)

    @cached_property
    def code(self) -> str:
        return code_digest(self.estimator)

    @cached_property
    def seed(self) -> int:
        """From its `random_state`, which is left as it was."""
        return draw_seed(getattr(self.estimator, "random_state", None) or 0)


@dataclass(frozen=True)
class MethodChoice:
    """A method as users name it, before the data are known."""

    name: str
    label: str
    params: dict[str, Any] = field(default_factory=dict)
    swept: dict[str, Any] = field(default_factory=dict)

    def make(self, **more: Any) -> Method:
        """The method, with its parameters checked."""
        params = self.params | self.swept | more
        share = params.pop(TREE_SHARE, 1.0)
        if type(share) not in (int, float) or not 0 < share <= 1:
            raise InputError(f"{TREE_SHARE} = {share!r}: it must be above 0 and at most 1")
        return Method(self.label, make_method(self.name, **params), self.swept, share)

    def for_cohort(self, cohort: Cohort) -> Method:
        """The same, but the size baseline reads this cohort's size measures."""
        if self.name == SIZE_ONLY and "columns" not in self.params | self.swept:
            if cohort.sizes.columns.empty:
                raise InputError(
                    f"size-only needs the table's size columns: add {option('size', 'COL,COL')}"
                )
            return self.make(columns=cohort.sizes.columns.tolist())
        return self.make()


@dataclass(frozen=True)
class Study:
    cohort: Cohort
    methods: list[Method]
    design: Design
    class_values: np.ndarray | None = None
    """The labels as the caller gave them, for other people's estimators."""

    def check(self) -> None:
        """Refuse a design that cannot work, before anything is computed."""
        design, units = self.design, self.cohort.units
        for column in design.by:
            text_column(self.cohort.dataset, column, "by")
        if design.split != "stratified" and not self._grouped:
            raise InputError(f"split = {design.split!r} needs group, group_pattern or block")
        if design.split == "leave-one-group-out" and self.cohort.groups.min() < 0:
            raise InputError("leave-one-group-out needs a group for every tree")
        if 1 in (spread := units_per_class(self.cohort.samples.labels, units)):
            raise InputError(
                f"every {self.cohort.classes[spread.argmin()]} tree is in one group, so species "
                "and group coincide, and holding it out would take the species out of training"
            )
        if self.folds > units.max() + 1:
            what = "groups" if self._grouped else "trees"
            raise InputError(f"folds = {self.folds}, but there are only {units.max() + 1} {what}")
        for repeat in range(design.repeats if self.cohort.samples.groups.max() >= 0 else 0):
            spread = units_per_class(self.cohort.samples.labels, self.fold_of(repeat))
            if 1 in spread:
                raise InputError(
                    f"one fold would take {self.cohort.classes[spread.argmin()]} out of training: "
                    "use more folds or smaller groups"
                )

    @property
    def folds(self) -> int:
        leaves_one_out = self.design.split == "leave-one-group-out"
        return int(self.cohort.units.max()) + 1 if leaves_one_out else self.design.folds

    @property
    def fits(self) -> int:
        return len(self.methods) * self.design.repeats * (self.folds + 1)

    @property
    def shape(self) -> tuple[int, int, int]:
        rows, features = self.cohort.samples.X.shape
        return rows, features, len(self.cohort.classes)

    def fold_of(self, repeat: int) -> np.ndarray:
        if self.design.split == "leave-one-group-out":
            return self.cohort.units
        rng = np.random.default_rng(child_seed(self.design.seed, repeat))
        # Dealt tree by tree, so that a tree with many models counts once.
        first, samples = self.cohort.first_models, self.cohort.samples
        folds = deal_folds(samples.labels[first], self.cohort.units[first], self.folds, rng)
        return folds[samples.trees]

    def training_rows(self, held: np.ndarray, share: float, repeat: int, fold: int) -> np.ndarray:
        """All models of that share of each species' trees that are not `held`.

        Within a fold, a larger share holds the trees of a smaller one.
        """
        if share == 1:
            return np.flatnonzero(~held)
        first, samples = self.cohort.first_models, self.cohort.samples
        rng = np.random.default_rng(child_seed(self.design.seed, repeat, fold + 1))
        shuffled = rng.permutation(first[~held[first]])
        kept = []
        for species in range(len(self.cohort.classes)):
            own = shuffled[samples.labels[shuffled] == species]
            kept.append(own[: max(round(share * len(own)), _FEWEST_TRAINING_TREES)])
        return np.flatnonzero(np.isin(samples.trees, samples.trees[np.concatenate(kept)]))

    @cached_property
    def training_trees(self) -> np.ndarray:
        """For each method, the trees that a fit sees: a mean over the first repetition's folds."""
        fold_of, trees = self.fold_of(0), self.cohort.samples.trees
        means = {}
        for share in {method.tree_share for method in self.methods}:
            rows = (self.training_rows(fold_of == f, share, 0, f) for f in range(self.folds))
            means[share] = np.mean([len(np.unique(trees[each])) for each in rows])
        return np.array([means[method.tree_share] for method in self.methods])

    @cached_property
    def data_digest(self) -> str:
        samples = self.cohort.samples
        digest = hashlib.sha256(json.dumps([*self.cohort.classes, *samples.names]).encode())  # type: ignore[misc]
        codes = samples.labels, samples.trees, samples.groups, samples.usable
        for array in chain(row_blocks(samples.X), codes):
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()

    def fits_digest(self, method: Method) -> str:
        """Changes with anything that could change one of the method's fits."""
        return _digest(self.identity, method.digest, method.code, method.keeps_models)

    @cached_property
    def identity(self) -> dict[str, Any]:
        """What must be the same for earlier results to count."""
        design = {"folds": self.folds, "split": self.design.split, "seed": self.design.seed}
        return {"die1va version": version("die1va-dask"), "data": self.data_digest, **design}

    @property
    def _grouped(self) -> bool:
        return bool(self.cohort.groups.max() >= 0)


def _digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


def _plain(value: Any) -> Any:
    """Settings as JSON. What has no plain form is stood for by a digest."""
    if hasattr(value, "get_params") and not isinstance(value, type):
        return {"class": type(value).__name__, **_plain(value.get_params(deep=False))}
    if isinstance(value, dict):
        return {str(key): _plain(value[key]) for key in sorted(value, key=str)}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not np.isfinite(value):
        return str(value)
    return value if value is None or isinstance(value, str | int | float) else tokenize(value)
