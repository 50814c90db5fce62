"""`CompactClassifier`: as accurate as it can be on a few features."""

from typing import Any, NamedTuple, Self

import numpy as np

from die1va_dask.estimators.base import Fit, Preparation, StagedClassifier
from die1va_dask.estimators.choices import Rows
from die1va_dask.estimators.compact.blend import PARTS, best_blend
from die1va_dask.estimators.compact.points import fit_points, measured
from die1va_dask.estimators.compact.rule import MOST_CENTRES, Fits, fit_parts
from die1va_dask.estimators.compact.search import Candidates, ForwardSearch, Path, tree_weights
from die1va_dask.estimators.params import ClassWeights, Count, Seed
from die1va_dask.estimators.searching import Job
from die1va_dask.estimators.stages import Lazy, Stages
from die1va_dask.models.ensemble import Ensemble, Majority, Voter
from die1va_dask.preparation.folds import deal_folds
from die1va_dask.preparation.training import ALL_SPECIES, Samples, Training

_INNER_FOLDS = 5
_EMPHASIS_POWER = 0.7  # of a species' trees: below 1, so that the search serves rare species too


class Paths(NamedTuple):
    whole: Path
    """From all training rows."""
    inner: list[tuple[np.ndarray, Path]]
    """For each inner fold, a mask of its rows and the path that was found without them."""
    terms: int
    """How many each step chose among."""

    @property
    def candidates(self) -> int:
        paths = [self.whole, *(path for _, path in self.inner)]
        return self.terms * sum(len(path.features) for path in paths)

    def first(self, count: int) -> "Paths":
        inner = [(held, path.first(count)) for held, path in self.inner]
        return Paths(self.whole.first(count), inner, self.terms)


class CompactClassifier(StagedClassifier):
    """Tell all the species apart by a few features.

    It adds one feature at a time, the one that best parts the species that are still confused,
    and fits a calibrated model to them. Use it where each feature must be explained, or measured
    by hand. It takes raw features, gaps included.

    Parameters
    ----------
    n_features : int, default=10
        The most features that it reads, for all species together. With the same data, a smaller
        number gives the first of the same features.
    class_weight : "balanced", dict or None, default=None
        None suits a forest like the training trees. "balanced" counts all species equally, so rare
        ones are named more often. A dict such as ``{"oak": 2}`` multiplies those species'
        probabilities.
    random_state : int, RandomState or None, default=0
        The seed of the inner folds and all other draws. None takes a new one at each fit.

    Attributes
    ----------
    classes_ : ndarray
        The species, sorted. The columns of `predict_proba` follow this order.
    used_features_ : list
        The features that it reads, in the order in which they were chosen: by name if the columns
        had names, and by position if not.
    feature_importances_ : ndarray of shape (n_features_in_,)
        Each column's share of what tells the training trees' species apart.
    dropped_features_ : dict
        How many features preparation left out, by reason.
    n_features_in_ : int
        The number of columns given to `fit`.
    feature_names_in_ : ndarray of str
        Their names, if they had any.

    See Also
    --------
    DIE1VAClassifier : The default method, which reads many more features.

    Examples
    --------
    Of ten made-up measures, only ``bark`` tells the species.

    >>> import numpy as np
    >>> import pandas as pd
    >>> from die1va_dask import CompactClassifier
    >>> species = np.repeat(["beech", "oak"], 40)
    >>> X = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 10))).add_prefix("noise")
    >>> X["bark"] = X.pop("noise0") + 6 * (species == "oak")
    >>> model = CompactClassifier(n_features=1).fit(X, species)
    >>> model.used_features_
    ['bark']
    >>> new = pd.DataFrame({"bark": [0.0, 6.0]})
    >>> model.predict(new).tolist()
    ['beech', 'oak']
    >>> model.plausible(new)
    [['beech'], ['oak']]

    A tree that is far from both species is untypical.

    >>> (model.typicality(pd.DataFrame({"bark": [6.0, 60.0]})) < 0.05).tolist()
    [False, True]
    """

    nested_parameter = "n_features"

    def __init__(
        self, n_features: Count = 10, *, class_weight: ClassWeights = None, random_state: Seed = 0
    ) -> None:
        self.n_features = n_features
        self.class_weight = class_weight
        self.random_state = random_state

    def preparation(self) -> Preparation:
        return Preparation(normal=True)

    def refits_for_apparent(self) -> bool:
        return False

    def rough_seconds(self, rows: int, features: int, classes: int) -> float:
        steps = (_INNER_FOLDS + 1) * min(self.n_features, features)
        return 1e-4 * rows + steps * (6e-4 + features * (1e-9 * rows + 1e-8 * classes**2))

    def rough_bytes(self, rows: int, features: int) -> float:
        return 24.0 * rows * features + 24.0 * rows * min(rows, MOST_CENTRES)

    def select(self, training: Lazy, job: Job, stages: Stages) -> Lazy:
        return stages.add("search", self._search, training, job.seed)

    def _search(self, training: Training, seed: int, calibrates: bool = True) -> Paths:
        """Search on all rows, and again without each inner fold to have honest scores of it."""
        candidates, labels = Candidates.of(training), training.labels
        power = 0 if self.class_weight == "balanced" else _EMPHASIS_POWER
        emphasis = np.bincount(labels, tree_weights(training)) ** power

        def search(seen: np.ndarray) -> Path:
            return ForwardSearch(candidates, training, seen, emphasis, seed).run(self.n_features)

        whole = search(np.ones(len(labels), bool))
        splits = _inner_splits(training, seed) if calibrates else []
        inner = [(held, search(~held)) for held in splits]
        return Paths(whole, inner, len(candidates.terms))

    def choose_columns(self, training: Training, seed: int) -> np.ndarray:
        """The raw columns that a fit would read."""
        features, _ = self._search(training, seed, calibrates=False).whole.layout()
        return training.columns[features]

    def fit_samples(
        self, samples: Samples, classes: np.ndarray, origin: dict[str, Any], tree_ids: Any
    ) -> Self:
        super().fit_samples(samples, classes, origin, tree_ids)
        rows, columns = np.arange(len(samples.labels)), self.ensemble_.scaling.columns
        self.points_ = fit_points(samples, rows, columns, self.class_weight == "balanced")
        return self

    def measure_points(self, samples: Samples) -> None:
        """Give the table of points its held-out accuracy, which about doubles a fit's time."""
        self.points_ = measured(self, samples)

    def finish(self, training: Training, selection: Any, job: Job) -> Fit:
        return super().finish(training, selection.first(self.n_features), job)

    def build(self, training: Training, selection: Any, seed: int, rows: Rows) -> Ensemble:
        labels, truth = training.labels, np.eye(training.classes)[training.labels]
        weights = tree_weights(training)
        if self.class_weight == "balanced":
            weights *= weights.sum() / (training.classes * np.bincount(labels, weights)[labels])

        def fit(path: Path, seen: np.ndarray) -> tuple[Fits, np.ndarray]:
            """The fits to the `seen` rows, and their opinions of the others."""
            features, folded = path.layout()
            values, rng = training.matrix.take(features), np.random.default_rng(seed)
            fits = fit_parts(values[seen], folded, truth[seen], weights[seen], rng)
            return fits, fits.opinions(values[~seen])

        fits, _ = fit(selection.whole, np.ones(len(labels), bool))
        opinions, tested = np.zeros((*truth.shape, PARTS)), np.zeros(len(labels), bool)
        for held, path in selection.inner:
            opinions[held] = fit(path, ~held)[1]
            tested |= held & np.isin(labels, labels[~held])
        rule = fits.blended(best_blend(opinions, truth, weights * tested))
        features, _ = selection.whole.layout()
        voter = Voter(ALL_SPECIES, np.arange(len(features)), rule, searched=True)
        return Ensemble(training.classes, training.scaling(features), (voter,), Majority(0.0))


def _inner_splits(training: Training, seed: int) -> list[np.ndarray]:
    """Masks of held-out rows, which keep trees and groups whole."""
    folds = deal_folds(training.labels, training.units, _INNER_FOLDS, np.random.default_rng(seed))
    return [folds == fold for fold in np.unique(folds) if (folds != fold).any()]
