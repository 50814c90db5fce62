"""The real command, with something done to it at an exact point: EVENT NTH ACTION ARGUMENTS..."""

import re
import signal
import sys
from itertools import count

import psutil

from die1va_dask.cli.main import main
from die1va_dask.runtime.events import listening
from tests.runtime.support import listening_hosts


def act(action):
    if action == "sockets":
        print("listening:", *listening_hosts(psutil.Process()), flush=True)
    elif action == "kill":
        psutil.Process().kill()
    elif action.startswith("SIG"):
        signal.raise_signal(getattr(signal, action))


if __name__ == "__main__":
    pattern, nth, action = sys.argv[1:4]
    del sys.argv[1:4]
    seen = count(1)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    with listening(lambda e: re.match(pattern, repr(e)) and next(seen) == int(nth) and act(action)):
        main()
