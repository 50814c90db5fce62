"""The thesis's job on 754 simulated trees, through each interface, on two cores."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing import Figure, at_most, best_of, command
from die1va_dask import DIE1VAClassifier, make_method, open_features
from die1va_dask.qsm.simulation import simulate_forest, write_forest

OTHER_METHODS = (
    "single-set hfs filter sequential stepwise pca discriminant-tree logistic svm random-forest"
)


def measure() -> Iterator[Figure]:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        yield at_most("`die1va --help`", command("--help", repeats=5), 0.3, "s")
        yield Figure("`die1va explain`", f"{command('explain', 'TreeHeight', repeats=3):.2f} s")
        cache = {"NUMBA_CACHE_DIR": str(folder / "compiled")}
        first = command("demo", "-o", folder / "first", **cache)
        yield at_most("`die1va demo`, the first time, compilation included", first, 120, "s")
        yield Figure(
            "`die1va demo` again", f"{command('demo', '-o', folder / 'again', **cache):.1f} s"
        )

        write_forest(simulate_forest(754, cylinders=5000, seed=4), folder)
        store, labelled = (
            folder / "features.zarr",
            (folder / "qsms", "--labels", folder / "labels.csv"),
        )
        seconds = command("extract", *labelled, "-o", store, **cache)
        yield at_most("`die1va extract`: 754 QSMs of about 5,000 cylinders", seconds, 45, "s")
        yield from _fits(store)

        yield Figure(
            "`die1va fit`", f"{command('fit', store, '-o', folder / 'model', **cache):.1f} s"
        )
        predict = "predict", folder / "model", next((folder / "qsms").iterdir()), "--overwrite"
        seconds = command(*predict, "-o", folder / "named.csv", repeats=3, **cache)
        yield at_most("`die1va predict` on one tree", seconds, 3, "s")
        seconds = command("evaluate", store, "-o", folder / "default", **cache)
        yield Figure("`die1va evaluate`, 5 folds, with its report", f"{seconds:.1f} s")
        study = "evaluate", store, "--method", "die1va-published", "--folds", 10, "--repeats", 10
        seconds = command(*study, "-o", folder / "study", **cache)
        yield at_most("10 repetitions x 10 folds of the published method", seconds, 240, "s")


def _fits(store: Path) -> Iterator[Figure]:
    data = open_features(store).load()
    seconds = best_of(lambda: DIE1VAClassifier.published().fit(data), 3)
    yield at_most("One published fit on those raw features", seconds, 3, "s")
    largest = DIE1VAClassifier.published(n_sets=10, n_blocks=10, classifier="knn+svm")
    work = "The same with `n_sets=10`, `n_blocks=10`, and 1-NN and SVM voters"
    yield at_most(work, best_of(lambda: largest.fit(data), 2), 60, "s")
    for name in ("die1va", *OTHER_METHODS.split()):
        seconds = best_of(lambda name=name: make_method(name).fit(data), 2)
        yield Figure(f"One fit of `{name}`", f"{seconds:.2f} s")
