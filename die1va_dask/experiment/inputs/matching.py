"""Finding the ids of a labels table within file names."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from die1va_dask.errors import InputError
from die1va_dask.experiment.inputs.naming import ATOM, TREE_WORDS, Name, tree_numbers
from die1va_dask.store.tables.text import fold, grouped, listing

Key = tuple[str, ...]


class Ids:
    """Ids, looked up whatever their case, separators and leading zeros."""

    def __init__(self, ids: Iterable[str]) -> None:
        self._by_key = grouped(ids, _key)
        keys = [key for key in self._by_key if key]
        self.longest = max(map(len, keys), default=0)
        self.some_start_with_letters = any(key[0].isalpha() for key in keys)

    def find(self, text: str) -> str | None:
        """The id that `text` spells. Where several nearly do, only the closest will serve."""
        ids = self._by_key.get(_key(text), [])
        for spelling in (str, fold):
            if len(close := [each for each in ids if spelling(each) == spelling(text)]) == 1:
                return close[0]
        if len(ids) > 1:
            raise InputError(
                f"{text!r} could be any of the labels' ids {listing(ids)}: rename them"
            )
        return ids[0] if ids else None


@dataclass(frozen=True)
class _Match:
    id: str
    start: int
    end: int


def match_names(names: Sequence[Name], ids: Ids) -> list[str | None]:
    """Each name's id, or None.

    An id with letters may stand anywhere in a name. An id of digits alone could as well be a
    parameter, so it must stand where the names keep the number of the tree.
    """
    found = [_by_letters(name, ids) for name in names]
    for rows in grouped(range(len(names)), lambda row: _opening(names[row].own)).values():
        numbered = _by_digits([names[row] for row in rows], ids)
        for row, match in zip(rows, numbered, strict=True):
            found[row] = found[row] or match
    _check_prefixes(names, found)
    return [match.id if match else None for match in found]


def _key(text: str) -> Key:
    return tuple(atom.lstrip("0") or "0" for atom in ATOM.findall(fold(text)))


def has_letters(text: str) -> bool:
    return any(map(str.isalpha, text))


def _opening(text: str) -> str:
    """What comes before the first digit. Names that share it follow one scheme."""
    return re.split(r"\d", fold(text), maxsplit=1)[0]


def _matches(text: str, ids: Ids) -> Iterator[_Match]:
    """Ids that fill whole words of `text`, or follow letters as 10 does in tree10."""
    atoms = list(ATOM.finditer(text))
    for first, atom in enumerate(atoms):
        if first and atoms[first - 1].end() == atom.start():
            letters = atoms[first - 1][0].casefold()
            # Where ids include A5, the file B5 is not tree 5.
            if atom[0].isalpha() or (ids.some_start_with_letters and letters not in TREE_WORDS):
                continue
        for last in atoms[first : first + ids.longest]:
            ends_word = not text[last.end() : last.end() + 1].isalnum()
            if ends_word and (found := ids.find(text[atom.start() : last.end()])):
                yield _Match(found, atom.start(), last.end())


def _longest(matches: Iterable[_Match]) -> list[_Match]:
    """Those that are not part of a longer one."""
    found = list(matches)
    return [
        match
        for match in found
        if not any(o is not match and o.start <= match.start and match.end <= o.end for o in found)
    ]


def _by_letters(name: Name, ids: Ids) -> _Match | None:
    for whole in (name.file, name.file.rpartition("/")[2], name.file.rpartition(".")[0]):
        if has_letters(whole) and not name.inner and (found := ids.find(whole)):
            return _Match(found, 0, 0)
    matches = _longest(m for m in _matches(name.full, ids) if has_letters(m.id))
    if len({match.id for match in matches}) > 1:
        raise _ambiguous(f"{name.file} holds the ids {listing(match.id for match in matches)}")
    return matches[0] if matches else None


def _by_digits(names: list[Name], ids: Ids) -> list[_Match | None]:
    numbers = [tree_numbers(name.own) for name in names]
    places, rivals = _tree_places(numbers)
    chosen: list[_Match | None] = []
    seen: dict[int, str] = {}
    for name, own in zip(names, numbers, strict=True):
        chosen.append(None)
        for match in _longest(m for m in _matches(name.own, ids) if not has_letters(m.id)):
            covered = [i for i, n in enumerate(own) if match.start <= n.start() < match.end]
            if (places | rivals).intersection(covered):
                seen.setdefault(covered[0], f"{match.id} in {name.file}")
            if places.intersection(covered):
                chosen[-1] = match
    if len(seen) > 1 and any(chosen):
        raise _ambiguous(f"ids match at different places in the names ({listing(seen.values())})")
    return chosen


def _tree_places(numbers: list[list[re.Match[str]]]) -> tuple[set[int], set[int]]:
    """The first number of a name, and later ones that vary more than all before them.

    Also their rivals, which vary just as much, and so could as well be the tree's number.
    """
    places, rivals, most = set(), set(), 0
    for place in range(max(map(len, numbers))):
        variety = len({own[place][0] for own in numbers if place < len(own)})
        if variety > most:
            places.add(place)
            most = variety
        elif variety == most > 1:
            rivals.add(place)
    return places, rivals


def _check_prefixes(names: Sequence[Name], found: list[_Match | None]) -> None:
    """The 5 in north_5 and in south_5 need not be the same tree."""
    first: dict[str, tuple[Key, Name]] = {}
    for name, match in zip(names, found, strict=True):
        if match and not has_letters(match.id):
            before = _key(name.own[: match.start].rpartition("/")[2])
            earlier, other = first.setdefault(match.id, (before, name))
            if earlier != before:
                raise _ambiguous(f"both {other.file} and {name.file} hold the id {match.id}")


def _ambiguous(problem: str) -> InputError:
    return InputError(f"{problem}: say which part of a name is the id with --id-pattern")
