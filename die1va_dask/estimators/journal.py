"""The losses of an unfinished fit, kept on disk so that a resumed run need not compute them."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import Any


def _short(key: str) -> str:
    return hashlib.blake2b(key.encode(errors="surrogatepass"), digest_size=12).hexdigest()


class LossJournal:
    """The answers that an unfinished fit has received, one JSON line each, if it has a file."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._known: dict[str, Any] = {}
        for line in path.read_bytes().splitlines() if path and path.exists() else ():
            with suppress(ValueError):  # cut short by a kill or a full disk
                key, value = json.loads(line)
                self._known[key] = value

    def get(self, key: str) -> Any | None:
        return self._known.get(_short(key))

    def put(self, key: str, value: Any) -> None:
        if self._path is None:
            return
        with self._path.open("a", encoding="utf-8", newline="\n") as file:
            file.write("\n" + json.dumps([_short(key), value]))  # never on a line that was cut
