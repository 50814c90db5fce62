"""What a column of species holds: whole names, epithets that need their genus, or measurements."""

import re
from collections import Counter
from collections.abc import Collection

import numpy as np

from die1va_dask.inputs.columns.identifiers import names_a_measure
from die1va_dask.tables.table import header_key
from die1va_dask.tables.text import fold, grouped

GENUS_NAMES = ("genus", "tree_genus", "genus_name", "gattung", "genre", "genero", "género")
_SPECIES_HEADER = re.compile(
    r"(tree)?(species|specific|sp|spp|art|esp[eèé]ce|especie|espécie)?(name|epithet|epitheton)?"
)
_LATIN_EPITHET = re.compile(r"([x×] ?)?([a-z-]{2,}(a|us|um|is|i|ae|ns|x|or|ur|es|ense)|spp?)\b")
_BINOMIAL = re.compile(r"[A-Z][a-z]+ (?!(subsp|ssp|var|f)\b)[a-z×]")

_CODE_HEADER = re.compile(r"species|^spp?(cd|id|no|nr)?$|code|taxon|class|^(baum)?art$|essence")
_AMOUNT_HEADER = re.compile(r"area|count|[_ (][cm]?m[23]?\)?$")
_FEW_CLASSES = 12  # this many numbers are classes, whatever they stand for
_TREES_PER_CODE = 3  # on average; finer measurements seldom repeat as often


def with_genus(header: str, species: list[str], genera: list[str]) -> list[str | None]:
    """Each species with its genus in front, if the column holds epithets such as `alba`.

    None stands for an epithet without a genus. Codes and common names stay as they are.
    """
    if not _SPECIES_HEADER.fullmatch(header_key(header)):
        return list(species)
    pairs = list(zip(genera, species, strict=True))
    bare = {(genus, name) for genus, name in pairs if genus and _lacks_genus(genus, name)}
    genera_of = grouped(bare, lambda pair: fold(pair[1]))
    latin = sum(bool(_LATIN_EPITHET.match(name)) for name in genera_of)
    epithets = 2 * latin > len(genera_of) or any(len(found) > 1 for found in genera_of.values())

    def whole_name(genus: str, name: str) -> str | None:
        if not genus:
            return None if epithets and _LATIN_EPITHET.fullmatch(fold(name)) else name
        if short := re.fullmatch(rf"{re.escape(genus[0])}\. ?(.+)", name, re.IGNORECASE):
            return f"{genus} {short[1]}"
        return f"{genus} {name}" if epithets and (genus, name) in bare else name

    return [whole_name(genus, name) for genus, name in pairs]


def _lacks_genus(genus: str, name: str) -> bool:
    first_word = re.split(r"[ _.]", fold(name))[0]
    return first_word not in ("", fold(genus), fold(genus)[0]) and not _BINOMIAL.match(name)


def are_measurements(header: str, numbers: Collection[float]) -> bool:
    """Whether the numeric labels of trees, one each, are measurements rather than codes."""
    trees = Counter(numbers)
    if len(trees) <= _FEW_CLASSES:
        return False
    values = np.sort(list(trees))
    whole, named_as_codes = (values % 1 == 0).all(), _CODE_HEADER.search(header_key(header))
    repeated = len(numbers) >= _TREES_PER_CODE * len(trees)
    if not whole:  # codes may be written genus.species, as in 12.3
        return not (named_as_codes and repeated)
    if named_as_codes:
        return False
    if not repeated or names_a_measure(header) or _AMOUNT_HEADER.search(fold(header)):
        return True
    # Classes are numbered from 0 or 1 without a gap, or have codes far apart, such as 202 and 316.
    # A rounded measurement fills most of its range, from wherever that starts.
    steps = np.diff(values).astype(np.int64)
    numbered = values[0] in (0, 1) and (steps == 1).all()
    return not numbered and bool((steps == np.gcd.reduce(steps)).mean() > 0.5)
