"""Write the table of how well each feature survives: `python -m benchmarks.reliability`.

Each feature is compared between two versions of the same trees, and no species is read:

- PyTLidar's models of real scans against ours;
- those scans against a quarter of their points;
- simulated trees against our models of their simulated scans.

Only every fourth `seidel` tree is used, so that the others can test the result.
"""

import numpy as np
import pandas as pd
from scipy.stats import norm, rankdata

from benchmarks.timing import SHARED
from die1va_dask import compute_shape_features, read_clouds, read_qsms
from die1va_dask.clouds.reconstruction import reconstruct
from die1va_dask.clouds.scanning import Foliage, scan_from_ground
from die1va_dask.features.catalogue import compute_features, feature_names, shape_feature_names
from die1va_dask.features.reliability import TABLE
from die1va_dask.qsm.simulation import simulate_forest

EVERY_NTH_TREE = 4
_SIMULATED_TREES = 80
_TOOLS_SHIFT, _OTHER_SHIFT = 0.3, 0.6  # Standard deviations at which a shift costs 40%
_TOOLS_POWER = 2


def agreement(one: np.ndarray, other: np.ndarray, shift: float, power: int = 1) -> np.ndarray:
    """For each column: the correlation of its normal scores, less for a shift or unequal gaps."""
    both = np.vstack([one, other])
    ranks = rankdata(both, axis=0, nan_policy="omit")
    scores = pd.DataFrame(norm.ppf((ranks - 0.5) / np.isfinite(both).sum(axis=0)))
    first, second = scores[: len(one)], scores[len(one) :].reset_index(drop=True)
    differences = first - second
    correlation = (1 - differences.var() / (first.var() + second.var())).clip(0, 1)
    steadiness = np.exp(-((differences.mean() / scores.std() / shift) ** 2) / 2)
    same_gaps = (first.isna() == second.isna()).mean()
    # A feature that never varied here is unknown, not bad.
    return (correlation**power * steadiness).fillna(0.5**power).to_numpy() * same_gaps.to_numpy()


def features_of_cloud(points: np.ndarray) -> np.ndarray:
    return np.append(compute_features(reconstruct(points)), compute_shape_features(points))


def _real_trees() -> tuple[np.ndarray, ...]:
    """The features of the clouds, of thinned clouds, and of PyTLidar's models."""
    rng, rows = np.random.default_rng(0), []
    for file in sorted((SHARED / "data/seidel/clouds").iterdir())[::EVERY_NTH_TREE]:
        points = read_clouds(file)[0].points
        [model] = (SHARED / "data/seidel/qsms").glob(f"*_{file.stem}_*")
        thinned = rng.permutation(points)[: len(points) // 4]
        rows.append(
            (
                features_of_cloud(points),
                features_of_cloud(thinned),
                compute_features(read_qsms(model)[0]),
            )
        )
    return tuple(map(np.array, zip(*rows, strict=True)))


def _simulated_trees() -> tuple[np.ndarray, ...]:
    """The catalogue of the trees themselves, and of our models of them. Half are in leaf."""
    rows = []
    for number, tree in enumerate(simulate_forest(_SIMULATED_TREES, cylinders=3000, seed=7)):
        points = scan_from_ground(tree.qsm, step=0.12, foliage=Foliage() if number % 2 else None)
        rows.append((compute_features(tree.qsm), compute_features(reconstruct(points))))
    return tuple(map(np.array, zip(*rows, strict=True)))


def main() -> None:
    full, thinned, peers = _real_trees()
    catalogue = slice(len(feature_names()))
    values = agreement(full, thinned, _OTHER_SHIFT)
    values[catalogue] *= agreement(full[:, catalogue], peers, _TOOLS_SHIFT, _TOOLS_POWER)
    values[catalogue] *= agreement(*_simulated_trees(), _OTHER_SHIFT)
    names = pd.Index([*feature_names(), *shape_feature_names()], name="feature")
    table = pd.Series(values, names, name="reliability").round(3)
    table.to_csv(TABLE, compression={"method": "gzip", "mtime": 0}, lineterminator="\n")


if __name__ == "__main__":
    main()
