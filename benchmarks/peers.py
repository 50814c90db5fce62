"""Each method beside the fastest package for it, on one core, with 754 rows."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import dask
import numba
import numpy as np
from fast_select import ReliefF, mRMR
from mlxtend.feature_selection import SequentialFeatureSelector as Mlxtend
from scipy.stats import chi2_contingency
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SequentialFeatureSelector, f_classif
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

from benchmarks.data import wide_table
from benchmarks.timing import Figure, at_least, best_of
from die1va_dask import FilterSelector, SequentialSelector, make_method
from die1va_dask.filters.binned import bins_of
from die1va_dask.preparation.matrix import Matrix
from die1va_dask.scoring.linear.discriminant import Discriminant
from die1va_dask.scoring.linear.svm import SupportVectors
from die1va_dask.scoring.neighbours.member import Neighbours
from die1va_dask.scoring.problem import Problem

Timed = Callable[[], object]


def measure() -> Iterator[Figure]:
    numba.set_num_threads(1)
    with dask.config.set(scheduler="synchronous"), threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        X, y = wide_table(seed=2)
        yield from _filters(X, y)
        yield from _members(MinMaxScaler().fit_transform(X[:, :105]), (y == 1).astype(int))
        yield from _searches(X, y)


def _ratio(work: str, ours: Timed, name: str, peer: Timed, target: int, repeats: int = 3) -> Figure:
    theirs = best_of(peer, repeats)
    return at_least(
        f"{work}; {name} takes {theirs:.3g} s", theirs / best_of(ours, 4), target, "times faster"
    )


def _fit(estimator: Any, X: np.ndarray, y: np.ndarray) -> Timed:
    return partial(estimator.fit, X, y)


def _filters(X: np.ndarray, y: np.ndarray) -> Iterator[Figure]:
    ours = _fit(FilterSelector("fisher"), X, y)
    yield _ratio(
        "Fisher score, 6,400 features", ours, "`f_classif`", partial(f_classif, X, y), 2, 9
    )
    peer = _fit(ReliefF(10, n_neighbors=10, backend="cpu", n_jobs=1), X, y)
    ours = _fit(FilterSelector("relieff"), X, y)
    yield _ratio("ReliefF, 6,400 features, 10 neighbours", ours, "fast-select", peer, 2, 2)

    part = X[:, :2000]
    bins = bins_of(Matrix.of(part)).T.astype(np.int32)  # the peers are given the bins for free
    mRMR(2, "MIQ", backend="cpu").fit(bins[:, :9], y)
    peer, ours = (
        _fit(mRMR(150, "MIQ", backend="cpu"), bins, y),
        _fit(FilterSelector("mrmr", 150), part, y),
    )
    yield _ratio("mRMR, 150 of 2,000 features", ours, "fast-select", peer, 20, 1)

    def tests() -> None:
        for column in bins.T:
            chi2_contingency(np.bincount(10 * y + column, minlength=50).reshape(5, 10))

    yield _ratio(
        "Chi-squared, 2,000 features", _fit(FilterSelector("chi2"), part, y), "scipy", tests, 2
    )
    peer = _fit(make_pipeline(MinMaxScaler(), PCA(0.95), KNeighborsClassifier(1)), X, y)
    pca = make_method("pca")
    yield _ratio("PCA then 1-NN, 6,400 features", _fit(pca, X, y), "scikit-learn", peer, 2)
    seconds = best_of(lambda: pca.fit(X, y).trust_, 3)
    yield Figure(
        "... with the importances and typicality, which the peer lacks", f"{seconds:.2f} s"
    )


def _members(X: np.ndarray, y: np.ndarray) -> Iterator[Figure]:
    subsets = [(0, 1, 2, 3, 4, feature) for feature in range(5, 25)]
    for name, member, peer, target in (
        ("the linear SVM", SupportVectors(), LinearSVC(), 30),
        ("the linear discriminant", Discriminant(), LinearDiscriminantAnalysis(), 2),
        ("5-NN", Neighbours(5), KNeighborsClassifier(5), 2),
    ):
        scorer = member.scorer(Matrix.of(X), Problem(y, np.arange(len(y)) % 10))

        def theirs(peer: Any = peer) -> None:
            for subset in subsets:
                cross_val_score(peer, X[:, subset], y, cv=10)

        work = f"Scoring 20 candidates with {name}, 10 folds"
        yield _ratio(work, partial(scorer.losses, subsets), "scikit-learn", theirs, target)


def _searches(X: np.ndarray, y: np.ndarray) -> Iterator[Figure]:
    member, cv = KNeighborsClassifier(1), StratifiedKFold(10)
    peer = SequentialFeatureSelector(member, n_features_to_select=5, cv=cv)
    ours, data = SequentialSelector("knn", 5, "forward", cv), (X[:, :500].copy(), y)
    work = "Forward selection with 1-NN, 10 folds, 5 of 500"
    yield _ratio(work, _fit(ours, *data), "scikit-learn", _fit(peer, *data), 500, 1)
    data = X[:, :60].copy(), y
    for strategy, size in (("backward", 5), ("floating", 15)):
        forward = strategy == "floating"
        peer = Mlxtend(member, size, forward=forward, floating=forward, cv=cv)
        ours = SequentialSelector("knn", size, strategy, cv)
        work = f"{strategy.capitalize()} selection with 1-NN, 10 folds, {size} of 60"
        yield _ratio(work, _fit(ours, *data), "mlxtend", _fit(peer, *data), 100, 1)
