"""A colour and a shape for each species."""

from typing import NamedTuple

from die1va_dask.inventory.plot.result import NOT_NAMED, Inventory
from die1va_dask.report.figures import style

# Six colours and seven shapes, taken in turn, make 42 pairs. Neighbours differ in both.
_COLOURS = (*style.COLOURS, style.SKY)
_OUTLINES = {
    "circle": "M-5 0a5 5 0 1 0 10 0a5 5 0 1 0-10 0z",
    "triangle": "M0-6L5.5 4H-5.5z",
    "square": "M-4.5-4.5h9v9h-9z",
    "diamond": "M0-6.5L4.5 0L0 6.5L-4.5 0z",
    "inverted_triangle": "M0 6L5.5-4H-5.5z",
    "star": "M0-6.5L1.5-2H6.2L2.4.8L3.8 5.3L0 2.5L-3.8 5.3L-2.4.8L-6.2-2H-1.5z",
    "plus": "M-2-5.5h4v3.5h3.5v4H2v3.5h-4V2h-3.5v-4H-2z",
    "x": "M-4-4l8 8M4-4l-8 8",
}


class Symbol(NamedTuple):
    colour: str
    marker: str
    """By bokeh's name."""

    @property
    def outline(self) -> str:
        """The same shape as an SVG path, for legends and tables."""
        return _OUTLINES[self.marker]


UNNAMED = Symbol(style.INK, "x")
ANY_SPECIES = Symbol(style.GREY, "circle")


def species_symbols(inventory: Inventory) -> dict[str, Symbol]:
    """The commonest species come first, and get the plainest symbols."""
    stems = inventory.trees["final_species"].value_counts(sort=False).sort_index()
    by_stems = stems.sort_values(ascending=False, kind="stable").index
    names = dict.fromkeys([*by_stems, *inventory.composition["species"]])
    species = [name for name in names if name not in ("", NOT_NAMED)]
    return {
        name: Symbol(_COLOURS[place % len(_COLOURS)], style.MARKERS[place % len(style.MARKERS)])
        for place, name in enumerate(species)
    }
