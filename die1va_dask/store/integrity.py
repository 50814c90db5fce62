"""Checking each file of a store before zarr decodes it.

zarr reads a lost chunk as blank values without a word, and Blosc can crash on one that is cut.
So a store lists the size and checksum of each of its files in its root attributes.
"""

import asyncio
import json
import re
import struct
import zlib
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path
from typing import Any, Self

import zarr
from numcodecs import Blosc
from zarr.abc.store import ByteRequest
from zarr.core.buffer import Buffer, BufferPrototype
from zarr.storage import LocalStore

from die1va_dask.errors import InputError
from die1va_dask.store.held_files import DraftStore

CHECKSUMS = "checksums"
"""The root attribute that gives [size, CRC-32] for each file."""
METADATA = "zarr.json"
ARRAY_FILE = re.compile(r"zarr\.json|c(/\d+)*")
"""What zarr writes in the folder of an array."""
_READING_THREADS = 4

Checksums = Mapping[str, Sequence[int]]


class Damaged(InputError):
    """A store is not as it was written."""

    @classmethod
    def at(cls, path: Path | str, cause: object) -> Self:
        return cls(f"{path} is damaged: {cause}")


def seal(path: Path) -> None:
    """Record every file of a store that has just been written."""
    files = dict(_array_files(path))
    with ThreadPoolExecutor(_READING_THREADS) as pool:
        sums = pool.map(lambda file: _checksum(file.read_bytes()), files.values())
        checksums = dict(zip(files, sums, strict=True))
    zarr.open_group(DraftStore(path), mode="r+").attrs[CHECKSUMS] = checksums


class CheckedStore(LocalStore):
    """A read-only store that hands zarr only whole files, and hides those that are not ours.

    Without `checksums`, as from version 0.1.0, it checks what a chunk can tell of itself.
    """

    def __init__(self, root: Path, checksums: Checksums | None) -> None:
        super().__init__(root, read_only=True)
        self._sealed = checksums is not None
        self._edition = _checksum((root / METADATA).read_bytes())
        # Listed now in any case: a reader on another machine must not take absence for blanks.
        self._files = checksums or {key: [file.stat().st_size] for key, file in _array_files(root)}

    def check_presence(self, never_blank: Sequence[str]) -> None:
        """Refuse at once a store with files that are lost or cut.

        Without checksums a chunk may be absent for being blank, unless its array is `never_blank`.
        """
        needed = [key for name in never_blank if not self._sealed for key in self._chunk_keys(name)]
        for key in (*needed, *self._files):
            if not (self.root / key).is_file():
                raise Damaged.at(self.root, f"{key} is missing")
            if (self.root / key).stat().st_size != self._files[key][0]:
                raise Damaged.at(self.root, f"{key} has not the size that was written")

    def check_contents(self) -> None:
        """Read every file now."""
        with ThreadPoolExecutor(_READING_THREADS) as pool:
            list(pool.map(lambda key: self.read(key) is None, self._files))

    def read(self, key: str) -> bytes | None:
        """The checked content of a file, or None if the store never had it."""
        if key == METADATA:
            return (self.root / key).read_bytes()
        if key not in self._files:
            return None
        if not self._sealed:
            self._refuse_other_edition()
        try:
            content = (self.root / key).read_bytes()
        except FileNotFoundError:
            self._refuse_other_edition()
            raise Damaged.at(self.root, f"{key} is missing") from None
        if self._sealed:
            whole = _checksum(content) == list(self._files[key])
        else:
            whole = key.endswith(METADATA) or self._is_whole_chunk(key, content)
        if not whole:
            self._refuse_other_edition()
            raise Damaged.at(self.root, f"{key} is not as it was written")
        return content

    async def get(
        self,
        key: str,
        prototype: BufferPrototype | None = None,
        byte_range: ByteRequest | None = None,
    ) -> Buffer | None:
        assert prototype is not None and byte_range is None, "our chunks are read whole"
        content = await asyncio.to_thread(self.read, key)
        return None if content is None else prototype.buffer.from_bytes(content)

    async def list_dir(self, prefix: str) -> AsyncIterator[str]:
        async for name in super().list_dir(prefix):
            if f"{name}/{METADATA}" in self._files:
                yield name

    def _refuse_other_edition(self) -> None:
        if _checksum((self.root / METADATA).read_bytes()) != self._edition:
            raise InputError(f"{self.root} has changed since it was opened: open it again")

    def _metadata(self, name: str) -> dict[str, Any]:
        return json.loads((self.root / name / METADATA).read_bytes())

    def _chunk_keys(self, name: str) -> list[str]:
        metadata = self._metadata(name)
        chunk = metadata["chunk_grid"]["configuration"]["chunk_shape"]
        counts = (-(-size // step) for size, step in zip(metadata["shape"], chunk, strict=True))
        return ["/".join([name, "c", *map(str, place)]) for place in product(*map(range, counts))]

    def _is_whole_chunk(self, key: str, content: bytes) -> bool:
        """Blosc's header gives the chunk's length, and Blosc never leaves a long run of zeros."""
        if self._metadata(key.partition("/")[0])["codecs"][-1]["name"] != "blosc":
            return True  # a copy that the user made with other settings
        if len(content) < 16:
            return False
        block_size, length = struct.unpack_from("<II", content, 8)
        # A block is left raw if compressing saves under 1/255 of it, so a short run can survive.
        zeros = bytes(min(max(512, block_size // 64), 2**16))
        if length != len(content) or zeros in content:
            return False
        try:
            return bool(Blosc().decode(content))
        except RuntimeError:
            return False


def _array_files(store: Path) -> Iterator[tuple[str, Path]]:
    for file in sorted(store.glob("*/**/*")):
        key = file.relative_to(store).as_posix()
        if ARRAY_FILE.fullmatch(key.partition("/")[2]) and file.is_file():
            yield key, file


def _checksum(content: bytes) -> list[int]:
    return [len(content), zlib.crc32(content)]
