"""Following an events log that another thread, process or machine is writing."""

from contextlib import suppress
from pathlib import Path

from die1va_dask.report.live.progress import Progress
from die1va_dask.runtime.events import from_line

# A line that is damaged, or from another version.
_UNREADABLE = (ValueError, KeyError, TypeError, AttributeError)


class Follower:
    def __init__(self, log: Path) -> None:
        self.progress = Progress()
        self._log, self._first_line, self._offset = log, b"", 0

    def catch_up(self) -> Progress:
        """Add the whole lines that are new. A log that was started anew gives a new `Progress`."""
        with suppress(OSError), self._log.open("rb") as file:
            # Each line holds its time, so no two runs begin alike.
            first_line = file.readline()
            if self._offset and first_line != self._first_line:
                self.progress, self._offset = Progress(), 0
            self._first_line = first_line
            file.seek(self._offset)
            for line in file:
                if not line.endswith(b"\n"):
                    break
                self._offset += len(line)
                with suppress(*_UNREADABLE):
                    self.progress.add(*from_line(line))
        return self.progress
