"""What a feature is called, and the words and units that descriptions share."""

from typing import NamedTuple

from die1va_dask.qsm.measures.distributions import Distribution

NO_UNIT = "dimensionless"


class Description(NamedTuple):
    name: str
    family: str
    text: str
    unit: str
    turns: bool  # whether it changes when the tree is turned about the vertical


class Term(NamedTuple):
    """A quantity in words, with its unit, and whether it turns with the tree."""

    words: str
    unit: str = NO_UNIT
    turns: bool = False

    def over(self, other: "Term") -> "Term":
        if self.unit == other.unit:
            unit = NO_UNIT
        elif other.unit == NO_UNIT:
            unit = self.unit
        else:
            unit = f"{'1' if self.unit == NO_UNIT else self.unit}/{other.unit}"
        return Term(f"{self.words}, divided by {other.words}", unit, self.turns or other.turns)

    def named(self, name: str, family: str) -> Description:
        sentence = f"{self.words[0].upper()}{self.words[1:]}."
        return Description(name, family, sentence, self.unit, self.turns)

    def turning(self, turns: bool = True) -> "Term":
        return Term(self.words, self.unit, turns)


FIFTHS = ("0", "0.2", "0.4", "0.6", "0.8", "1")
ORDINALS = {1: "first", 2: "second", 3: "third"}
QUANTITIES = {
    "Vol": Term("wood volume", "L"),
    "Are": Term("bark area", "m²"),
    "Len": Term("length", "m"),
    "Num": Term("number"),
}
POPULATIONS = {"Cyl": "all cylinders", "Branch": "branches", "Branch1": "first-order branches"}
KEYS = {
    "Dia": "diameter (1 cm classes, up to the thickest)",
    "Hei": "height (1 m classes, up to the treetop)",
    "Zen": "angle from the vertical (10° classes, up to 180°)",
    "Ang": "angle to the parent branch (10° classes, up to 180°)",
    "Azi": "compass direction (10° classes, anticlockwise from the -x axis)",
    "Ord": "branching order (up to the highest)",
}


def amount_of(distribution: Distribution) -> Term:
    words, unit, _ = QUANTITIES[distribution.quantity]
    return Term(f"the {words} of {POPULATIONS[distribution.population]}", unit)


def digits(codes: str) -> tuple[tuple[int, ...], ...]:
    """Parameter lists as the catalogue writes them: "01 12" gives (0, 1), (1, 2)."""
    return tuple(tuple(map(int, code)) for code in codes.split())
