"""Finding the ids of a labels table within file names."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from die1va_dask.errors import InputError
from die1va_dask.inputs.labels.naming import (
    ATOM,
    GIVE_ID_PATTERN,
    MODEL_WORDS,
    PLOT_WORDS,
    TREE_WORDS,
    Key,
    Name,
    key_of,
    names_of_its_cloud,
    names_with_file,
    names_with_word,
    tree_numbers,
    without_tool_prefix,
)
from die1va_dask.inputs.labels.plots import Plots
from die1va_dask.tables.text import fold, grouped, listing

_EARLIEST_YEAR = 1900  # a number this large after the id is taken for a year or a date
FEW_MODELS = 5  # TreeQSM makes this many of a tree by default, and few plants have more stems


class Ids:
    """Ids, looked up whatever their case, separators and leading zeros."""

    def __init__(self, ids: Iterable[str]) -> None:
        self._by_key = grouped(ids, key_of)
        keys = [key for key in self._by_key if key]
        self.longest = max(map(len, keys), default=0)
        self.some_start_with_letters = any(key[0].isalpha() for key in keys)
        self.shapes = set(map(_shape, keys))

    def find(self, text: str) -> str | None:
        """The id that `text` spells. Where several nearly do, only the closest will serve."""
        ids = self._by_key.get(key_of(text), [])
        for spelling in (str, fold):
            if len(close := [each for each in ids if spelling(each) == spelling(text)]) == 1:
                return close[0]
        if len(ids) > 1:
            raise InputError(
                f"{text!r} could be any of the labels' ids {listing(ids)}: rename them"
            )
        return ids[0] if ids else None


@dataclass(frozen=True)
class Match:
    """An id, and where it stands in a name."""

    id: str
    text: str
    start: int
    end: int

    @property
    def before(self) -> Key:
        """The words in front of it, less the folders and the tool's prefix."""
        return key_of(without_tool_prefix(self.text[: self.start].rpartition("/")[2]))

    def elsewhere(self, name: Name) -> Key:
        """The folders, and the words after it. A last lone letter marks a stem, as in 12_b."""
        after = key_of(self.text[self.end :])
        if len(after) == 1 and len(after[0]) == 1:
            after = ()
        return (*key_of("/".join(name.folders)), "/", *after)


@dataclass(frozen=True)
class Matches:
    trees: list[str | None]  # of the labels table, for each name
    in_other_plots: list[str]  # files whose id the table has, but for a tree in another plot
    by_number_alone: list[int]  # positions of the names, such as Tf10 matched by 10
    after_a_number: list[list[int]]  # the same, of names such as oak_6_1 and oak_6_2, by prefix
    plot_unconfirmed: list[str]  # files with words around the id, none of which is the tree's plot


def match_names(names: Sequence[Name], ids: Ids, plots: Plots) -> Matches:
    """Each name's tree in the labels table, if it has one.

    An id with letters may stand anywhere in a name. An id of digits alone could as well be a
    parameter, so it must stand where the names keep the number of the tree.
    """
    found = [_by_letters(name, ids) for name in names]
    for rows in grouped(range(len(names)), lambda row: _opening(names[row].own)).values():
        if not all(found[row] for row in rows):
            numbered = _by_digits([names[row] for row in rows], ids, plots)
            for row, match in zip(rows, numbered, strict=True):
                found[row] = found[row] or match
    found = [match or _by_other_name(name, ids) for name, match in zip(names, found, strict=True)]
    return _within_plots(names, {row: m for row, m in enumerate(found) if m}, ids, plots)


def _within_plots(
    names: Sequence[Name], found: dict[int, Match], ids: Ids, plots: Plots
) -> Matches:
    """Keep the matches that the rest of the name does not speak against."""
    words = {row: (match.before, match.elsewhere(names[row])) for row, match in found.items()}
    agreeing = {row for row, match in found.items() if plots.agree(match.id, *words[row])}
    confirmed = {_surroundings(names[row], found[row]) for row in agreeing}
    confirmed_lengths = set(map(len, confirmed))
    known_plots = {names[row].file for row in agreeing if names[row].inner}
    trees: list[str | None] = [None] * len(names)
    for row, match in found.items():
        # Where the file north is a plot of the table, the file west is one that it lacks.
        if names[row].inner and match.text and known_plots and names[row].file not in known_plots:
            continue
        around = _surroundings(names[row], match)
        if around and around not in confirmed:
            # Where north_5 names its plot, south_6 names one too, though the table lacks it.
            unknown_plot = len(around) in confirmed_lengths
            # A table that lists P1_T5 would list P2_T5 in full as well.
            spelt_out = _shape(around + key_of(match.id)) in ids.shapes
            if unknown_plot or (spelt_out and any(map(str.isdigit, around))):
                continue
        trees[row] = plots.tree(match.id, *words[row], names[row].file)
    kept = {row: replace(found[row], id=tree) for row, tree in enumerate(trees) if tree}
    _check_surroundings(names, kept)
    by_number = [
        row
        for row, match in kept.items()
        if row not in agreeing
        and not has_letters(match.id)
        and has_letters("".join(set(match.before) - TREE_WORDS))
    ]
    second = [r for r in kept if r not in agreeing and _follows_a_number(names[r], found[r])]
    by_prefix = grouped(second, lambda row: found[row].before)
    strangers = [names[row].shown for row in found if not trees[row]]
    unconfirmed = [
        names[row].file
        for row, match in kept.items()
        if row not in agreeing and plots.has_named_plot(match.id)
        if names[row].inner or has_letters("".join(_surroundings(names[row], found[row])))
    ]
    return Matches(trees, strangers, by_number, list(by_prefix.values()), unconfirmed)


def _follows_a_number(name: Name, match: Match) -> bool:
    """Whether an earlier number, which is no date and no plot as in P3, could be the tree's."""
    if has_letters(match.id) or match.before[-2:-1] == ("p",):
        return False
    earlier = (number for number in tree_numbers(name.own) if number.end() <= match.start)
    return any(_whole_part(number[0]) < _EARLIEST_YEAR for number in earlier)


def _whole_part(number: str) -> int:
    return int(number.partition(".")[0])


def _shape(key: Key) -> Key:
    return tuple("0" if word.isdigit() else word for word in key)


def has_letters(text: str) -> bool:
    return any(map(str.isalpha, text))


def _opening(text: str) -> str:
    """What comes before the first digit. Names that share it follow one scheme."""
    return re.split(r"\d", fold(text), maxsplit=1)[0]


def _matches(text: str, ids: Ids) -> Iterator[Match]:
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
                yield Match(found, text, atom.start(), last.end())


def _longest(matches: Iterable[Match]) -> list[Match]:
    """Those that are not part of a longer one."""
    found = list(matches)
    return [
        match
        for match in found
        if not any(o is not match and o.start <= match.start and match.end <= o.end for o in found)
    ]


def _by_letters(name: Name, ids: Ids) -> Match | None:
    for whole in (name.file, name.file.rpartition("/")[2], name.file.rpartition(".")[0]):
        if has_letters(whole) and not name.inner and (found := ids.find(whole)):
            return Match(found, "", 0, 0)
    for whole in names_with_file(name):
        if found := ids.find(whole):
            return Match(found, "", 0, 0)
    start = _start_of_tree(name, name.full)
    matches = _longest(m for m in _matches(name.full, ids) if has_letters(m.id) and m.end > start)
    if len({match.id for match in matches}) > 1:
        raise _ambiguous(f"{name.file} holds the ids {listing(match.id for match in matches)}")
    return matches[0] if matches else None


def _by_other_name(name: Name, ids: Ids) -> Match | None:
    """The one id, if there is just one, that calls the tree by its scan or by a word and number."""
    others = [*names_of_its_cloud(name), *names_with_word(name)]
    found = list(filter(None, map(ids.find, others)))
    if len(found) != 1:
        return None
    text = name.inner
    return Match(found[0], text, 0, len(text))


def _by_digits(names: list[Name], ids: Ids, plots: Plots) -> list[Match | None]:
    """Names of one scheme keep the tree's number in one place, counted among their numbers."""
    numbers = list(map(_numbers_in, names))
    candidates = [_by_place(name, own, ids) for name, own in zip(names, numbers, strict=True)]
    settled = _place_after_plot(candidates, plots)
    if settled is not None:
        return [own.get(settled) for own in candidates]

    values = [
        {own[place][0] for own in numbers if place < len(own)}
        for place in range(max(map(len, numbers)))
    ]
    places, rivals = _tree_places(values)
    in_order = [sorted(map(_whole_part, found)) for found in values]
    # With a first number of its own in each of many names, that number is no plot.
    one_each = len(names) > FEW_MODELS and bool(values) and len(values[0]) == len(names)
    chosen: list[Match | None] = []
    seen: dict[int, str] = {}
    for name, own, matches in zip(names, numbers, candidates, strict=True):
        starts = {match: place for place, match in reversed(matches.items())}
        for place in sorted((places | rivals) & matches.keys()):
            seen.setdefault(starts[matches[place]], f"{matches[place].id} in {name.file}")
        last = max(places & matches.keys(), default=None)
        chosen.append(None if last is None else matches[last])
        if last is not None and len(seen) == 1:
            matches = {last: matches[last]} if one_each else matches
            _check_later_numbers(name, own, matches, last, in_order)
    if len(seen) > 1 and any(chosen):
        raise _ambiguous(f"ids match at different places in the names ({listing(seen.values())})")
    return chosen


def _start_of_tree(name: Name, text: str) -> int:
    """A tree in a file of several has a name of its own, so the file's name is no id of it."""
    return text.rfind("/") + 1 if name.inner else 0


def _numbers_in(name: Name) -> list[re.Match[str]]:
    start = _start_of_tree(name, name.own)
    return tree_numbers(" " * start + name.own[start:])


def _by_place(name: Name, numbers: list[re.Match[str]], ids: Ids) -> dict[int, Match]:
    """The id of digits that covers each of a name's numbers."""
    return {
        place: match
        for match in _longest(m for m in _matches(name.own, ids) if not has_letters(m.id))
        for place, number in enumerate(numbers)
        if match.start <= number.start() < match.end
    }


def _place_after_plot(candidates: list[dict[int, Match]], plots: Plots) -> int | None:
    """The place of the 5 in P1_5, if the table shows that the names start with their plots."""
    verdicts = [
        (place, plots.agree(match.id, match.before))
        for matches in candidates
        for place, match in matches.items()
    ]
    tried = Counter(place for place, _ in verdicts)
    agreeing = Counter(place for place, verdict in verdicts if verdict)
    return next((p for p, count in agreeing.most_common() if 2 * count >= tried[p]), None)


def _tree_places(values: list[set[str]]) -> tuple[set[int], set[int]]:
    """The first number of a name, and later ones that vary more than all before them.

    Also their rivals, which vary just as much, and so could as well be the tree's number.
    """
    places, rivals, most = set(), set(), 0
    for place, variety in enumerate(map(len, values)):
        if variety > most:
            places.add(place)
            most = variety
        elif variety == most > 1:
            rivals.add(place)
    return places, rivals


def _check_later_numbers(
    name: Name,
    numbers: list[re.Match[str]],
    matches: dict[int, Match],
    place: int,
    values: list[list[int]],
) -> None:
    """The id at `place` may be a plot, as in P1_5, unless the later numbers count models.

    `values` holds, for each place, the numbers that any name has there, in order.
    """
    match = matches[place]
    for later in range(place + 1, len(numbers)):
        found = values[later]
        if found[0] >= _EARLIEST_YEAR or numbers[later][0] == numbers[place][0]:
            continue
        counts_models = found[0] <= 1 and found[-1] - found[0] < len(found)
        varies_as_much = len(found) >= len(values[place])
        if match.before[-1:] == ("p",):
            doubtful = True
        elif counts_models:
            doubtful = varies_as_much and later in matches
        else:
            doubtful = varies_as_much or later in matches
        if doubtful and numbers[later].start() >= match.end:
            raise _ambiguous(
                f"the id could be {match.id} or {numbers[later][0]}, "
                f"at different places in {name.file}"
            )


def _surroundings(name: Name, match: Match) -> Key:
    """The words around an id that may tell its tree from another with that id."""
    before = match.before
    of_models = {i for i, word in enumerate(before) if word in MODEL_WORDS}
    words = [
        word
        for i, word in enumerate(before)
        if not (i in of_models or word in TREE_WORDS or (i - 1 in of_models and word.isdigit()))
    ]
    for word, number in pairwise(match.elsewhere(name)):
        if word in (*PLOT_WORDS, "p") and (number.isdigit() or len(number) == 1) and number != "/":
            words += [word, number]
    return tuple(words)


def _check_surroundings(names: Sequence[Name], found: dict[int, Match]) -> None:
    """The 5 in north_5 and in south_5 need not be the same tree, nor the T5 in P1_T5 and P2_T5."""
    first: dict[str, tuple[Key, Name]] = {}
    for row, match in found.items():
        around = _surroundings(names[row], match)
        earlier, other = first.setdefault(match.id, (around, names[row]))
        if earlier != around and other.inner and names[row].inner:
            raise InputError(
                f"both {other.file} and {names[row].file} hold a tree {match.id}: give the labels "
                "a column plot, whose values are in the files' names"
            )
        if earlier != around:
            raise _ambiguous(f"both {other.file} and {names[row].file} hold the id {match.id}")


def _ambiguous(problem: str) -> InputError:
    return InputError(f"{problem}: {GIVE_ID_PATTERN}")
