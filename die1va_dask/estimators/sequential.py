"""Wrapper selection by the classic sequential searches."""

import math
from dataclasses import replace
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
from pydantic import Field
from sklearn.model_selection import check_cv
from sklearn.utils import get_tags

from die1va_dask.errors import InputError
from die1va_dask.estimators.inputs import find_columns
from die1va_dask.estimators.members import single_member
from die1va_dask.estimators.params import ClassWeight, Count, Metric, Positive, Seed, draw_seed
from die1va_dask.estimators.searching import Job, PendingSearch, Target
from die1va_dask.estimators.selectors import StagedSelector
from die1va_dask.estimators.stages import Lazy, Stages
from die1va_dask.preparation.splits import Round, rounds_of
from die1va_dask.preparation.training import ALL_SPECIES, Training
from die1va_dask.runtime.process import keeping_warning_filters
from die1va_dask.scoring.foreign import seeded_splitter
from die1va_dask.scoring.scorer import Member
from die1va_dask.search.sequential import Sequential, Strategy

MOST_SUBSETS = 5_000_000
MOST_COSTLY_SUBSETS = 100_000

Columns = list[int | str] | tuple[int | str, ...] | np.ndarray | None


class SequentialSelector(StagedSelector):
    """Choose features step by step, by a classifier's cross-validated error.

    A set's *loss* is that error, averaged over the folds. The search stops at `n_features`, or
    when `tol` or `max_error_ratio` says so; with none of them, when the loss stops falling. Like
    scikit-learn's selectors, it takes the columns as they are: scale them and fill their gaps
    first.

    Parameters
    ----------
    classifier : str or scikit-learn classifier, default="knn"
        What judges a set. "knn" (nearest neighbours), "svm" (a linear support vector machine) and
        "lda" (a linear discriminant) are tuned for speed. Any scikit-learn classifier, or its
        class name, works too.
    n_features : int or None, default=None
        How many features to end with, counting those in `include`. None lets the loss decide.
    strategy : str, default="forward"
        The search:

        - "forward": start with none, and add the best feature at each step.
        - "backward": start with all, and remove the least useful.
        - "floating": forward, with removals whenever they beat the best set of that size.
        - "plus-minus": rounds of `plus` additions and `minus` removals.
        - "individual": take the features that are best alone.
        - "exhaustive": try every subset. It is refused beyond 5,000,000 of them, or 100,000 with
          a scikit-learn classifier.
    cv : int, splitter or list of splits, default=5
        A number of stratified folds, a scikit-learn splitter, or pairs of training and test rows.
    tol : float or None, default=None
        Stop when a step would lower the loss by less than this. Going backward, a negative `tol`
        lets each step raise the loss by that much. Not for "exhaustive".
    max_error_ratio : float or None, default=None
        Going backward, stop before the loss passes this multiple of the loss of all features.
    include : list of str or int, default=None
        Features that are always chosen, by name or position.
    exclude : list of str or int, default=None
        Features that are never chosen, by name or position.
    plus : int, default=2
        For "plus-minus", the additions in a round.
    minus : int, default=1
        For "plus-minus", the removals in a round. If it is above `plus`, the search goes backward.
    class_weight : "balanced" or None, default=None
        "balanced" counts all classes equally, however few rows they have.
    n_neighbors : int, default=1
        For "knn", how many of the nearest rows decide.
    metric : {"euclidean", "manhattan"}, default="euclidean"
        For "knn", the distance between rows.
    C : float, default=1.0
        For "svm", the penalty on errors. A larger one follows the training rows more closely.
    classifier_params : dict or None, default=None
        Parameters for a scikit-learn `classifier` that is given by its class name.
    random_state : int, RandomState or None, default=0
        The seed of the folds, and of a classifier or splitter that has none of its own.

    Attributes
    ----------
    selected_ : ndarray of int
        The positions of the chosen columns, in the order of choice where there is one.
    loss_ : float
        Their loss. It is the search's own, so it is optimistic: `evaluate` gives a fair figure.
    history_ : DataFrame
        Every move: its kind (``move``), the ``feature`` that it added or removed, and the
        ``features`` and ``loss`` that it reached.
    stop_reason_ : str
        Why the search ended.
    n_candidates_ : int
        How many sets it scored.

    Examples
    --------
    The class is the sign of ``a + b``, and the other columns are noise.

    >>> import numpy as np
    >>> import pandas as pd
    >>> from die1va_dask import SequentialSelector
    >>> X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 6)), columns=list("abcdef"))
    >>> y = X["a"] + X["b"] > 0
    >>> selector = SequentialSelector("lda", n_features=2).fit(X, y)
    >>> selector.get_feature_names_out().tolist()
    ['a', 'b']
    >>> selector.history_["move"].tolist(), selector.stop_reason_
    (['add', 'add'], 'reached the size')
    """

    def __init__(
        self,
        classifier: Any = "knn",
        n_features: Count | None = None,
        strategy: Strategy = "forward",
        cv: Any = 5,
        *,
        tol: float | None = None,
        max_error_ratio: Annotated[float, Field(ge=1)] | None = None,
        include: Columns = None,
        exclude: Columns = None,
        plus: Count = 2,
        minus: Count = 1,
        class_weight: ClassWeight = None,
        n_neighbors: Count = 1,
        metric: Metric = "euclidean",
        C: Positive = 1.0,
        classifier_params: dict[str, Any] | None = None,
        random_state: Seed = 0,
    ) -> None:
        self.classifier = classifier
        self.n_features = n_features
        self.strategy = strategy
        self.cv = cv
        self.tol = tol
        self.max_error_ratio = max_error_ratio
        self.include = include
        self.exclude = exclude
        self.plus = plus
        self.minus = minus
        self.class_weight = class_weight
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.C = C
        self.classifier_params = classifier_params
        self.random_state = random_state

    def check(self) -> None:
        super().check()
        self.member(0)
        if isinstance(self.cv, str | float) or (self._counts_folds and self.cv < 2):
            raise InputError(f"cv = {self.cv!r}: give two or more folds, a splitter or splits")
        if self.strategy == "plus-minus" and self.plus == self.minus:
            raise InputError("plus and minus must differ, or the search stands still")
        if self.strategy == "exhaustive" and self.tol is not None:
            raise InputError("tol is for searches that go step by step")
        shrinks = Sequential(self.strategy, (), plus=self.plus, minus=self.minus).shrinks
        if self.max_error_ratio is not None and not shrinks:
            raise InputError("max_error_ratio is for searches that go backward")

    def member(self, seed: int) -> Member:
        return single_member(self, seed)

    def is_costly(self) -> bool:
        return self.member(0).costly

    def rough_seconds(self, rows: int, features: int, classes: int) -> float:
        member, size = self.member(0), self.n_features or min(10, features)
        each = 3 * member.rough_seconds(rows, self.cv if self._counts_folds else 5)
        if self.strategy == "exhaustive":
            return each * min(math.comb(features, size), MOST_SUBSETS)
        steps = max(features - size, 1) / 2 if self.strategy == "backward" else size
        return steps * features * each / member.scan_gain

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Run the search.

        Parameters
        ----------
        X : array-like, DataFrame, feature store or its ``features`` array
            A row of features for each sample. Only a scikit-learn `classifier` that takes gaps,
            given as an object, allows them.
        y : array-like of shape (n_samples,), default=None
            The classes. A store brings its own. Rows with None, NaN or "" are left out.
        groups : array-like of shape (n_samples,), default=None
            Rows with one value share a fold, as the models of one tree must.

        Returns
        -------
        self
            The fitted selector.

        Raises
        ------
        InputError
            If the parameters contradict each other or the data, a class lies within one group, or
            a split in `cv` separates a group.
        """
        training, classes = self._training(X, y, groups)
        if not self._counts_folds:
            training = replace(training, rounds=self._given_rounds(training, groups))
        best, trail = self._run(training, classes)
        self.loss_, self.stop_reason_, self.n_candidates_ = (
            best.loss,
            trail.ending,
            trail.candidates,
        )
        moves = [
            (kind, None if one is None else self._names([one])[0], tuple(self._names(subset)), loss)
            for kind, one, subset, loss in trail.moves
        ]
        history = pd.DataFrame(moves, columns=["move", "feature", "features", "loss"], dtype=object)
        self.history_ = history.astype({"loss": float})
        return self

    def select(self, training: Lazy, job: Job, stages: Stages) -> Lazy:
        if not self._counts_folds and job.prepared:
            raise InputError("as a method, cv must be a number of folds")
        described = stages.add("describe", self._describe, training)
        folds = self.cv if self._counts_folds else 0
        balanced = self.class_weight == "balanced"
        target = Target(self.member(job.seed), ALL_SPECIES, balanced, folds, job.seed, True)
        search = PendingSearch(target, Sequential.search, (described,))
        [found] = stages.add_searches("refine", training, job, [search])
        return found

    @property
    def _counts_folds(self) -> bool:
        return isinstance(self.cv, int | np.integer)

    def _describe(self, training: Training) -> Sequential:
        columns = training.names, len(training.defined)
        forced, banned = (
            set(find_columns([] if given is None else list(given), *columns, what))
            for what, given in (("include", self.include), ("exclude", self.exclude))
        )
        places = {column: place for place, column in enumerate(training.columns.tolist())}
        if forced & banned:
            raise InputError("a feature is in both include and exclude")
        if forced - set(places):
            raise InputError("include names a feature that preparation dropped")
        free = tuple(place for column, place in places.items() if column not in forced | banned)
        least, most = max(1, len(forced)), len(forced) + len(free)
        if not most or not least <= (self.n_features or least) <= most:
            raise InputError(
                f"n_features = {self.n_features}, but it can only be from {least} to the {most} "
                "feature(s) that may be chosen"
            )
        kept = tuple(sorted(places[column] for column in forced))
        stops = self.n_features, self.tol, self.max_error_ratio
        search = Sequential(self.strategy, free, kept, *stops, self.plus, self.minus)
        search.refuse_beyond(MOST_COSTLY_SUBSETS if self.is_costly() else MOST_SUBSETS)
        return search

    @keeping_warning_filters
    def _given_rounds(self, training: Training, groups: Any) -> tuple[Round, ...]:
        labels, units = training.labels, training.units
        splitter = check_cv(self.cv, labels, classifier=True)
        splitter = seeded_splitter(splitter, draw_seed(self.random_state))
        if groups is None and len(np.unique(units)) < len(units):
            groups = units
        return rounds_of(splitter.split(training.matrix.values.T, labels, groups), units)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if hasattr(self.classifier, "__sklearn_tags__"):
            tags.input_tags.allow_nan = get_tags(self.classifier).input_tags.allow_nan
        return tags
