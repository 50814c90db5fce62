"""A linear discriminant that grows by one term at a time, and judges all candidates at once."""

import numpy as np

_NOISE_TREES = 30.0
"""Every term counts as blurred by noise of variance this over the trees. With few trees, that
keeps the search from trusting small differences between correlated terms."""
_LEAST_NOISE, _MOST_NOISE = 0.03, 0.5
_SHARING_POWER = 15
"""Two terms' noise correlates as this power of their own correlation. So near-copies share their
noise, and a second one gains nothing by averaging it away."""
_DISCOUNT = 0.2
"""Of the covariance of two terms that are no near-copies. Among thousands of terms, some seem to
cancel the chosen ones' errors by luck, and a search that believes it takes those."""
_ALIKE_WITHIN = 0.7  # terms that correlate less within the classes may merely part the same ones
_LEAST_VARIANCE = 1e-3
_PAIR_SCALE = 5.0  # two classes' confusion falls e-fold with this much squared distance
_MOST_PAIRS = 120
_SOFTENING = 2.0  # divides the log odds, so that rows that are barely right still count


class GrowingDiscriminant:
    """It keeps what the chosen terms leave unexplained of every term's class means and variance.

    `terms` is standard scores, terms by rows. Rows count by their `weights`, which add up to 1 for
    each tree, and are 0 for rows that it must not see. `emphasis` is each class's part in a loss.
    """

    def __init__(
        self, terms: np.ndarray, labels: np.ndarray, weights: np.ndarray, emphasis: np.ndarray
    ) -> None:
        self._terms, self._rows = terms, np.flatnonzero(weights)
        present, self._labels = np.unique(labels[self._rows], return_inverse=True)
        trees = weights.sum()
        self._row_shares = (weights / trees).astype(np.float32)
        members = (labels == present[:, None]) * self._row_shares
        self._class_shares = members.sum(axis=1)
        self._emphasis = emphasis[present].astype(np.float32)
        self._noise = float(np.clip(_NOISE_TREES / trees, _LEAST_NOISE, _MOST_NOISE))
        self._unbiasing = float(trees / max(trees - len(present), 1))

        self._class_means = (members / self._class_shares[:, None]) @ terms.T
        self._means = self._class_shares @ self._class_means
        squares = np.einsum("tr,tr,r->t", terms, terms, self._row_shares)
        self._spreads = np.sqrt(np.maximum(squares - self._means**2, _LEAST_VARIANCE))
        within = np.maximum(squares - self._class_shares @ self._class_means**2, 0)
        self._within_spreads = np.sqrt(np.maximum(within, _LEAST_VARIANCE))

        between = self._class_shares @ np.square(self._class_means - self._means)
        self.chi_squares = trees * between / self._spreads**2
        """How much each term, on its own, differs between the classes."""
        self.likeness = np.zeros(len(terms), np.float32)
        """Each term's strongest correlation with a chosen one, if it holds within classes too."""
        self._means_left = self._class_means.copy()
        self._variances_left = self._unbiasing * within + self._noise
        # Each chosen term adds an axis, along which the variance within classes is 1.
        self._loadings = np.zeros((0, len(terms)), np.float32)
        self._positions = np.zeros((0, len(self._rows)), np.float32)
        self._log_odds = np.repeat(np.log(self._emphasis)[:, None], len(self._rows), axis=1)
        self._pairs = np.array(np.triu_indices(len(present), 1))
        self._pair_distances = np.zeros(self._pairs.shape[1], np.float32)

    def pair_gains(self) -> np.ndarray:
        """For every term, how much it would part the pairs of classes that are still confused."""
        first, second = self._pairs
        if not len(first):
            return np.zeros(len(self._terms))
        excess = self._pair_distances - self._pair_distances.min()
        confusion = self._emphasis[first] * self._emphasis[second] * np.exp(-excess / _PAIR_SCALE)
        worst = np.argsort(-confusion, kind="stable")[:_MOST_PAIRS]
        added = np.square(self._means_left[first[worst]] - self._means_left[second[worst]])
        added /= -_PAIR_SCALE * self._variances_left
        return confusion[worst] @ (1 - np.exp(added, out=added))

    def row_gains(self, candidates: np.ndarray) -> np.ndarray:
        """For a few terms, the share of the rows' log loss that each would take away."""
        before = self._log_loss(self._log_odds[None])
        return 1 - self._log_loss(self._log_odds + self._evidence(candidates)) / before

    def add(self, term: int) -> None:
        products = self._terms @ (self._terms[term] * self._row_shares)
        total = products - self._means[term] * self._means
        correlations = total / (self._spreads[term] * self._spreads)
        within = products - (self._class_shares * self._class_means[:, term]) @ self._class_means
        covariances = self._covariances(within, correlations)
        alike = abs(within) / (self._within_spreads[term] * self._within_spreads)
        limit = np.where(alike < _ALIKE_WITHIN, alike, 1)
        self.likeness = np.maximum(self.likeness, np.minimum(abs(correlations), limit))

        chosen = np.array([term])
        spread = np.sqrt(self._variances_left[term])
        means = self._means_left[:, term] / spread
        loadings = (covariances - self._loadings[:, term] @ self._loadings) / spread
        self._log_odds += self._evidence(chosen)[0]
        self._positions = np.vstack([self._positions, self._new_positions(chosen)])
        self._loadings = np.vstack([self._loadings, loadings])
        self._pair_distances += np.square(means[self._pairs[0]] - means[self._pairs[1]])
        self._means_left -= np.outer(means, loadings)
        self._variances_left = np.maximum(self._variances_left - loadings**2, _LEAST_VARIANCE)

    def _covariances(self, within: np.ndarray, correlations: np.ndarray) -> np.ndarray:
        """Of one term with all, within the classes, the assumed noise included."""
        # The lower limit keeps the powers clear of subnormal numbers, which are slow.
        shared = np.copysign(abs(correlations).clip(0.1, 1) ** _SHARING_POWER, correlations)
        believed = 1 - _DISCOUNT * (1 - abs(shared))
        return self._unbiasing * believed * within + self._noise * shared

    def _new_positions(self, candidates: np.ndarray) -> np.ndarray:
        """Candidates by rows: where each row would lie along the axis that a candidate adds."""
        explained = self._loadings[:, candidates].T @ self._positions
        left = self._terms[np.ix_(candidates, self._rows)] - explained
        return left / np.sqrt(self._variances_left[candidates, None])

    def _evidence(self, candidates: np.ndarray) -> np.ndarray:
        """Candidates by classes by rows: what each would add to the log odds."""
        means = self._means_left[:, candidates] / np.sqrt(self._variances_left[candidates])
        means = means.T[:, :, None]
        return means * (self._new_positions(candidates)[:, None] - means / 2) / _SOFTENING

    def _log_loss(self, log_odds: np.ndarray) -> np.ndarray:
        own = log_odds[:, self._labels, np.arange(len(self._rows))]
        against = np.minimum(log_odds - own[:, None], 50).astype(float)
        losses = np.log(np.exp(against).sum(axis=1))
        per_class = self._emphasis / self._class_shares
        return losses @ (self._row_shares[self._rows] * per_class[self._labels]) + 1e-12
