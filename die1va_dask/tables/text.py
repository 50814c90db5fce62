"""Text in cells: tidying, comparing, grouping and listing it."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from typing import TypeVar

K = TypeVar("K")
T = TypeVar("T")

_MONTH = (
    r"(jan|feb|mar|apr|may|jun|jul|aug|sept?|oct|nov|dec)(uary|ruary|ch|il|e|y|ust|[eo]?m?ber)?"
)
# What a spreadsheet would not keep as text, and so is typed with an apostrophe before it.
_REINTERPRETED = re.compile(
    rf"""
    (?!(0|[1-9]\d{{0,10}})\Z)                   # a short whole number survives as it is
    '*(
        [=+\-@\#\s＝＋－＠].* | .*\s             # formulas, error values, outer spaces
      | [(.,$€£]*\d[\d\s.,:/%()$€£-]*(e[+-]?\d+|\s[ap]m?|[ap]m)?    # numbers, dates, times
      | (\d+[\s./-]*)?{_MONTH}[\s.,/-]*\d[\d\s.,/-]* | \d+[\s./-]*{_MONTH}
      | true | false
    )
    """,
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_INVISIBLE = dict.fromkeys(map(ord, "\0\u00ad\u200b\ufeff"))


def tidy(cell: str) -> str:
    """What a cell says, without outer spaces, invisible characters or a shielding apostrophe."""
    if cell.startswith("'") and _REINTERPRETED.fullmatch(cell):
        return cell[1:]
    if cell.isascii() and "\0" not in cell:
        return cell.strip()
    return unicodedata.normalize("NFC", cell).translate(_INVISIBLE).strip()


def fold(text: str) -> str:
    """A key that is equal for texts that differ only in case, spacing or character width."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def spelling_key(text: str) -> str:
    """Equal for texts that differ only in case, spaces or a final full stop."""
    return fold(text).replace(" ", "").removesuffix(".")


def unify(texts: Iterable[str]) -> list[str]:
    """Give texts that differ only in case, spaces or a final full stop their commonest spelling."""
    spaced = [" ".join(text.split()) for text in texts]
    counts = Counter(spaced)
    keys = {text: spelling_key(text) for text in counts}
    spelling: dict[str, str] = {}
    for text in sorted(counts, key=lambda t: (-counts[t], t != t.capitalize(), len(t), t)):
        spelling.setdefault(keys[text], text)
    return [spelling[keys[text]] for text in spaced]


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def listing(items: Iterable[object], limit: int = 6) -> str:
    """The first few items on one line, and how many more there are."""
    texts = list(map(str, items))
    shown = ", ".join(" ".join(text.split()) for text in texts[:limit])
    return shown if len(texts) <= limit else f"{shown} and {len(texts) - limit:,} more"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def option(name: str, value: str | None = None) -> str:
    """An argument as both a command and a Python call spell it, for a message that both can get."""
    flag = f"--{name.replace('_', '-')}"
    if value is None:
        return f"{flag} (in Python, {name}=)"
    return f"{flag} {value} (in Python, {name}={value!r})"
