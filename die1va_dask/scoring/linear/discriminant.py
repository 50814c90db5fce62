"""The linear discriminant. A fold's covariance is that of all rows less the fold's own part."""

from dataclasses import dataclass

import numpy as np

from die1va_dask.compiled import kernel, summing_kernel
from die1va_dask.preparation.matrix import Matrix
from die1va_dask.scoring.linear.algebra import LinearRule, LinearScorer, factorise, solve
from die1va_dask.scoring.problem import Problem
from die1va_dask.scoring.scorer import Member, Scorer


@dataclass(frozen=True)
class Discriminant(Member):
    def scorer(self, matrix: Matrix, problem: Problem) -> Scorer:
        return _DiscriminantScorer(matrix, problem)

    def fit(self, values: np.ndarray, labels: np.ndarray, balanced: bool) -> LinearRule:
        centre = values.mean(axis=0)
        moments = _moments((values - centre).T.copy(), labels, labels.max() + 1)
        weights, bias = _discriminants(*moments, balanced)
        return LinearRule(weights.T.copy(), bias - weights @ centre)


class _DiscriminantScorer(LinearScorer):
    def held_out_labels(self, values: np.ndarray) -> np.ndarray:
        problem = self.problem
        centred = values - values.mean(axis=1, keepdims=True)
        return _cross_validate(centred, problem.labels, problem.folds, problem.balanced)


@kernel
def _cross_validate(
    values: np.ndarray, labels: np.ndarray, folds: np.ndarray, balanced: bool
) -> np.ndarray:
    classes = labels.max() + 1
    counts, sums, products = _moments(values, labels, classes)
    predicted = np.zeros(len(labels), np.int64)
    for fold in range(folds.max() + 1):
        rows = np.flatnonzero(folds == fold)
        held = np.empty((len(values), len(rows)))
        for feature in range(len(values)):
            for place, row in enumerate(rows):
                held[feature, place] = values[feature, row]
        part = _moments(held, labels[rows], classes)
        weights, bias = _discriminants(
            counts - part[0], sums - part[1], products - part[2], balanced
        )
        for place, row in enumerate(rows):
            best = -np.inf
            for label in range(classes):
                score = bias[label]
                for feature in range(len(values)):
                    score += weights[label, feature] * held[feature, place]
                if score > best:
                    best, predicted[row] = score, label
    return predicted


@summing_kernel
def _moments(values: np.ndarray, labels: np.ndarray, classes: int) -> tuple[np.ndarray, ...]:
    size = len(values)
    counts, sums, products = np.zeros(classes), np.zeros((classes, size)), np.zeros((size, size))
    for row, label in enumerate(labels):
        counts[label] += 1
        for i in range(size):
            sums[label, i] += values[i, row]
    for i in range(size):
        for j in range(i + 1):
            product = 0.0
            for row in range(len(labels)):
                product += values[i, row] * values[j, row]
            products[i, j] = product
    return counts, sums, products


@kernel
def _discriminants(
    counts: np.ndarray, sums: np.ndarray, products: np.ndarray, balanced: bool
) -> tuple[np.ndarray, np.ndarray]:
    classes, size = sums.shape
    rows = counts.sum()
    covariance, factor = np.zeros((size, size)), np.zeros((size, size))
    for i in range(size):
        for j in range(i + 1):
            within = products[i, j]
            for label in range(classes):
                within -= sums[label, i] * sums[label, j] / max(counts[label], 1)
            covariance[i, j] = within / rows
        # A feature that is constant within every class separates them perfectly.
        covariance[i, i] = max(covariance[i, i], 1e-10 * products[i, i] / rows)
    factorise(covariance, factor)
    weights, bias = np.zeros((classes, size)), np.full(classes, -1e300)
    for label in range(classes):
        if counts[label]:
            mean = sums[label] / counts[label]
            solve(factor, mean, weights[label])
            prior = 0.0 if balanced else np.log(counts[label] / rows)
            bias[label] = prior - (weights[label] * mean).sum() / 2
    return weights, bias
