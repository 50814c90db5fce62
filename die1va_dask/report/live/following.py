"""Following an events log that another thread, process or machine is writing."""

from contextlib import suppress
from pathlib import Path

from die1va_dask.report.live.progress import Progress
from die1va_dask.runtime.events import Started, from_line

# A line that is damaged, cut by a kill, or from another version.
_UNREADABLE = (ValueError, KeyError, TypeError, AttributeError)


class Follower:
    def __init__(self, log: Path) -> None:
        self.progress = Progress()
        self._log, self._first_line, self._offset = log, b"", 0

    def catch_up(self) -> Progress:
        """Add the whole lines that are new. Each command in the log gets a new `Progress`."""
        with suppress(OSError), self._log.open("rb") as file:
            # The log may have been replaced. Lines hold their time, so no two logs begin alike.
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
                    event, moment = from_line(line)
                    if isinstance(event, Started):
                        self.progress = Progress()
                    self.progress.add(event, moment)
        return self.progress
