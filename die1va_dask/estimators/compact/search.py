"""Forward selection for all classes together. The first features never depend on the later ones."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from die1va_dask.estimators.compact.discriminant import GrowingDiscriminant
from die1va_dask.estimators.compact.neighbourhood import GrowingNeighbourhood, sample_trees
from die1va_dask.features.complexity import complexity
from die1va_dask.features.reliability import reliability
from die1va_dask.models.compact import extremeness
from die1va_dask.preparation.training import Training

_SHORTLIST = 15
_PROMISE_POWER = 0.6  # how far the classes' means count in the choice from the shortlist
_NEIGHBOURS_SAY = 1.5  # beside 1 for the discriminant's loss
_BASE_GAIN = 0.05  # added to each share of the rows' losses, so that bad luck there rules out none
_FOLDED_APPEAL = 0.3  # a feature's extremeness must gain far more than a plain feature
_NOISE_APPEAL = 0.3  # so must a feature that tells nothing on its own
_AKIN, _NEAR_COPY = 0.6, 0.85  # between these correlations with a chosen one, its appeal falls
_COPY_APPEAL = 0.2
_LUCKY_TERMS, _FREAK_TERMS = 2, 0.01  # of pure noise, so many terms would reach these two levels
_COMPLEXITY_COST = 0.12  # the share of its gain that the most complex feature forfeits
_UNRELIABLE, _RELIABLE = 0.3, 0.6  # between these, a feature's appeal rises to the full
_UNRELIABLE_APPEAL = 0.95


class Path(NamedTuple):
    """The terms that a search took, in order."""

    features: np.ndarray
    """Each term's feature in the prepared matrix. A feature can have two terms."""
    is_folded: np.ndarray
    """Whether the term is its feature's extremeness."""

    def first(self, count: int) -> "Path":
        """What a search for only `count` features takes."""
        entries = np.sort(np.unique(self.features, return_index=True)[1])
        end = entries[:count][-1] + 1
        return Path(self.features[:end], self.is_folded[:end])

    def layout(self) -> tuple[np.ndarray, np.ndarray]:
        """The features, each once, and the places among them of those with a folded term."""
        used = list(dict.fromkeys(self.features.tolist()))
        folded = [used.index(feature) for feature in self.features[self.is_folded]]
        return np.array(used), np.array(folded, int)


class Candidates(NamedTuple):
    terms: np.ndarray
    """Terms by rows: every feature's normal scores, and then every feature's extremeness."""
    appeal: np.ndarray
    """What each term's gain is multiplied by, for its feature's name."""

    @classmethod
    def of(cls, training: Training) -> "Candidates":
        scores = np.divide(training.matrix.values, training.matrix.unit, dtype=np.float32)
        appeal = np.ones(len(scores))
        if training.names is not None:
            appeal = _appeal(training.names[training.columns])
        return cls(np.vstack([scores, extremeness(scores)]), np.tile(appeal, 2))


def _appeal(names: np.ndarray) -> np.ndarray:
    trust = np.interp(reliability(names), [_UNRELIABLE, _RELIABLE], [_UNRELIABLE_APPEAL, 1])
    return trust * (1 - _COMPLEXITY_COST * complexity(names))


def tree_weights(training: Training) -> np.ndarray:
    """The models of a tree count as one row together."""
    return 1 / np.bincount(training.trees)[training.trees]


class ForwardSearch:
    """One search on the `seen` rows. `emphasis` is each class's part in its losses."""

    def __init__(
        self,
        candidates: Candidates,
        training: Training,
        seen: np.ndarray,
        emphasis: np.ndarray,
        seed: int,
    ) -> None:
        labels, rng = training.labels, np.random.default_rng(seed)
        self._terms, self._appeal = candidates
        self._width = len(self._terms) // 2
        weights = tree_weights(training) * seen
        self._discriminant = GrowingDiscriminant(self._terms, labels, weights, emphasis)
        self._handicap = np.repeat([1, _FOLDED_APPEAL], self._width)
        self._handicap *= _credit(self._discriminant.chi_squares, training.classes)
        self._sample = sample_trees(labels, training.trees, np.flatnonzero(seen), rng)
        self._neighbourhood = GrowingNeighbourhood(
            labels[self._sample], training.units[self._sample], emphasis
        )
        self._taken: list[int] = []

    def run(self, count: int) -> Path:
        """Take terms until they read `count` features, or all there are."""
        width, taken = self._width, self._taken
        while len({term % width for term in taken}) < min(count, width):
            taken.append(term := self._best_term())
            self._discriminant.add(term)
            self._neighbourhood.add(self._terms[term, self._sample])
        return Path(np.array(taken) % width, np.array(taken) >= width)

    def _best_term(self) -> int:
        """The classes' means draw up a shortlist, and the rows' losses choose from it.

        The means count in the end too: once few rows are in doubt, noise can suit those by luck.
        """
        novelty = np.interp(self._discriminant.likeness, [_AKIN, _NEAR_COPY], [1, _COPY_APPEAL])
        handicap = novelty * self._handicap
        parting = self._discriminant.pair_gains()
        promise = parting * handicap
        promise[self._taken] = -1
        shortlist = _largest(promise, min(_SHORTLIST, len(promise) - len(self._taken)))
        gains = self._discriminant.row_gains(shortlist)
        sampled = self._terms[np.ix_(shortlist, self._sample)]
        gains += _NEIGHBOURS_SAY * self._neighbourhood.gains(sampled)
        merit = (np.maximum(gains, 0) + _BASE_GAIN) * parting[shortlist] ** _PROMISE_POWER
        merit *= handicap[shortlist] * self._appeal[shortlist]
        return int(shortlist[merit.argmax()])


def _credit(chi_squares: np.ndarray, classes: int) -> np.ndarray:
    """Full for a term that alone tells more than the luckiest noise, and less for one like noise.

    Among thousands, some noise always seems to mend the chosen terms' mistakes. But where most
    features differ between the classes, a weak one is seldom mere noise.
    """
    chances = np.array([0.5, _LUCKY_TERMS / len(chi_squares), _FREAK_TERMS / len(chi_squares)])
    usual, lucky, freak = chdtri(max(classes - 1, 1), chances.clip(max=0.5))
    plain = chi_squares[: len(chi_squares) // 2]
    telling = max(1 - 2 * np.mean(plain < usual), 0)  # half of the noise lies below the usual
    if_lucky = _NOISE_APPEAL + (1 - _NOISE_APPEAL) * np.sqrt(telling)
    return np.interp(chi_squares, [usual, lucky, freak], [_NOISE_APPEAL, if_lucky, 1])


def _largest(values: np.ndarray, count: int) -> np.ndarray:
    """Their places, from the largest down. Of equal values the earlier comes first."""
    contenders = np.flatnonzero(values >= np.partition(values, -count)[-count])
    return contenders[np.argsort(-values[contenders], kind="stable")[:count]]
