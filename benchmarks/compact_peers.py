"""Other ways to choose a few features. Each gives the columns for every size that is asked for."""

from collections.abc import Sequence

import numpy as np
from abess import LogisticRegression as BestSubsetLogistic
from abess import MultinomialRegression as BestSubsetMultinomial
from fastcan import FastCan
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import f_classif
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC, l1_min_c

from die1va_dask import FilterSelector

Chosen = dict[int, np.ndarray]

_LASSO_POOL = 1000
_LASSO_STEP, _LASSO_STEPS = 1.3, 40
_LEAST_CORRELATION = 0.001


def fastcan(X: np.ndarray, y: np.ndarray, sizes: Sequence[int]) -> Chosen:
    indicators = np.eye(y.max() + 1)[y][:, 1:]
    order = FastCan(max(sizes), verbose=0).fit(X, indicators).indices_
    return {size: order[:size] for size in sizes}


def abess(X: np.ndarray, y: np.ndarray, sizes: Sequence[int]) -> Chosen:
    kind = BestSubsetMultinomial if y.max() > 1 else BestSubsetLogistic
    fits = {size: kind(support_size=[size]).fit(X, y) for size in sizes}
    return {
        size: np.flatnonzero(f.coef_.reshape(X.shape[1], -1).any(1)) for size, f in fits.items()
    }


def mrmr_by_f_test(X: np.ndarray, y: np.ndarray, sizes: Sequence[int]) -> Chosen:
    """The F statistic over the mean correlation with the chosen features (FCQ)."""
    relevance = np.nan_to_num(f_classif(X, y)[0])
    standard = (X - X.mean(axis=0)) / X.std(axis=0)
    order, redundancy = [relevance.argmax()], np.zeros(X.shape[1])
    while len(order) < max(sizes):
        correlations = standard[:, order[-1]] @ standard / len(X)
        redundancy += np.maximum(abs(correlations), _LEAST_CORRELATION)
        redundancy[order] = np.inf
        order.append((relevance / redundancy).argmax())
    return {size: np.array(order[:size]) for size in sizes}


def mrmr_by_information(X: np.ndarray, y: np.ndarray, sizes: Sequence[int]) -> Chosen:
    selectors = {size: FilterSelector("mrmr", n_features=size).fit(X, y) for size in sizes}
    return {size: selector.get_support(indices=True) for size, selector in selectors.items()}


def lasso(X: np.ndarray, y: np.ndarray, sizes: Sequence[int]) -> Chosen:
    """Loosen the penalty until enough features enter, and keep those with the largest weights.

    To save time, only the features with the steepest gradients at the start are offered.
    """
    indicators = np.eye(y.max() + 1)[y]
    gradients = abs((indicators - indicators.mean(axis=0)).T @ X).max(axis=0)
    pool = np.argsort(-gradients)[:_LASSO_POOL]
    chosen: Chosen = {}
    for C in l1_min_c(X[:, pool], y, loss="log") * _LASSO_STEP ** np.arange(1, _LASSO_STEPS):
        model = LogisticRegression(
            C=C, l1_ratio=1, solver="liblinear", intercept_scaling=10, tol=1e-3, random_state=0
        )
        fitted = OneVsRestClassifier(model).fit(X[:, pool], y).estimators_
        weights = np.linalg.norm([each.coef_[0] for each in fitted], axis=0)
        for size in sizes:
            if size not in chosen and np.count_nonzero(weights) >= size:
                chosen[size] = pool[np.argsort(-weights)[:size]]
        if len(chosen) == len(sizes):
            break
    return {size: chosen.get(size, pool[np.flatnonzero(weights)]) for size in sizes}


SELECTORS = {
    "fastcan": fastcan,
    "abess": abess,
    "mRMR (FCQ)": mrmr_by_f_test,
    "mRMR (MIQ)": mrmr_by_information,
    "L1 logistic": lasso,
}
CLASSIFIERS = {
    "LDA": LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.1),
    "logistic": LogisticRegression(max_iter=1000),
    "SVM, C=1": SVC(C=1),
    "SVM, C=10": SVC(C=10),
}
