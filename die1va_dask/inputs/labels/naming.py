"""What a file's name says about its tree, without the help of any labels."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from die1va_dask.errors import InputError
from die1va_dask.tables.text import fold, grouped, option

Key = tuple[str, ...]

TREE_WORDS = frozenset({"tree", "stem", "id", "tag", "no", "nr"})
PLOT_WORDS = ("subplot", "plot", "site", "stand", "block", "transect", "quadrat", "compartment")
MODEL_WORDS = frozenset({"scan", "run", "model", "iter", "iteration", "version", "v", "m"})
_OTHER_WORDS = {*PLOT_WORDS, *MODEL_WORDS}
ATOM = re.compile(r"\d+(?:\.\d+)*|[^\W\d_]+")  # a number, or a run of letters
GIVE_ID_PATTERN = f"say which part of a name is the id with {option('id_pattern')}"

_TREE_WORD = rf"(?<![a-z])({'|'.join(sorted(TREE_WORDS))})"
_CLOUD_EXTENSIONS = ("las", "laz", "ply", "xyz", "asc", "pts", "pcd")
_EXTENSIONS = re.compile(
    rf"(\.(mat|txt|csv|tsv|dat|gz|{'|'.join(_CLOUD_EXTENSIONS)}))+$", re.IGNORECASE
)
_TOOL_PREFIX = re.compile(r"^((cyl_data|cylinders?|(opt|new)?qsms?)([_ -]+|$))+", re.IGNORECASE)
_TREEQSM_SUFFIX = re.compile(r"(.+)(_t\d+)_m\d+")
# From the first of several decimals, or from a decimal below one: -0.2-0.22-4 or _D0.1_DA0.2.
_PARAMETERS = re.compile(
    rf"(?!.*{_TREE_WORD}[_ -]*\d)[_ -]+[a-z]*(0\.\d|\d+\.\d+\D.*\d\.\d).*", re.IGNORECASE
)
# A word after the tree's number starts a remark, as in Tf10_Validation_1_1.
_REMARK = re.compile(
    rf"((?<=\d)|(?<=\d[a-z]))(?!.*{_TREE_WORD}[_ -]*\d)[_ -]+[^\W\d_]{{3,}}([_ -].*)?$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Name:
    """One file, or one named tree within a file."""

    file: str  # from the folder that all files share, with forward slashes
    inner: str  # the tree's name within the file, or ""
    full: str  # all that an id may be found in
    own: str  # the tree's id if no label gives one
    folders: tuple[str, ...]  # those in `file`, or else the one that holds it

    @property
    def shown(self) -> str:
        return f"{self.file} ({self.inner})" if self.inner else self.file


def name_trees(entries: Sequence[tuple[str, str]]) -> list[Name]:
    """A Name for each distinct (path, name within the file or "")."""
    files = relative_paths([path for path, _ in entries])
    places, stems = [], []
    for file, (_, inner) in zip(files, entries, strict=True):
        place, _, stem = _EXTENSIONS.sub("", file).rpartition("/")
        places.append(f"{place}/{stem}".lstrip("/") if inner else place)
        stems.append(_EXTENSIONS.sub("", inner) or stem)
    fulls = _without_model_numbers(stems)
    cores = [_PARAMETERS.sub("", without_tool_prefix(full)) for full in fulls]
    shorts = [cut if tree_numbers(cut := _REMARK.sub("", core)) else core for core in cores]
    if len(set(shorts)) < len(set(cores)):  # the remarks are what tells these trees apart
        shorts = cores

    # The same name in several folders may be several trees, so it takes its folder's name too.
    homes = grouped(zip(stems, places, strict=True), lambda pair: pair[0].casefold())
    shared = {
        short
        for short, stem in zip(shorts, stems, strict=True)
        if len({place for _, place in homes[stem.casefold()]}) > 1
    }
    shared_files = {file for file, short in zip(files, shorts, strict=True) if short in shared}
    names = []
    for row, (file, short) in enumerate(zip(files, shorts, strict=True)):
        folder = places[row] if file in shared_files or not short else ""
        own = _joined(folder, short) or fulls[row] or file
        path, inner = entries[row]
        folders = file.split("/")[:-1] or _portable(path).split("/")[-2:-1]
        if inner:  # A file of several trees is to them what a folder is to files.
            folders = [*folders, _as_plot(file.rpartition("/")[2])]
        names.append(Name(file, inner, _joined(folder, fulls[row]), own, tuple(folders)))
    return names


def names_with_file(name: Name) -> list[str]:
    """What a tree in a file of several may be called elsewhere: plot_17 or plot_tree17."""
    stem = _EXTENSIONS.sub("", name.file).rpartition("/")[2]
    return [f"{stem}_{name.inner}", f"{stem}_tree{name.inner}"] if name.inner else []


def names_with_word(name: Name) -> list[str]:
    """What a field sheet may call the tree that a plot numbers 17: tree 17, or T17."""
    return [f"{word}_{name.inner}" for word in ("tree", "t")] if name.inner.isdigit() else []


def names_of_its_cloud(name: Name) -> list[str]:
    """What the scan may be called that this file was made from: oak.laz for oak.csv."""
    stem = _EXTENSIONS.sub("", name.file).rpartition("/")[2]
    return [] if name.inner else [f"{stem}.{extension}" for extension in _CLOUD_EXTENSIONS]


def key_of(text: str) -> Key:
    """Its words and numbers, whatever their case, separators and leading zeros."""
    return tuple(atom.lstrip("0") or "0" for atom in ATOM.findall(fold(text)))


def without_tool_prefix(text: str) -> str:
    return _TOOL_PREFIX.sub("", text)


def tree_numbers(text: str) -> list[re.Match[str]]:
    """The numbers in a name that may be the tree's, going by the word before each."""
    atoms = list(ATOM.finditer(text))
    words = ["", *(atom[0].casefold() for atom in atoms)]
    numbers = [
        (word, atom) for word, atom in zip(words, atoms, strict=False) if atom[0][0].isdigit()
    ]
    announced = [atom for word, atom in numbers if word in TREE_WORDS]
    return announced or [atom for word, atom in numbers if word not in _OTHER_WORDS]


def compile_pattern(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except re.error as error:
        raise InputError(
            f"the id pattern {pattern!r} is not a regular expression: {error}"
        ) from error


def id_by_pattern(pattern: re.Pattern[str], path: str, inner: str) -> str:
    """The pattern's groups, or its whole match. It sees folders only if it holds a slash."""
    text = _portable(path) if "/" in pattern.pattern else _portable(path).rpartition("/")[2]
    match = pattern.search(inner or text)
    if match is None:
        return inner
    return "_".join(filter(None, match.groups())) if pattern.groups else match[0]


def relative_paths(paths: Sequence[str]) -> list[str]:
    """From the folder that all share, with forward slashes."""
    parts = [_portable(path).split("/") for path in paths]
    levels = zip(*(own[:-1] for own in parts), strict=False)
    shared = len(list(takewhile(lambda folders: len(set(folders)) == 1, levels)))
    return ["/".join(own[shared:]) for own in parts]


def _portable(path: str) -> str:
    """Stores move between systems, and macOS spells accents in its own way."""
    return unicodedata.normalize("NFC", path.replace("\\", "/"))


def _as_plot(file: str) -> str:
    """A bare number, as in 31.laz, can only be the plot's. A year is longer."""
    return f"plot {file}" if re.fullmatch(r"\d{1,3}", _EXTENSIONS.sub("", file)) else file


def _joined(folder: str, name: str) -> str:
    return "/".join(filter(None, (folder, name)))


def _without_model_numbers(stems: list[str]) -> list[str]:
    """TreeQSM writes NAME_t1_m1. The tree's number stays only where NAME has several."""
    parts = [
        (match[1], match[2]) if (match := _TREEQSM_SUFFIX.fullmatch(stem)) else (stem, "")
        for stem in stems
    ]
    trees = grouped({part for part in parts if part[1]}, lambda part: part[0])
    return [name + tree if len(trees.get(name, ())) > 1 else name for name, tree in parts]
