"""Following an events log that another thread, process or machine is writing."""

import time
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from die1va_dask.report.live.progress import Progress
from die1va_dask.runtime.events import Started, from_line

# A line that is damaged, cut by a kill, or from another version.
_UNREADABLE = (ValueError, KeyError, TypeError, AttributeError)
_RECOGNISED_BYTES = 4096


class Follower:
    def __init__(self, log: Path) -> None:
        self.log = log
        self._heard: float | None = None
        self._start_again()

    def catch_up(self) -> Progress:
        """Add the whole lines that are new. Each command in the log gets a new `Progress`."""
        before = self._offset
        try:
            with self.log.open("rb") as file:
                self._read(file)
        except FileNotFoundError:
            self._start_again()
        except OSError:  # a shared disk may be away for a while
            pass
        if self._heard is None:  # what was there at the first look is as old as it says
            age = max(time.time() - self.progress.latest, 0)
            self._heard = time.monotonic() - age
        elif self._offset != before:
            self._heard = time.monotonic()
        return self.progress

    def silence(self) -> float:
        """Seconds since the last line came. The writer's clock may differ from ours."""
        return 0.0 if self._heard is None else time.monotonic() - self._heard

    def _start_again(self) -> None:
        self.progress, self._offset, self._tail = Progress(), 0, b""

    def _read(self, file: BinaryIO) -> None:
        # A log can be replaced, and a refused command takes its lines back. Lines hold their time,
        # so if the last that we read are still in place, all are.
        file.seek(self._offset - len(self._tail))
        if file.read(len(self._tail)) != self._tail:
            self._start_again()
            file.seek(0)
        for line in file:
            if not line.endswith(b"\n"):
                break
            self._offset += len(line)
            self._tail = (self._tail + line)[-_RECOGNISED_BYTES:]
            with suppress(*_UNREADABLE):
                event, moment = from_line(line)
                if isinstance(event, Started):
                    self.progress = Progress()
                self.progress.add(event, moment)
