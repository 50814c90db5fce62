"""Telling whether code runs inside a Dask task, where it must launch none of its own."""

import inspect
import sys
from traceback import walk_stack

from dask.local import execute_task


def inside_task() -> bool:
    """Whether this thread runs a task, ours or a user's, of any scheduler."""
    # Dask's local schedulers leave no other sign than their place on the call stack.
    frames = walk_stack(inspect.currentframe())
    return any(frame.f_code is execute_task.__code__ for frame, _ in frames) or on_cluster_worker()


def on_cluster_worker() -> bool:
    # Another thread may be halfway through importing it, and then this is no worker either.
    if not (get_worker := getattr(sys.modules.get("distributed"), "get_worker", None)):
        return False
    try:
        get_worker()
    except ValueError:
        return False
    return True
