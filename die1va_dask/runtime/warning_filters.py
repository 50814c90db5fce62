"""Leaving the process's warning filters as we found them.

scikit-learn changes them and changes them back as it checks input or grows a forest. When threads
do that at once, one restores another's change: filters stay behind, or the user's own are lost.
"""

import warnings
from contextlib import ContextDecorator
from threading import Lock


class _KeptFilters(ContextDecorator):
    """The first thread to enter notes the filters, and the last to leave puts them back."""

    def __init__(self) -> None:
        self._lock, self._inside = Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self._found = list(warnings.filters)
            self._inside += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                warnings.filters = self._found


keeping_warning_filters = _KeptFilters()
