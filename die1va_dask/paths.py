"""Paths as users type them."""

import os
from pathlib import Path


def user_path(given: str | os.PathLike[str]) -> Path:
    """With `~` for the home folder. `Path.expanduser` would fail on a file named `~old.csv`."""
    return Path(os.path.expanduser(given))  # noqa: PTH111
