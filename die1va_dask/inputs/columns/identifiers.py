"""Columns that say which tree a row is, or where it stands, and measure nothing.

Trees are often listed or planted species by species, so such a column can give the species away.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np

from die1va_dask.inputs.columns.identifier_values import (
    MOST_OF_A_KIND,
    counters,
    map_coordinates,
    whole,
)

_ID, _PLOT, _COORDINATE = "named like an id", "named like a plot", "named like a coordinate"
_COUNTER = "values like row or plot numbers"

# The patterns see a name as `_words` gives it. Their `_?` lets the words run together.
_TREE = (
    "tree|stem|plant|individual|indiv|ind|specimen|sample|object|obj|row|record|rec|obs|"
    "observation|case|serial|seq|scan|cloud|model|qsm|file|census|field|tag|lfd|"
    "baum|stamm|arbre|tige|arbol|arvore|albero|boom|puu|trad|strom|drzewa"
)
_PLACE = (
    "(?:sub|sample|field)?_?(?:plot|quadrat|site|stand|block|transect|compartment|parcel)|"
    "forest|region|location|locality|cluster|tile|grid|group|station|placette|parcelle|parcela|"
    "peuplement|rodal|talhao|sitio|probeflaeche|probeflache|bestand|standort|abteilung|parzelle|"
    "koeala|provyta|plt|probekreis|versuchsflaeche|versuchsflache|proefvlak|perceel"
)
_NUMBER = "id|no|nr|nro|num|numb|number|nummer|numero|numer|cislo|code|key|tag|idx|label|name"


def _numbered(things: str) -> str:
    """As in `tree_no`, `Baumnummer`, `n_arbre` and `tag_no_2016`. But `num_stem` counts stems."""
    number_first = rf"(?:{_NUMBER}|n(?=_[ap]))_?(?!_?(?:stem|tree|plant|obs|sample))(?:{things})"
    return rf"(?:(?:{things})_?(?:{_NUMBER})|{number_first})(?:_0)?"


_SURE_PLOT = re.compile(rf"(?:sub_?)?plot|{_numbered(_PLACE)}")
_SURE_ID = re.compile(rf"(?:\w+_)?(?:id|fid|oid|objectid|uid)|{_numbered(_TREE)}")
# These name measures too, such as the mass of the `stem`, but those are seldom whole numbers.
_LIKELY_PLOT = re.compile(rf"(?:{_PLACE})(?:_0)?")
_LIKELY_ID = re.compile(
    rf"{_TREE}|{_NUMBER}|#|index|gid|pk|cn|(?:\w+_)?(?:id|fid|objectid)_\w+|(?:\w+_)?tag(?:_0)?|"
    r"(?:point|seg|segment|crown|feature|unique|global|tls|las)id|"
    r"(?:stem|tree)tag(?:_0)?|(?:row|tree)_?(?:index|names)|level_0|models|"
    r"(?:(?:qsm|model)_?)?(?:iteration|iter|run|replicate|rep)"
)

# Words that may surround the axis in a coordinate's name. `crown_x_width` has others.
_AROUND = (
    "stem|tree|base|root|plot|map|point|pt|gps|gnss|geo|local|global|world|field|tls|centroid|"
    "center|centre|loc|location|pos|position|coord|coords|coordinate|koord|koordinate|decimal|"
    "dec|dd|deg|degrees|m|meters|metres|ft|proj|bng|os|gk|rd|rel|baum|stamm|arbre|"
    "(?:utm|wgs|etrs|epsg|nad|osgb|lv|lambert|l|tm|zone)(?:_0(?:_[ns])?)?"
)
_AXES = {
    "x": "easting|eastings|longitude?|lon|lng|rechtswert|ostwert|long|east|ost|este|[glpq]?x|e",
    "y": "northing|northings|latitude?|lat|hochwert|nordwert|north|nord|norte|[glpq]?y|n",
    "z": "z",
}
_ANY_AXIS = "|".join(f"(?P<{axis}>{words})" for axis, words in _AXES.items())
_COORDINATE_NAME = re.compile(rf"(?:(?:{_AROUND})_?)*?(?:{_ANY_AXIS})(?:_?(?:{_AROUND}))*")
# Without one of these, as in `x`, `N` or `long`, a name is a coordinate only beside its partner.
_SURELY_A_PLACE = re.compile(
    r"ing|itude|wert|oord|utm|gps|^(?:lat|lon)(?:_d\w+)?$|(?:loc|pos|point)_?[xy]|[xy]_?(?:loc|pos)"
)
_WITHIN_A_QUADRAT = {"lx", "ly", "qx", "qy"}  # these start again in each, so they place no tree
# Beside all four points of the compass, `north` and `east` are the radii of a crown.
_SOUTH, _WEST = {"s", "south", "sud", "sued", "sur"}, {"w", "west", "oeste"}
_NORTH_OR_EAST = {"n", "north", "nord", "norte", "e", "east", "ost", "este"}

_MEASURE = re.compile(
    r"height|dbh|diam|girth|volume|mass|weight|density|length|width|depth|radius|angle|rank|"
    r"(?:^|_)(?:age|bhd|hohe|hoehe|hauteur|altura)(?:_|$)"
)


def identifier_columns(names: Sequence[str], values: np.ndarray) -> dict[int, str]:
    """Row numbers, ids, plots and coordinates: each one's position, and the reason in words.

    `values` is rows by columns, with NaN for a gap.
    """
    spelt = _words(names)
    reasons = dict.fromkeys(map_coordinates(values), "values like map coordinates")
    reasons |= dict.fromkeys(counters(values), _COUNTER)
    # A diameter that the models of each tree share has the runs of a plot number.
    reasons = {c: reason for c, reason in reasons.items() if not _MEASURE.search(spelt[c])}
    # A long series such as site_1, site_2 and so on is a wide table's features.
    lone_names = (name for name, count in Counter(spelt).items() if count <= MOST_OF_A_KIND)
    meanings = {name: meaning for name in lone_names if (meaning := _meaning(name))}
    for column, name in enumerate(spelt):
        if name in meanings:
            reason, sure = meanings[name]
            if sure or whole(values[:, column]):
                reasons[column] = reason
    reasons |= dict.fromkeys(_coordinates(spelt), _COORDINATE)
    return dict(sorted(reasons.items()))


def coordinate_pair(names: Sequence[str]) -> tuple[str, str] | None:
    """The columns named like x and y, if there is exactly one such pair."""
    axes = _coordinates(["" if name in _WITHIN_A_QUADRAT else name for name in _words(names)])
    x, y = ([str(names[c]) for c in axes if axes[c] == axis] for axis in "xy")
    return (x[0], y[0]) if len(x) == len(y) == 1 else None


def numbers_the_trees(name: str, values: np.ndarray) -> bool:
    """Whether a column is one of ids or row numbers, and not of plots, coordinates or measures."""
    return identifier_columns([name], values[:, None]).get(0) in (_ID, _COUNTER)


def names_a_measure(name: str) -> bool:
    return bool(_MEASURE.search(_words([name])[0]))


def names_a_plot(name: str) -> bool:
    meaning = _meaning(_words([name])[0])
    return meaning is not None and meaning[0] == _PLOT


def _words(names: Sequence[str]) -> list[str]:
    """`plot_id_0` for `PlotID 2016`: small letters without accents, and 0 for any number.

    The names are treated as one text, since a wide table has very many.
    """
    text = "\n".join(str(name).replace("\n", " ") for name in names)
    text = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))
    text = re.sub(r"\d+", "_0_", re.sub("(?<=[a-z])(?=[A-Z])", "_", text)).lower()
    shapes = text.split("\n")[: len(names)]
    spelt = {shape: "_".join(re.findall(r"[^\W_]+|^[#%]|%", shape)) for shape in set(shapes)}
    return [spelt[shape] for shape in shapes]


def _meaning(name: str) -> tuple[str, bool] | None:
    """What a name suggests, and whether the name alone settles it."""
    for pattern, meaning in (
        (_SURE_PLOT, (_PLOT, True)),
        (_SURE_ID, (_ID, True)),
        (_LIKELY_PLOT, (_PLOT, False)),
        (_LIKELY_ID, (_ID, False)),
    ):
        if pattern.fullmatch(name):
            return meaning
    return None


def _coordinates(spelt: list[str]) -> dict[int, str]:
    """The axis of each column that is named like a coordinate."""
    parts = {}
    names = set(spelt)
    if names & _SOUTH and names & _WEST:
        names -= _NORTH_OR_EAST
    for name in names:
        if (match := _COORDINATE_NAME.fullmatch(name)) and (axis := match.lastgroup):
            surroundings = name[: match.start(axis)] + name[match.end(axis) :]
            parts[name] = axis, surroundings
    present = set(parts.values())
    axes = {
        name: axis
        for name, (axis, surroundings) in parts.items()
        if {("x", surroundings), ("y", surroundings)} <= present or _SURELY_A_PLACE.search(name)
    }
    return {column: axes[name] for column, name in enumerate(spelt) if name in axes}
