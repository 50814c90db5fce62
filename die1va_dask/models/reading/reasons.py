"""Why a tree got its name: the traits that did most for it against the runner-up."""

from collections.abc import Sequence
from math import isfinite
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from die1va_dask.models.committee import Committee
from die1va_dask.models.ensemble import Ensemble
from die1va_dask.models.reading.effects import Contrast, effects
from die1va_dask.models.reading.portrait import Portrait, in_words, number

REASONS = 3
NO_REASON = "no single trait speaks for this name"
_VALUES_AT_ONCE = 2**20
_FEWEST_ROWS, _MOST_ROWS = 256, 2048  # fewer rows would not repay each voter's set-up


class Reasons(NamedTuple):
    """Each is rows by `REASONS`, the strongest first. Only a positive effect is a reason."""

    traits: np.ndarray
    values: np.ndarray
    effects: np.ndarray


def leading_pair(probabilities: np.ndarray) -> np.ndarray:
    """Rows by two: the most probable class and the runner-up."""
    return np.argsort(-probabilities, axis=1, kind="stable")[:, :2]


class Explainer:
    """A model without a portrait knows only the median of all trees, and no near-copies."""

    def __init__(self, ensemble: Ensemble, portrait: Portrait | None) -> None:
        self._ensemble, self._knows_species = ensemble, portrait is not None
        scaling = ensemble.scaling
        if portrait is None:
            self._traits = np.arange(len(scaling.columns))
            self.typical = np.tile(scaling.low + scaling.span * scaling.fill, (ensemble.classes, 1))
        else:
            self._traits, self.typical = portrait.traits, portrait.typical
        self._scaled = self._scale(self.typical)
        self._leaders, groups = np.unique(self._traits, return_inverse=True)
        places = np.arange(len(groups))
        self._members = csr_array((np.ones(len(groups), np.float32), (groups, places)))

    def _scale(self, raw: np.ndarray) -> np.ndarray:
        scaling = self._ensemble.scaling
        if isinstance(self._ensemble, Committee):  # it works in float32 throughout
            return scaling.normal_scores(raw).T
        return scaling.apply(raw)

    def reasons(self, raw: np.ndarray, pairs: np.ndarray) -> Reasons:
        """For the first class of each row's pair against the second."""
        size = np.clip(_VALUES_AT_ONCE // raw.shape[1], _FEWEST_ROWS, _MOST_ROWS)
        blocks = (slice(start, start + size) for start in range(0, len(raw), size))
        parts = [self._of_block(raw[rows], pairs[rows]) for rows in blocks]
        return Reasons(*map(np.concatenate, zip(*parts, strict=True)))

    def _of_block(self, raw: np.ndarray, pairs: np.ndarray) -> Reasons:
        species, rivals = pairs.T
        others = self._scaled.T.take(rivals, axis=1).T  # laid out by feature, like the values
        contrast = Contrast(self._scale(raw), others, species, rivals)
        found = effects(self._ensemble, contrast, self._traits, self._scaled)
        found = np.ascontiguousarray((self._members @ found.T).T)
        rows = np.arange(len(raw))
        traits, sizes = np.zeros((len(raw), REASONS), int), np.zeros((len(raw), REASONS))
        for rank in range(REASONS):
            strongest = found.argmax(axis=1)
            traits[:, rank] = self._leaders[strongest]
            sizes[:, rank], found[rows, strongest] = found[rows, strongest], 0
        return Reasons(traits, raw[rows[:, None], traits], sizes)

    def sentences(
        self, reasons: Reasons, pairs: np.ndarray, features: Sequence[object], classes: np.ndarray
    ) -> list[str]:
        """One line of text for each row."""
        cited = np.unique(reasons.traits).tolist()
        words = dict(zip(cited, _in_ascii([features[trait] for trait in cited]), strict=True))
        usual: dict[tuple[int, ...], str] = {}

        def clause(trait: int, value: float, pair: list[int]) -> str:
            if (key := (trait, *pair)) not in usual:
                usual[key] = self._usual(trait, pair, classes)
            meaning, unit = words[trait]
            amount = f"{number(value)} {unit}" if unit and isfinite(value) else number(value)
            return f"{meaning}: {amount} ({usual[key]})"

        lines = []
        for pair, *row in zip(pairs.tolist(), *(part.tolist() for part in reasons), strict=True):
            cited_here = zip(*row, strict=True)
            clauses = [clause(trait, value, pair) for trait, value, size in cited_here if size > 0]
            lines.append(" | ".join(clauses) or NO_REASON)
        return lines

    def _usual(self, trait: int, pair: list[int], classes: np.ndarray) -> str:
        if not self._knows_species:
            return f"median of all species {number(self.typical[0, trait])}"
        return "typical " + ", ".join(
            f"{classes[c]} {number(self.typical[c, trait])}" for c in pair
        )


def _in_ascii(names: Sequence[object]) -> list[tuple[str, str]]:
    """`in_words`, without our signs, which would cost a CSV file its plain encoding."""
    signs = str.maketrans({"°": " deg", "²": "2", "³": "3"})
    return [
        (meaning if meaning == name else meaning.translate(signs), unit.translate(signs).strip())
        for name, (meaning, unit) in zip(names, in_words(names), strict=True)
    ]
