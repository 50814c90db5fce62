"""The work of one extraction task: from a few files to their rows of features."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from die1va_dask.errors import InputError
from die1va_dask.features.catalogue import compute_features
from die1va_dask.qsm.model import NotAModel, check_metres
from die1va_dask.qsm.posture import check_upright
from die1va_dask.qsm.reading import read_qsms


@dataclass
class Measured:
    """What came of some files. `samples` holds the store's per-sample variables for each row."""

    rows: list[np.ndarray] = field(default_factory=list)
    samples: list[dict[str, Any]] = field(default_factory=list)
    failures: list[dict[str, str]] = field(default_factory=list)
    passed_over: list[dict[str, str]] = field(default_factory=list)


def measure_files(
    files: Sequence[Path], families: Sequence[str] | None, columns: np.ndarray | slice
) -> Measured:
    """Whatever goes wrong with one tree costs that tree alone."""
    measured = Measured()
    for path in files:
        try:
            qsms = read_qsms(path)
            check_upright(*qsms)  # A leaning tree can look upright in a plot that is not.
        except Exception as error:
            problems = measured.passed_over if isinstance(error, NotAModel) else measured.failures
            problems.append(_problem(path, "", error))
            continue
        for model, qsm in enumerate(qsms):
            try:
                check_metres(qsm)
                check_upright(qsm)
                measured.rows.append(compute_features(qsm, families)[columns])
            except Exception as error:
                which = f"tree {qsm.name}: " if qsm.name else f"model {model + 1}: "
                measured.failures.append(_problem(path, which if len(qsms) > 1 else "", error))
                continue
            measured.samples.append(
                {
                    "source": str(path),
                    "model": model,
                    "name_in_file": qsm.name or "",
                    "format": qsm.format,
                    "resolution": qsm.resolution,
                    "height": qsm.height,
                    "x": qsm.position[0],
                    "y": qsm.position[1],
                }
            )
    return measured


def _problem(path: Path, which: str, error: Exception) -> dict[str, str]:
    cause = str(error) if isinstance(error, InputError) else repr(error)
    return {"source": str(path), "cause": which + cause.removeprefix(f"{path}: ")}
