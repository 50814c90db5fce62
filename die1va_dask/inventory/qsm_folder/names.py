"""What each cloud's QSMs are called. No two share a name, on any file system."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath

from die1va_dask.clouds.reading import bare_name
from die1va_dask.inputs.kinds import suffix_of
from die1va_dask.inputs.labels.naming import relative_paths
from die1va_dask.tables.text import fold

SUFFIX = ".csv"

_NUMBERED = re.compile(r"_tree\d+$")
# What some system forbids in a name. A leading dot would hide the file, and two would climb out.
_UNSAFE = re.compile(r'[<>:"/\\|?*\x00-\x1f]|^\.|[. ]$')
# Windows takes these for devices, whatever suffix follows.
_DEVICE = re.compile(r"^(con|prn|aux|nul|com\d|lpt\d)(?= *(\.|$))", re.IGNORECASE)
_LONGEST_BYTES = 180  # Leaves room for a tree's number and a draft's marks, within the usual 255


def tree_name(stem: str, number: str) -> str:
    """The word before a plot's tree number lets labels match it, even in plot3_tree17."""
    return f"{stem}_tree{number}" if number else stem


def choose_stems(sources: Sequence[str], earlier: Mapping[str, str]) -> dict[str, str]:
    """For each source, a relative path without a suffix. Those chosen `earlier` stay.

    Subfolders are mirrored. A name that is taken gains the cloud's extension, as in oak_ply.
    """
    stems = {source: earlier[source] for source in sources if source in earlier}
    taken = _Taken()
    for stem in earlier.values():
        taken.add(stem)
    for source, relative in zip(sources, relative_paths(sources), strict=True):
        if source in stems:
            continue
        parts = (*PurePosixPath(relative).parent.parts, bare_name(Path(source)))
        stem = "/".join(_safe(part) for part in parts if part != "/")
        mark = _safe(suffix_of(Path(source)).lstrip(".") or "cloud")
        if stem in taken:
            stem += f"_{mark}"
        while stem in taken:
            stem += "x"
        taken.add(stem)
        stems[source] = stem
    return stems


def _safe(name: str) -> str:
    short = os.fsencode(name)[:_LONGEST_BYTES].decode(errors="ignore")
    return _DEVICE.sub(r"\1_", _UNSAFE.sub("_", short)) or "_"


class _Taken:
    """Any file may turn out to be a plot, so plot and plot_tree17 count as one name."""

    def __init__(self) -> None:
        self._stems: set[str] = set()
        self._plots: set[str] = set()

    def add(self, stem: str) -> None:
        self._stems.add(fold(stem))
        self._plots.add(_NUMBERED.sub("", fold(stem)))

    def __contains__(self, stem: str) -> bool:
        name = fold(stem)
        return name in self._plots or not self._stems.isdisjoint({name, _NUMBERED.sub("", name)})
