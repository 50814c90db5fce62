"""Ending tidily when the system asks us to."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager


class _Signalled(KeyboardInterrupt):
    """Its argument is the signal's name."""


@contextmanager
def signals_as_interrupts() -> Iterator[None]:
    """A polite kill or a closed terminal acts as Ctrl-C, so work is saved and no jobs are left."""

    def interrupt(number: int, frame: object) -> None:
        raise _Signalled(signal.Signals(number).name)

    may_handle = threading.current_thread() is threading.main_thread()
    with ExitStack() as stack:
        for name in ("SIGTERM", "SIGHUP", "SIGBREAK"):  # no system has all three
            number = getattr(signal, name, None)
            if may_handle and number and signal.getsignal(number) == signal.SIG_DFL:
                signal.signal(number, interrupt)
                stack.callback(signal.signal, number, signal.SIG_DFL)
        yield
