"""The size of a study and a rough estimate of its time, without running it."""

from collections.abc import Iterator

from dask.system import CPU_COUNT

from die1va_dask.study.running import memory_needed
from die1va_dask.study.study import Study


def job_lines(study: Study, workers: int | None) -> Iterator[str]:
    workers, repeats = workers or CPU_COUNT, study.design.repeats
    rows, _, classes = study.shape
    features, each = int(study.cohort.samples.usable.sum()), repeats * (study.folds + 1)
    yield f"{rows:,} samples of {classes} species, {study.shape[1]:,} features"
    yield (
        f"{study.fits:,} fits: {len(study.methods)} methods x {repeats} repetitions x "
        f"({study.folds} folds + 1 on all trees)"
    )
    total = each * 2e-8 * rows * features  # preparation
    for method in study.methods:
        seen = round(method.tree_share * rows)
        total += (seconds := each * method.estimator.rough_seconds(seen, features, classes))
        yield f"  {method.name}: about {_duration(seconds)} of one core"
    yield f"Estimated time on {workers} workers: roughly {_duration(total / workers)}"
    yield f"Estimated memory on one machine: {memory_needed(study, workers) / 1e9:.1f} GB"


def _duration(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{max(seconds, 1):.0f} s"
