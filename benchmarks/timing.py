"""What every benchmark shares: how to time, and how to state a figure."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil

SHARED = Path(__file__).resolve().parents[2] / "shared"


@dataclass(frozen=True)
class Figure:
    work: str
    measured: str
    target: str = ""
    met: bool = True


def best_of(function: Callable[[], object], repeats: int = 5) -> float:
    """The least seconds of several calls. With more than one, compilation drops out."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def yardstick() -> float:
    """Seconds for scikit-learn's 10-fold `cross_val_score` of 1-NN on 754 x 6."""
    from sklearn.model_selection import cross_val_score
    from sklearn.neighbors import KNeighborsClassifier

    rng = np.random.default_rng(0)
    X, y = rng.random((754, 6)), rng.integers(2, size=754)
    return best_of(lambda: cross_val_score(KNeighborsClassifier(1), X, y, cv=10), 15)


def at_least(work: str, value: float, target: float, unit: str) -> Figure:
    return Figure(work, f"{_rounded(value)} {unit}", f"at least {target:,g}", value >= target)


def at_most(work: str, value: float, target: float, unit: str) -> Figure:
    return Figure(work, f"{_rounded(value)} {unit}", f"at most {target:,g}", value <= target)


def _rounded(value: float) -> str:
    return f"{float(f'{value:.3g}'):,g}"


def command(*args: object, repeats: int = 1, **environment: str) -> float:
    """Seconds for the `die1va` command, start-up included."""
    line = [Path(sys.executable).with_name("die1va"), *map(str, args)]
    options = {"check": True, "capture_output": True, "env": os.environ | environment}
    return best_of(lambda: subprocess.run(line, **options), repeats)


def peak_memory(*arguments: object) -> tuple[float, float]:
    """The most gigabytes that the command and its workers held together, and its seconds."""
    line = [sys.executable, "-m", "die1va_dask", *map(str, arguments)]
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            processes = [process, *process.children(recursive=True)]
            peak = max(peak, sum(each.memory_info().rss for each in processes))
        time.sleep(0.05)
    if process.returncode:
        raise RuntimeError(f"{arguments[0]} failed")
    return peak / 1e9, time.perf_counter() - start
