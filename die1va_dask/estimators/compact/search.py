"""Forward selection for all classes together. The first features never depend on the later ones."""

from typing import NamedTuple

import numpy as np

from die1va_dask.estimators.compact.discriminant import GrowingDiscriminant
from die1va_dask.features.complexity import complexity
from die1va_dask.features.reliability import reliability
from die1va_dask.models.compact import extremeness
from die1va_dask.preparation.training import Training

_SHORTLIST = 20
_FOLDED_APPEAL = 0.3  # a feature's extremeness must gain far more than a plain feature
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


def search_forward(
    candidates: Candidates,
    labels: np.ndarray,
    weights: np.ndarray,
    emphasis: np.ndarray,
    count: int,
) -> Path:
    """Take terms until they read `count` features, or all there are."""
    model = GrowingDiscriminant(candidates.terms, labels, weights, emphasis)
    width = len(candidates.terms) // 2
    is_open = np.ones(2 * width, bool)
    taken: list[int] = []
    while len({term % width for term in taken}) < min(count, width):
        term = _best_term(model, candidates.appeal, is_open)
        model.add(term)
        is_open[term] = False
        taken.append(term)
    return Path(np.array(taken) % width, np.array(taken) >= width)


def _best_term(model: GrowingDiscriminant, appeal: np.ndarray, is_open: np.ndarray) -> int:
    """The classes' means draw up a shortlist, and the rows decide.

    Names count only then: good terms differ so little in promise that names would fill the list.
    """
    handicap = np.repeat([1, _FOLDED_APPEAL], len(appeal) // 2)
    promise = np.where(is_open, model.pair_gains() * handicap, -1)
    length = min(_SHORTLIST, is_open.sum())
    contenders = np.flatnonzero(promise >= np.partition(promise, -length)[-length])
    shortlist = contenders[np.argsort(-promise[contenders], kind="stable")[:length]]
    gains = model.row_gains(shortlist)
    if gains.max() <= 0:
        return int(shortlist[0])
    return int(shortlist[np.argmax(gains * (handicap * appeal)[shortlist])])
