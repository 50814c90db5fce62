"""The one place that holds numba's options, and says when a cached kernel is stale."""

import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile

_PACKAGE = Path(__file__).parent
_OWN_IMPORT = re.compile(rb"^(?:from|import) die1va_dask\b([\w.]*)", re.MULTILINE)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile serially and without the GIL, since Dask owns the cores. No fastmath: ties matter."""
    return _cached(numba.njit(nogil=True, error_model="numpy")(function), function)


def summing_kernel(function: Callable[..., Any]) -> Any:
    """A kernel whose sums the compiler may reorder into vectors. No tie may rest on their order."""
    compiled = numba.njit(nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})
    return _cached(compiled(function), function)


def inlined(function: Callable[..., Any]) -> Any:
    """Compile a small helper into each kernel that calls it."""
    return numba.njit(inline="always", error_model="numpy")(function)


def _cached(compiled: Any, function: Callable[..., Any]) -> Any:
    """What numba's `cache=True` does, but with our cache, and none if no folder can be written."""
    with suppress(RuntimeError):  # numba's "no locator available"
        compiled._cache = _KernelCache(function)
    return compiled


class _KernelCache(FunctionCache):
    """numba watches a kernel's own file alone, yet builds in helpers and constants from others."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = _digest_with_imports(Path(function.__code__.co_filename))
        self._cache_file = IndexDataCacheFile(self.cache_path, self._impl.filename_base, stamp)

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # a full disk costs the next start some time, and no more
            super().save_overload(sig, data)


@cache
def _digest_with_imports(module: Path) -> bytes:
    """Of a module's source, and that of all our modules that it imports, directly or not."""
    sources: dict[Path, bytes] = {}
    waiting = [module]
    while waiting:
        if (path := waiting.pop()) not in sources:
            sources[path], imported = _source_and_imports(path)
            waiting += imported
    return hashlib.sha256(b"".join(sources.values())).digest()


@cache
def _source_and_imports(module: Path) -> tuple[bytes, list[Path]]:
    """An import from a folder counts as one of every module in it."""
    source, imported = module.read_bytes(), []
    for name in _OWN_IMPORT.findall(source):
        path = _PACKAGE.joinpath(*name.decode().split("."))
        imported += sorted(path.glob("*.py")) if path.is_dir() else [path.with_suffix(".py")]
    return source, imported
