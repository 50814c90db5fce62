"""Whether the plot in a file's name is the one that the labels table gives its tree."""

from collections.abc import Collection, Iterator, Mapping
from itertools import pairwise

from die1va_dask.errors import InputError
from die1va_dask.inputs.columns.identifiers import names_a_plot
from die1va_dask.inputs.labels.naming import PLOT_WORDS, TREE_WORDS, Key, key_of
from die1va_dask.inputs.labels.reading import Labels
from die1va_dask.tables.table import header_key
from die1va_dask.tables.text import fold, grouped, listing

_MOST_PLOT_DIGITS = 3  # a longer bare number in front of an id is a year or a date
# Where a table calls a plot by one word of a set, the others are plots too.
_KINDRED_PLOTS = ({"north", "south", "east", "west"}, {"upper", "lower"})


class _Column:
    """One column of plots, sites or the like. `P1`, `Plot 01` and `1` are one plot."""

    def __init__(self, header: str, cells: Mapping[str, str], ids: Mapping[str, str]) -> None:
        """`cells` is by tree. `ids` has the id of each tree that shares one with others."""
        keys = {cell: key_of(cell) for cell in set(cells.values())}
        # The words that announce a plot's number: plot and p, site and s, or the header's own.
        self._word = next((word for word in PLOT_WORDS if word in fold(header)), "plot")
        self._announcers = {self._word, *key_of(header)[:1]} - TREE_WORDS
        if any(key[-1].isdigit() for key in keys.values() if key):
            self._announcers.add(self._word[0])
        self._spellings = {key for key in keys.values() if not all(map(str.isdigit, key))}
        for kindred in _KINDRED_PLOTS:
            if any((word,) in self._spellings for word in kindred):
                self._spellings |= {(word,) for word in kindred}
        self._stems = {key[0] for key in self._spellings if len(key) == 2 and key[1].isdigit()}
        self._longest = max(map(len, self._spellings), default=0)
        self.plots = {tree: self.plot(keys[cell]) for tree, cell in cells.items()}
        self.by_id_and_plot = grouped(ids, lambda tree: (ids[tree], self.plots[tree]))
        self.is_numbered = all(_is_a_number(plot) for plot in self.plots.values() if plot)

    def plot(self, key: Key) -> Key:
        return key[1:] if len(key) > 1 and key[0] in self._announcers else key

    def named_in(self, *phrases: Key) -> set[Key]:
        """The column's own plots, and others spelt like them."""
        return {self.plot(name) for words in phrases for name in self._names_in(words)}

    def _names_in(self, words: Key) -> Iterator[Key]:
        spans = (words[i : i + n + 1] for i in range(len(words)) for n in range(self._longest))
        yield from (span for span in spans if span in self._spellings)
        for word, number in pairwise(words):
            numbered = number.isdigit() and (word in self._announcers or word in self._stems)
            if numbered or (word == self._word and len(number) == 1):
                yield word, number


def _is_a_number(key: Key) -> bool:
    return "".join(key).isdigit()


def _starts_with_plot_number(before: Key) -> bool:
    """As a name such as 2_17 or 2_T17 does, if plots are numbered."""
    bare = bool(before) and before[0].isdigit() and len(before[0]) <= _MOST_PLOT_DIGITS
    return bare and all(map(str.isalpha, before[1:]))


def _is_a_letter(key: Key) -> bool:
    return len(key) == 1 and len(key[0]) == 1 and key[0].isalpha()


def _spell_plots(cells: Collection[str]) -> bool:
    """Whether all are like `P1` or `plot 2`, whatever their header."""
    keys = map(key_of, filter(None, cells))
    return any(cells) and all(
        len(key) == 2 and key[0] in (*PLOT_WORDS, "p") and key[1].isdigit() for key in keys
    )


class Plots:
    """The plots of a labels table's trees: its columns named or filled like one, or its groups."""

    def __init__(self, labels: Labels | None = None) -> None:
        self._labels = labels
        trees = labels.trees if labels else {}
        fields = {
            name: {tree: label.fields[name] for tree, label in trees.items()}
            for name in (labels.field_names if labels else ())
        }
        cells = {n: c for n, c in fields.items() if names_a_plot(n) or _spell_plots(c.values())}
        groups = {tree: label.group for tree, label in trees.items()}
        if not cells and any(groups.values()):
            cells["group"] = groups
        self._namesakes = labels.namesakes if labels else {}
        ids = {tree: shared for shared, own in self._namesakes.items() for tree in own}
        self._order = {tree: place for place, tree in enumerate(trees)}
        self._columns = {header_key(name): _Column(name, own, ids) for name, own in cells.items()}

    def agree(self, found: str, before: Key, elsewhere: Key = ()) -> bool | None:
        """Whether the words around an id name its plot; None if they or the table name none."""
        if self._agreeing(found, before, elsewhere):
            return True
        return None if any(self._undecided(found, before, elsewhere)) else False

    def tree(self, found: str, before: Key, elsewhere: Key, shown: str) -> str | None:
        """The tree with this id in the plot that the words name, or None if it is in another."""
        agreeing = self._agreeing(found, before, elsewhere)
        return self._choose(found, agreeing or [*self._undecided(found, before, elsewhere)], shown)

    def has_named_plot(self, tree: str) -> bool:
        """Whether its plot is called by words alone, so another plot's name may pass unseen."""
        return any("".join(column.plots[tree]).isalpha() for column in self._columns.values())

    def tree_of_row(self, found: str, plots: Mapping[str, str]) -> str | None:
        """As `tree`, for a row of a feature table with these cells under its plot columns."""
        stated = [
            (column, column.plot(key))
            for header, cell in plots.items()
            if (column := self._columns.get(header_key(header))) and (key := key_of(cell))
        ]
        verdicts: dict[str, bool | None] = {}
        for tree in self._trees(found):
            same = [column.plots[tree] == plot for column, plot in stated if column.plots[tree]]
            verdicts[tree] = all(same) if same else None
        fitting = [tree for tree, verdict in verdicts.items() if verdict]
        fitting = fitting or [tree for tree, verdict in verdicts.items() if verdict is None]
        return self._choose(found, fitting, f"the tree {found!r}")

    def _choose(self, found: str, fitting: list[str], shown: str) -> str | None:
        if self._labels and len(fitting) > 1:
            labels = [self._labels.trees[tree] for tree in fitting]
            if len({(label.species, label.group) for label in labels}) > 1:
                raise InputError(
                    f"{shown} could be {listing(fitting)} of {self._labels.path}, where the id "
                    f"{found!r} is in several plots: put its plot in its name"
                )
        return fitting[0] if fitting else None

    def _trees(self, found: str) -> list[str]:
        return self._namesakes.get(found, [found])

    def _agreeing(self, found: str, before: Key, elsewhere: Key) -> list[str]:
        """The id's trees whose plot the words name. They are looked up, as plots may be many."""
        suspects = {found}
        if found in self._namesakes:
            suspects = {
                tree
                for column in self._columns.values()
                for plot in (*column.named_in(before, elsewhere), before[:1])
                for tree in column.by_id_and_plot.get((found, plot), ())
            }
        agreeing = (tree for tree in suspects if self._agree(tree, before, elsewhere))
        return sorted(agreeing, key=self._order.__getitem__)

    def _undecided(self, found: str, before: Key, elsewhere: Key) -> Iterator[str]:
        """The id's trees that the words speak neither for nor against."""
        decides_for_all = found in self._namesakes and any(
            column.named_in(before, elsewhere)
            or (column.is_numbered and _starts_with_plot_number(before))
            for column in self._columns.values()
            if (found, ()) not in column.by_id_and_plot
        )
        trees = [] if decides_for_all else self._trees(found)
        return (tree for tree in trees if self._agree(tree, before, elsewhere) is None)

    def _agree(self, tree: str, before: Key, elsewhere: Key) -> bool | None:
        columns = [column for column in self._columns.values() if column.plots[tree]]
        verdicts = [
            column.plots[tree] in named
            for column in columns
            if (named := column.named_in(before, elsewhere))
        ]
        if verdicts:
            return all(verdicts)
        numbered = [c.plots[tree] for c in columns if _is_a_number(c.plots[tree])]
        if numbered and _starts_with_plot_number(before):
            return before[:1] in numbered
        # Where plots are letters, B_T17 starts with one. In T17 for the id 17, T is no plot.
        lettered = [c.plots[tree] for c in columns if _is_a_letter(c.plots[tree])]
        if lettered and _is_a_letter(before) and key_of(tree)[-2:-1] not in ((), *lettered):
            return before in lettered
        return None
