"""What the feature selectors share, and the one that only filters."""

from typing import Any, Self

import numpy as np
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from die1va_dask.errors import InputError
from die1va_dask.estimators.base import StagedEstimator
from die1va_dask.estimators.fitting import fit_now
from die1va_dask.estimators.inputs import as_frame, training_samples
from die1va_dask.estimators.params import Count, Seed, draw_seed
from die1va_dask.estimators.searching import Job
from die1va_dask.estimators.stages import Lazy, Stages
from die1va_dask.filters.constraint import pair_gaps
from die1va_dask.filters.ranking import Ranker, RankerName, Ranking
from die1va_dask.preparation.matrix import Matrix
from die1va_dask.preparation.training import Training, unprepared
from die1va_dask.runtime.computing import scheduling, with_shared
from die1va_dask.runtime.process import keeping_warning_filters
from die1va_dask.scoring.neighbours.member import Neighbours
from die1va_dask.scoring.scorer import Member
from die1va_dask.search.trail import Found, Scored, Trail


class StagedSelector(SelectorMixin, StagedEstimator):
    """Selects among the columns as they are, unscaled, as scikit-learn's selectors do."""

    selected_: np.ndarray
    """The chosen columns' positions, in the order of choice where there is one."""

    def member(self, seed: int) -> Member:
        """The classifier that follows it when it runs as a method."""
        return Neighbours()

    def found(self, result: Any) -> Found:
        """What its last stage gave, as a chosen set and the search's record."""
        return result

    @keeping_warning_filters
    def transform(self, X: Any) -> Any:
        """Keep only the chosen columns.

        Parameters
        ----------
        X : array-like, DataFrame, feature store or its ``features`` array
            The columns that `fit` was given, in the same order.

        Returns
        -------
        ndarray of shape (n_samples, n_chosen)
            In the order of `X`, which ``get_feature_names_out()`` names. After
            ``set_output(transform="pandas")`` it is a DataFrame.
        """
        return super().transform(as_frame(X))

    @keeping_warning_filters
    def _training(self, X: Any, y: Any, groups: Any) -> tuple[Training, np.ndarray]:
        self.check()
        samples, classes = training_samples(self, X, y, None, groups, prepares=False)
        return unprepared(samples), classes

    @keeping_warning_filters
    def _run(self, training: Training, classes: np.ndarray) -> Any:
        job = Job(tuple(map(str, classes)), draw_seed(getattr(self, "random_state", 0)))
        shape = len(training.labels), len(training.matrix), len(classes)
        with scheduling():
            granularity = self.granularity(shape, fits=1)
            result = with_shared(training, lambda shared: fit_now(self, shared, job, granularity))
        self.selected_ = np.array(self.found(result).best.features, dtype=int)
        return result

    def _names(self, columns: Any) -> list[Any]:
        names = getattr(self, "feature_names_in_", np.arange(self.n_features_in_))
        return names[list(columns)].tolist()

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.selected_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


class FilterSelector(StagedSelector):
    """Keep the features that a filter ranks first.

    A filter scores features by how well they part the classes, with no search over sets, so it is
    quick on thousands of them. Like scikit-learn's selectors, it takes the columns as they are:
    fill their gaps first.

    Parameters
    ----------
    ranker : str, default="fisher"
        The filter:

        - "fisher": how far apart the classes' means are, against the spread within classes.
        - "fisher_joint": the same for the chosen features together, grown one at a time.
        - "chi2": a test of independence between the class and the feature, cut into 10 bins.
        - "mrmr", "mrmr_mid": relevance over, or minus, redundancy with the features chosen so far.
        - "relieff": whether a row's nearest rows of other classes differ more in the feature than
          those of its own.
        - "constraint", "constraint_difference": how much pairs of one class differ, over or minus
          how much pairs of different classes do. The lowest score is the best.
        - "variance_ratio": the variance over the sum of the classes' variances.
        - "forest": how much a random forest splits on the feature.
    n_features : int, default=10
        How many to keep. If there are fewer, all are kept.
    n_neighbors : int, default=10
        For "relieff", how many of the nearest rows of each class a row is compared with.
    random_state : int, RandomState or None, default=0
        For "forest", the forest's seed.

    Attributes
    ----------
    selected_ : ndarray of int
        The positions of the kept columns, the best first.
    scores_ : ndarray of shape (n_features_in_,)
        Each column's score. Filters that pick one at a time leave NaN for those not picked.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from die1va_dask import FilterSelector
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> selector = FilterSelector("fisher", n_features=2).fit(X, y)
    >>> selector.get_feature_names_out().tolist()
    ['petal length (cm)', 'petal width (cm)']
    >>> selector.transform(X).shape
    (150, 2)
    """

    def __init__(
        self,
        ranker: RankerName = "fisher",
        n_features: Count = 10,
        *,
        n_neighbors: Count = 10,
        random_state: Seed = 0,
    ) -> None:
        self.ranker = ranker
        self.n_features = n_features
        self.n_neighbors = n_neighbors
        self.random_state = random_state

    @keeping_warning_filters
    def fit(self, X: Any, y: Any = None, *, must_link: Any = None, cannot_link: Any = None) -> Self:
        """Score and rank the features.

        The constraint rankers can take pairs of row numbers in place of labels.

        Parameters
        ----------
        X : array-like, DataFrame, feature store or its ``features`` array
            A row of features for each sample, without gaps.
        y : array-like of shape (n_samples,), default=None
            The classes. A store brings its own. Rows with None, NaN or "" are left out.
        must_link : array-like of shape (n_pairs, 2), default=None
            Pairs of rows, counted from 0, that are of one class.
        cannot_link : array-like of shape (n_pairs, 2), default=None
            Pairs of rows that are of different classes. Give both kinds of pair, or neither.

        Returns
        -------
        self
            The fitted selector.

        Raises
        ------
        InputError
            If a parameter is invalid, there are fewer than two classes, or pairs are given to
            another ranker.
        """
        if must_link is None and cannot_link is None:
            ranking = self._rank(self._training(X, y, None)[0], draw_seed(self.random_state))
        else:
            ranking = self._rank_by_pairs(X, must_link, cannot_link)
        self.selected_, self.scores_ = ranking
        return self

    def select(self, training: Lazy, job: Job, stages: Stages) -> Lazy:
        return stages.add("rank", self._rank, training, job.seed)

    def found(self, result: Ranking) -> Found:
        return Found(Scored(tuple(result.order.tolist()), np.nan), Trail())

    def _rank(self, training: Training, seed: int) -> Ranking:
        ranker = Ranker(self.ranker, seed, self.n_neighbors)
        return ranker.rank(training.matrix, training.labels, self.n_features)

    def _rank_by_pairs(self, X: Any, *links: Any) -> Ranking:
        self.check()
        if not self.ranker.startswith("constraint"):
            raise InputError("must_link and cannot_link are for the constraint rankers only")
        X = validate_data(self, as_frame(X))
        pairs = [np.asarray(link) for link in links]
        for pair in pairs:
            shaped = pair.ndim == 2 and pair.shape[1] == 2 and pair.size and pair.dtype.kind in "iu"
            if not shaped or pair.min() < 0 or pair.max() >= len(X):
                raise InputError("must_link and cannot_link must each hold pairs of row numbers")
        must, cannot = (pair_gaps(Matrix.of(X), pair) for pair in pairs)
        return Ranker(self.ranker).rank_by_gaps(must, cannot, self.n_features)
