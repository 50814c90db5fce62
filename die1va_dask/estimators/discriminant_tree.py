"""Linear discriminant trees: each node parts two groups of classes by Fisher's discriminant."""

from collections.abc import Iterator
from itertools import combinations
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from pydantic import Field
from scipy.special import xlogy
from sklearn.utils.validation import check_is_fitted

from die1va_dask.estimators.base import StagedClassifier
from die1va_dask.estimators.choices import Rows, single_voter
from die1va_dask.estimators.params import ClassWeights, Count, Folds, Seed
from die1va_dask.models.ensemble import Ensemble, Majority
from die1va_dask.models.projections import TreeRule
from die1va_dask.preparation.components import Spectrum
from die1va_dask.preparation.training import Training
from die1va_dask.scoring.problem import class_weights


class _Split(NamedTuple):
    entropy: float
    weights: np.ndarray
    bias: float


class _Node:
    """The rows that reach one node, and the ways to part their classes."""

    def __init__(
        self, X: np.ndarray, labels: np.ndarray, weights: np.ndarray, variance: float
    ) -> None:
        self.centre = X.mean(axis=0)
        self.X, self.labels, self.weights, self.variance = (
            X - self.centre,
            labels,
            weights,
            variance,
        )
        self.axes: np.ndarray | None = None
        if X.shape[1] > len(X):  # every discriminant lies in the span of the rows
            spectrum = Spectrum.of(self.X)
            self.axes, self.X = spectrum.axes(), spectrum.scores()
        self.classes = np.unique(labels).tolist()

    def entropy(self, rows: np.ndarray) -> float:
        counts = np.bincount(self.labels[rows], self.weights[rows])
        return float(xlogy(counts.sum(), counts.sum()) - xlogy(counts, counts).sum())

    def split(self, left_classes: set[int], right_classes: set[int]) -> _Split:
        """Fit on the two groups' rows, and judge by the entropy of those rows in the children."""
        sides = [np.isin(self.labels, list(group)) for group in (left_classes, right_classes)]
        means = [np.average(self.X[side], 0, self.weights[side]) for side in sides]
        sizes = [self.weights[side].sum() for side in sides]
        rows = sides[0] | sides[1]
        within = (self.X - np.where(sides[0][:, None], *means)) * np.sqrt(self.weights)[:, None]
        direction = means[0] - means[1]
        if within[rows].any():
            spectrum = Spectrum.of(within[rows])
            axes, squares = spectrum.axes(), spectrum.squares
            unspread = direction - axes @ (direction @ axes)
            if len(squares) < self.X.shape[1] or self.axes is not None:
                squares = spectrum.leading(self.variance).squares
                axes = axes[:, : len(squares)]
            direction = axes @ (direction @ axes / squares) * max(sum(sizes) - 2, 1)
            # With rows to spare, a gap along which neither group varies parts them perfectly.
            if rows.sum() > 2 * self.X.shape[1] and unspread @ unspread > 1e-8:
                direction = 1e3 * unspread / (unspread @ unspread)
        bias = np.log(sizes[0] / sizes[1]) - (means[0] + means[1]) @ direction / 2
        left = self.X @ direction + bias > 0
        return _Split(self.entropy(rows & left) + self.entropy(rows & ~left), direction, bias)

    def by_selection(self, rng: np.random.Generator) -> _Split:
        first, second, *waiting = rng.permutation(self.classes).tolist()
        left, right = {first}, {second}
        best = self.split(left, right)
        while waiting:
            options = [
                groups for c in waiting for groups in ((left | {c}, right), (left, right | {c}))
            ]
            best, (left, right) = self._best(options)
            waiting = [label for label in waiting if label not in left | right]
        return best

    def by_exchange(self) -> _Split:
        means = {label: self.X[self.labels == label].mean(axis=0) for label in self.classes}
        apart = {(a, b): np.linalg.norm(means[a] - means[b]) for a in means for b in means}
        groups = [{label} for label in max(combinations(self.classes, 2), key=apart.__getitem__)]
        while waiting := [c for c in self.classes if c not in groups[0] | groups[1]]:
            gaps = [
                (apart[c, d], c, side) for c in waiting for side in (0, 1) for d in groups[side]
            ]
            _, label, side = min(gaps)
            groups[side].add(label)
        left, right = groups
        best = self.split(left, right)
        while True:
            options = [(left ^ {c}, right ^ {c}) for c in self.classes if {c} not in (left, right)]
            if not options or (moved := self._best(options))[0].entropy >= best.entropy - 1e-9:
                return best
            best, (left, right) = moved

    def _best(self, options: list[tuple[set[int], set[int]]]) -> tuple[_Split, Any]:
        tried = ((self.split(*groups), groups) for groups in options)
        return min(tried, key=lambda pair: pair[0].entropy)


class LinearDiscriminantTree(StagedClassifier):
    """A binary decision tree whose splits are Fisher discriminants.

    Each node parts its classes into two groups, and splits them by a weighted sum of all the
    features. `describe` prints the tree. It takes raw features, gaps included.

    Parameters
    ----------
    method : {"exchange", "selection"}, default="exchange"
        How a node parts its classes. "exchange" starts from the two that are farthest apart, gives
        the others to the nearer group, and moves one at a time while the split improves.
        "selection" starts from two at random, and adds the others one by one where they do best.
    variance : float, default=0.99
        Where the pooled covariance is singular, as with more features than rows, the node first
        projects onto the eigenvectors that hold this share of it.
    max_depth : int, default=10
        The most splits on the way to a leaf.
    min_samples_split : int, default=10
        A node with fewer rows is not split.
    class_weight : "balanced", dict or None, default=None
        "balanced" counts all classes equally, however few rows they have. A dict such as
        ``{"oak": 2}`` multiplies those classes' probabilities.
    random_state : int, RandomState or None, default=0
        The seed of the draws, such as the two classes from which "selection" starts.

    Attributes
    ----------
    classes_ : ndarray
        The classes, sorted. The columns of `predict_proba` follow this order.
    used_features_ : list
        The features that preparation kept: by name if the columns had names, else by position.
    feature_importances_ : ndarray of shape (n_features_in_,)
        Each column's share of what tells the training rows' classes apart.
    dropped_features_ : dict
        How many features preparation left out, by reason.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from die1va_dask import LinearDiscriminantTree
    >>> iris = load_iris(as_frame=True)
    >>> species = iris.target_names[iris.target]
    >>> model = LinearDiscriminantTree(max_depth=2).fit(iris.data, species)
    >>> model.predict(iris.data.iloc[[0, 99, 120]]).tolist()
    ['setosa', 'versicolor', 'virginica']
    >>> print(model.describe(terms=1))
    if -10.8*petal length (cm) + 3 more terms > 18.4:
        setosa (100% of 50)
    else:
        if -6.97*petal length (cm) + 3 more terms > -16.7:
            versicolor (98% of 49)
        else:
            virginica (96% of 51)
    """

    def __init__(
        self,
        method: Literal["exchange", "selection"] = "exchange",
        *,
        variance: Annotated[float, Field(gt=0, le=1)] = 0.99,
        max_depth: Count = 10,
        min_samples_split: Folds = 10,
        class_weight: ClassWeights = None,
        random_state: Seed = 0,
    ) -> None:
        self.method = method
        self.variance = variance
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.class_weight = class_weight
        self.random_state = random_state

    def refits_for_apparent(self) -> bool:
        return False

    def rough_seconds(self, rows: int, features: int, classes: int) -> float:
        return 0.01 + 1e-9 * classes * rows * features * min(rows, features)

    def rough_bytes(self, rows: int, features: int) -> float:
        return 40.0 * rows * features + 32.0 * min(rows, features) ** 2

    def build(self, training: Training, selection: Any, seed: int, rows: Rows) -> Ensemble:
        features = np.arange(len(training.matrix))
        X, labels = training.matrix.take(features), training.labels
        weights = class_weights(labels, self.class_weight == "balanced")[labels]
        rng = np.random.default_rng(seed)
        nodes: list[list[Any]] = []

        def grow(here: np.ndarray, depth: int) -> int:
            counts = np.bincount(labels[here], weights[here], training.classes)
            nodes.append(entry := [(-1, -1), np.zeros(len(features)), 0.0, counts])
            place = len(nodes) - 1
            mixed = np.count_nonzero(counts) > 1 and np.ptp(X[here], axis=0).any()
            if mixed and depth < self.max_depth and len(here) >= self.min_samples_split:
                node = _Node(X[here], labels[here], weights[here], self.variance)
                split = node.by_exchange() if self.method == "exchange" else node.by_selection(rng)
                if split.entropy < node.entropy(np.arange(len(here))) - 1e-9:
                    direction = split.weights if node.axes is None else node.axes @ split.weights
                    left = node.X @ split.weights + split.bias > 0
                    children = grow(here[left], depth + 1), grow(here[~left], depth + 1)
                    entry[:3] = children, direction, split.bias - node.centre @ direction
            return place

        grow(np.arange(len(labels)), 0)
        rule = TreeRule(*map(np.array, zip(*nodes, strict=True)))
        return single_voter(training, training.scaling(features), rule, Majority(0.0))

    def describe(self, terms: int = 4) -> str:
        """Give the fitted tree as text, with each split in the features' raw units.

        Parameters
        ----------
        terms : int, default=4
            How many of a split's weightiest features to show. The others are only counted.

        Returns
        -------
        str
            Nested ``if`` and ``else`` lines. A leaf gives its commonest class, and that class's
            share of the training rows that reach it.
        """
        check_is_fitted(self)
        return "\n".join(self._lines(0, "", terms))

    def _lines(self, node: int, indent: str, terms: int) -> Iterator[str]:
        rule: Any = self.ensemble_.voters[0].rule
        if rule.children[node, 0] < 0:
            counts = rule.counts[node]
            share = counts.max() / counts.sum()
            yield f"{indent}{self.classes_[counts.argmax()]} ({share:.0%} of {counts.sum():.0f})"
            return
        scaling = self.ensemble_.scaling
        names = [name if isinstance(name, str) else f"x{name}" for name in self.used_features_]
        raw = rule.weights[node] / scaling.span
        shown = [f"{raw[f]:+.3g}*{names[f]}" for f in np.argsort(-abs(rule.weights[node]))[:terms]]
        more = f" + {len(raw) - terms} more terms" if len(raw) > terms else ""
        yield f"{indent}if {' '.join(shown)}{more} > {raw @ scaling.low - rule.bias[node]:.3g}:"
        yield from self._lines(rule.children[node, 0], indent + "    ", terms)
        yield f"{indent}else:"
        yield from self._lines(rule.children[node, 1], indent + "    ", terms)
