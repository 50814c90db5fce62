"""Telling numbers from text, many cells at a time."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# What a cell holds. The last three kinds are numbers that depend on the table's decimal mark.
EMPTY, MISSING, TEXT, NUMBER, DECIMAL_COMMA, COMMA_OR_THOUSANDS, POINT_OR_THOUSANDS = range(7)

MISSING_WORDS = (
    *("na", "n/a", "n.a.", "<na>", "nan", "-nan", "null", "none", "-", "--", "–", "—", ".", "?"),
    *("#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"),
)
_PLAIN = r"^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)$"
_THOUSANDS = r"^[^\d.,]*[1-9]\d{0,2}[.,]\d{3}\D*$"


def parse_cells(cells: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """The value (NaN if there is none) and the kind of each string."""
    values = np.full(len(cells), np.nan)
    kinds = np.full(len(cells), EMPTY, np.int8)
    lengths = pc.binary_length(cells).to_numpy()

    plain = (lengths > 0) & _mask(pc.equal(pc.ascii_ltrim(cells, "0123456789.eE+-"), ""))
    try:
        values[plain] = cells.filter(plain).cast(pa.float64())
        kinds[plain] = NUMBER
    except pa.ArrowInvalid:  # digits that are no number, such as a date
        plain[:] = False
    others = (lengths > 0) & ~plain
    if others.any():
        values[others], kinds[others] = _parse_slowly(cells.filter(others))

    short = plain & (lengths >= len("1.234")) & (lengths <= len("-123.456"))
    suspects = np.flatnonzero(short | (others & (kinds >= NUMBER)))
    unsure = suspects[_mask(pc.match_substring_regex(cells.take(suspects), _THOUSANDS))]
    kinds[unsure] = np.where(kinds[unsure] == NUMBER, POINT_OR_THOUSANDS, COMMA_OR_THOUSANDS)
    return values, kinds


def _parse_slowly(cells: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    cells = pc.replace_substring(pc.ascii_lower(pc.utf8_trim_whitespace(cells)), "−", "-")
    pointed = pc.replace_substring(cells, ",", ".")
    number = _mask(pc.match_substring_regex(pointed, _PLAIN))
    values = np.full(len(cells), np.nan)
    values[number] = pointed.filter(number).cast(pa.float64())
    cases = {
        DECIMAL_COMMA: number & _mask(pc.not_equal(cells, pointed)),
        NUMBER: number,
        EMPTY: _mask(pc.equal(cells, "")),
        MISSING: _mask(pc.is_in(cells, pa.array(MISSING_WORDS))),
    }
    return values, np.select(list(cases.values()), list(cases), TEXT)


def _mask(flags: pa.Array) -> np.ndarray:
    return flags.to_numpy(zero_copy_only=False)
