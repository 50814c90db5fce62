"""Settings of the whole process that our work changes, and leaves as it found them.

Fits may overlap in a user's threads. If each put back what it saw at its start, the last to end
would restore another's change.
"""

import sys
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ContextDecorator, ExitStack, contextmanager
from functools import lru_cache
from threading import Lock
from typing import Any

from threadpoolctl import ThreadpoolController

from die1va_dask.runtime.nesting import on_cluster_worker


class _SharedContext(ContextDecorator):
    """A context that the first thread to come enters, and the last to go leaves."""

    def __init__(self, context: Callable[[], AbstractContextManager[Any]]) -> None:
        self._context, self._stack = context, ExitStack()
        self._lock, self._inside = Lock(), 0
        self.value: Any = None
        """What the context gave, while any thread is inside."""

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self.value = self._stack.enter_context(self._context())
            self._inside += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                self.value = None
                self._stack.close()


@contextmanager
def _warning_filters() -> Iterator[None]:
    """scikit-learn changes them and changes them back, as it checks input or grows a forest."""
    found = list(warnings.filters)
    yield
    warnings.filters = found


@lru_cache(1)
def _loaded_libraries(modules: int) -> ThreadpoolController:
    """Finding them outlasts a small prediction. More come only with more `modules`."""
    return ThreadpoolController()


@contextmanager
def _blas_limit() -> Iterator[ThreadpoolController]:
    """Dask owns the cores, and a sum must not depend on how many there are."""
    libraries = _loaded_libraries(len(sys.modules))
    blas, limit = libraries.select(user_api="blas"), ExitStack()
    # threadpoolctl lets only the thread that set OpenBLAS's limit lift it, so one thread does both.
    with ThreadPoolExecutor(1) as keeper:
        keeper.submit(lambda: limit.enter_context(blas.limit(limits=1))).result()
        yield libraries.select(user_api="openmp")
        keeper.submit(limit.close).result()


keeping_warning_filters = _SharedContext(_warning_filters)
one_blas_thread = _SharedContext(_blas_limit)


@contextmanager
def one_thread_for_a_task() -> Iterator[None]:
    """OpenMP's limit is per thread, and a user's pool of processes has none on BLAS either."""
    if on_cluster_worker() and one_blas_thread.value is None:  # its process starts with both
        yield
        return
    with one_blas_thread, one_blas_thread.value.limit(limits=1):
        yield
