"""Renaming and removing files, which Windows refuses while any program has them open.

A virus scanner, an indexer or a syncing program opens each new file for a moment.
"""

import asyncio
import os
import shutil
import stat
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from zarr.core.buffer import Buffer
from zarr.storage import LocalStore

_RETRY_SECONDS = (0.05, 0.2, 0.75, 2.0)


def patiently(change: Callable[..., object], *arguments: object, **options: object) -> None:
    """Make the change, and try again for a few seconds if it is refused."""
    for seconds in _RETRY_SECONDS:
        with suppress(PermissionError):
            change(*arguments, **options)
            return
        time.sleep(seconds)
    change(*arguments, **options)


def remove_tree(folder: Path) -> None:
    """Remove a folder of ours, if it is there and will go."""
    with suppress(OSError):
        patiently(shutil.rmtree, folder, onerror=_remove_read_only)


def _remove_read_only(step: Callable[..., object], path: str, failure: Any) -> None:
    """Windows also refuses to remove what is marked read-only."""
    if step not in (os.unlink, os.rmdir) or Path(path).is_symlink():
        raise failure[1]
    Path(path).chmod(stat.S_IRWXU)
    step(path)


class DraftStore(LocalStore):
    """Writes each file in place. zarr would rename it there, and give up at the first refusal.

    Nobody reads a draft before it is whole, so its files need not appear in one step.
    """

    async def set(self, key: str, value: Buffer) -> None:
        await asyncio.to_thread(_write, self.root / key, value)

    async def set_if_not_exists(self, key: str, value: Buffer) -> None:
        if not await self.exists(key):
            await self.set(key, value)


def _write(file: Path, value: Buffer) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    patiently(file.write_bytes, value.as_numpy_array().data)
