"""Whether the plot in a file's name is the one that the labels table gives its tree."""

from collections.abc import Collection, Mapping
from itertools import pairwise

from die1va_dask.errors import InputError
from die1va_dask.inputs.columns.identifiers import names_a_plot
from die1va_dask.inputs.labels.naming import PLOT_WORDS, TREE_WORDS, Key, key_of
from die1va_dask.inputs.labels.reading import Labels
from die1va_dask.tables.table import header_key
from die1va_dask.tables.text import fold, listing

_MOST_PLOT_DIGITS = 3  # a longer bare number in front of an id is a year or a date
# Where a table calls a plot by one word of a set, the others are plots too.
_KINDRED_PLOTS = ({"north", "south", "east", "west"}, {"upper", "lower"})


class _Column:
    """One column of plots, sites or the like. `P1`, `Plot 01` and `1` are one plot."""

    def __init__(self, header: str, cells: Mapping[str, str]) -> None:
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

    def plot(self, key: Key) -> Key:
        return key[1:] if len(key) > 1 and key[0] in self._announcers else key

    def named_in(self, words: Key) -> set[Key]:
        """The column's own plots, and others spelt like them."""
        spans = (words[i : i + n + 1] for i in range(len(words)) for n in range(self._longest))
        found = [span for span in spans if span in self._spellings]
        for word, number in pairwise(words):
            numbered = number.isdigit() and word in self._announcers | self._stems
            if numbered or (word == self._word and len(number) == 1):
                found.append((word, number))
        return set(map(self.plot, found))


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
        self._columns = {header_key(name): _Column(name, column) for name, column in cells.items()}

    def agree(self, found: str, before: Key, elsewhere: Key = ()) -> bool | None:
        """Whether the words around an id name its plot; None if they or the table name none."""
        verdicts = {self._agree(tree, before, elsewhere) for tree in self._trees(found)}
        return next(verdict for verdict in (True, None, False) if verdict in verdicts)

    def tree(self, found: str, before: Key, elsewhere: Key, shown: str) -> str | None:
        """The tree with this id in the plot that the words name, or None if it is in another."""
        verdicts = {tree: self._agree(tree, before, elsewhere) for tree in self._trees(found)}
        return self._choose(found, verdicts, shown)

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
        return self._choose(found, verdicts, f"the tree {found!r}")

    def _choose(self, found: str, verdicts: dict[str, bool | None], shown: str) -> str | None:
        fitting = [tree for tree, verdict in verdicts.items() if verdict]
        fitting = fitting or [tree for tree, verdict in verdicts.items() if verdict is None]
        if self._labels and len(fitting) > 1:
            labels = [self._labels.trees[tree] for tree in fitting]
            if len({(label.species, label.group) for label in labels}) > 1:
                raise InputError(
                    f"{shown} could be {listing(fitting)} of {self._labels.path}, where the id "
                    f"{found!r} is in several plots: put its plot in its name"
                )
        return fitting[0] if fitting else None

    def _trees(self, found: str) -> list[str]:
        return self._labels.namesakes.get(found, [found]) if self._labels else [found]

    def _agree(self, tree: str, before: Key, elsewhere: Key) -> bool | None:
        columns = [column for column in self._columns.values() if column.plots[tree]]
        verdicts = [
            column.plots[tree] in named
            for column in columns
            if (named := column.named_in(before) | column.named_in(elsewhere))
        ]
        if verdicts:
            return all(verdicts)
        # A name such as 2_17 or 2_T17 starts with its plot.
        bare = bool(before) and before[0].isdigit() and len(before[0]) <= _MOST_PLOT_DIGITS
        numbered = [c.plots[tree] for c in columns if "".join(c.plots[tree]).isdigit()]
        if bare and numbered and all(map(str.isalpha, before[1:])):
            return before[:1] in numbered
        # So does B_T17 where plots are letters. In T17 for the id 17, the letter is no plot.
        lettered = [c.plots[tree] for c in columns if _is_a_letter(c.plots[tree])]
        if lettered and _is_a_letter(before) and key_of(tree)[-2:-1] not in ((), *lettered):
            return before in lettered
        return None
