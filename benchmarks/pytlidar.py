"""PyTLidar as a peer: a process in an environment of its own, which is made on first use.

PyTLidar is under the GPL and pins a numba older than ours, so it is never installed beside us.
"""

import os
import subprocess
import tempfile
import venv
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from die1va_dask.qsm.model import QSM

_REQUIREMENT = "PyTLidar==1.1.2"
_HERE = Path(__file__).resolve().parent
_ENVIRONMENT = _HERE.parent / ".venv-pytlidar"
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"), "1")

Peer = Callable[[np.ndarray], tuple[QSM | None, float]]
"""From points to the model, or None if it fails, and the seconds that it took."""


@contextmanager
def pytlidar() -> Iterator[Peer]:
    with (
        tempfile.TemporaryDirectory() as scratch,
        subprocess.Popen(
            [_python(), "-I", _HERE / "pytlidar_worker.py"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            cwd=scratch,
            env=os.environ | _ONE_THREAD,
        ) as worker,
    ):
        cloud = Path(scratch) / "cloud.npy"

        def model(points: np.ndarray) -> tuple[QSM | None, float]:
            np.save(cloud, points)
            print(cloud, file=worker.stdin, flush=True)
            seconds = float(worker.stdout.readline())
            if np.isnan(seconds):
                return None, seconds
            with np.load(cloud.with_suffix(".npz")) as columns:
                return QSM(**columns), seconds

        yield model


def _python() -> Path:
    python = _ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.exists():
        venv.create(_ENVIRONMENT, with_pip=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", _REQUIREMENT], check=True)
    return python
