"""From clouds to QSMs and features on one core, beside PyTLidar on the same clouds."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.pytlidar import Peer, pytlidar
from benchmarks.timing import SHARED, Figure, at_least, at_most, best_of, yardstick
from die1va_dask import read_clouds, read_qsms
from die1va_dask.clouds.reconstruction import model_tree, reconstruct
from die1va_dask.clouds.scanning import scan_from_ground
from die1va_dask.clouds.sighting import sight_tree
from die1va_dask.features.catalogue import compute_features, features_from_sighting
from die1va_dask.qsm.growth import Architecture, grow_tree
from die1va_dask.qsm.measures.tables import derive_tables
from die1va_dask.qsm.model import QSM

_EVERY_NTH_FILE = 12
_MEASURES = {"height": ("TreeHeight", 2), "DBH": ("DBHqsm", 5), "volume": ("TotalVolume", 15)}


def measure() -> Iterator[Figure]:
    with threadpool_limits(1), pytlidar() as peer:
        peer(scan_from_ground(grow_tree(Architecture(), 15), step=0.15))  # It compiles too.
        yield from _growth()
        if SHARED.is_dir():
            yield from _real_scans(peer)
            yield from _known_trees(peer)


def _all_features(points: np.ndarray) -> None:
    sighting = sight_tree(points)  # Once for both, as in every command
    compute_features(model_tree(sighting))
    features_from_sighting(sighting)


def _growth() -> Iterator[Figure]:
    tree = grow_tree(Architecture(stem_branches=30, side_branches=6), 28, cylinders=10_000)
    dense = np.random.default_rng(0).permutation(scan_from_ground(tree, step=0.018))
    for count in (len(dense) // 100, len(dense) // 10):
        few, many = (best_of(partial(_all_features, dense[:n]), 3) for n in (count, 10 * count))
        work = f"All features of a simulated tree, {10 * count:,} points against {count:,}"
        yield at_most(work, many / few, 12, "times")


def _real_scans(peer: Peer) -> Iterator[Figure]:
    files = sorted((SHARED / "data/seidel/clouds").iterdir())[::_EVERY_NTH_FILE]
    ours = theirs = whole = 0.0
    for file in files:
        [cloud] = read_clouds(file)
        ours += best_of(partial(reconstruct, cloud.points), 2)
        theirs += peer(cloud.points)[1]
        whole += best_of(lambda file=file: _all_features(read_clouds(file)[0].points), 2)
    count = len(files)
    work = f"Cloud to QSM, {count} `seidel` scans: {1000 * ours / count:.0f} ms a tree"
    yield at_least(work, theirs / ours, 40, "times PyTLidar")
    yield at_most(
        "A `seidel` file to all its features", whole / count / yardstick(), 8, "yardsticks"
    )


def _known_trees(peer: Peer) -> Iterator[Figure]:
    ours, theirs, seconds = [], [], np.zeros(2)
    for file in sorted((SHARED / "data/wytham14/qsms").iterdir()):
        [truth] = read_qsms(file)
        points = scan_from_ground(truth, seed=1)
        model, taken = peer(points)
        seconds += taken, best_of(partial(reconstruct, points), 1)
        ours.append(_errors(reconstruct(points), truth))
        theirs.append(_errors(model, truth))

    work = "Cloud to QSM, simulated scans of the `wytham14` models"
    yield at_least(work, seconds[0] / seconds[1], 40, "times PyTLidar")
    medians = zip(np.median(ours, axis=0), np.nanmedian(theirs, axis=0), strict=True)
    for (words, (_, limit)), (our, their) in zip(_MEASURES.items(), medians, strict=True):
        measured, target = f"{our:.2f}%; PyTLidar {their:.2f}%", f"at most {limit}%, and PyTLidar's"
        yield Figure(f"Median error in {words} there", measured, target, our <= min(limit, their))


def _errors(model: QSM | None, truth: QSM) -> list[float]:
    if model is None:
        return [np.nan] * len(_MEASURES)
    found, true = (derive_tables(each, crown=False).attributes for each in (model, truth))
    return [100 * abs(found[name] / true[name] - 1) for name, _ in _MEASURES.values()]
