"""A simulated forest whose species differ in architecture, and overlap."""

import csv
from collections.abc import Iterable, Iterator
from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np

from die1va_dask.qsm.growth import Architecture, grow_tree
from die1va_dask.qsm.model import QSM

__all__ = ["Architecture", "SimulatedTree", "grow_tree", "simulate_forest", "write_forest"]

_SPECIES = {
    "simulated-conical": Architecture(
        crown_base=0.33, crown_width=0.2, widest_at=0.15, branch_angle=66, stem_branches=24
    ),
    "simulated-spreading": Architecture(
        slenderness=55, crown_width=0.32, branch_thickness=0.54, crookedness=0.33
    ),
    "simulated-upright": Architecture(
        crown_base=0.47, branch_angle=43, uplift=0.5, side_branches=3.4
    ),
    "simulated-drooping": Architecture(
        slenderness=85, branch_thickness=0.37, uplift=0.0, side_length=0.46
    ),
    "simulated-rounded": Architecture(taper=0.65, widest_at=0.45, side_branches=4.9),
}
# The standard deviation of each trait among the trees of one species, and the traits' limits.
_VARIATION = Architecture(9, 0.08, 0.06, 0.035, 0.1, 6, 0.05, 2.5, 0.5, 0.04, 0.14, 0.05)
_LEAST = Architecture(25, 0.3, 0.1, 0.08, 0, 20, 0.15, 6, 1.5, 0.2, -0.6, 0.05)
_GREATEST = Architecture(140, 1.4, 0.75, 0.5, 0.8, 95, 0.8, 40, 7, 0.65, 1.2, 0.6)
_PLOT_SIDE = 200.0


@dataclass(frozen=True)
class SimulatedTree:
    tree_id: str
    species: str
    qsm: QSM


def simulate_forest(
    n_trees: int = 150, *, n_species: int = 5, cylinders: int = 1000, seed: int = 0
) -> Iterator[SimulatedTree]:
    """Trees of each species in turn. A tree depends on its index, not on `n_trees`.

    Size, position and resolution vary alike in all species. The species are the same for
    every seed, so a model of one forest can be tried on another.
    """
    species = [_species(number) for number in range(n_species)]
    for index in range(n_trees):
        rng = np.random.default_rng([seed, index])
        name, typical = species[index % n_species]
        x, y = rng.uniform(0, _PLOT_SIDE, 2)
        qsm = grow_tree(
            _vary(typical, 1, rng),
            height=rng.uniform(10, 28),
            cylinders=round(cylinders * rng.uniform(0.75, 1.25)),
            position=(x, y, rng.uniform(0, 2)),
            seed=rng,
        )
        yield SimulatedTree(f"sim{index + 1:04d}", name, qsm)


def write_forest(trees: Iterable[SimulatedTree], folder: str | Path) -> None:
    """Write `qsms/ID.mat` for each tree, laid out as TreeQSM does, and `labels.csv`."""
    from scipy.io import savemat

    models = Path(folder) / "qsms"
    models.mkdir(parents=True, exist_ok=True)
    with (Path(folder) / "labels.csv").open("w", newline="", encoding="utf-8") as file:
        labels = csv.writer(file)
        labels.writerow(["tree_id", "species"])
        for tree in trees:
            cylinder = {"cylinder": _treeqsm_columns(tree.qsm)}
            savemat(models / f"{tree.tree_id}.mat", {"QSM": cylinder}, oned_as="column")
            labels.writerow([tree.tree_id, tree.species])


def _treeqsm_columns(qsm: QSM) -> dict[str, np.ndarray]:
    columns = {name: getattr(qsm, name).astype(np.float32) for name in ("radius", "length", "axis")}
    columns["start"] = qsm.start  # Map coordinates need all their digits.
    for name, values, base in (
        ("parent", qsm.parent, 1),
        ("extension", qsm.extension, 1),
        ("branch", qsm.branch, 1),
        ("BranchOrder", qsm.order, 0),
        ("added", qsm.added, 0),
    ):
        if values is not None:
            columns[name] = (values + base).astype(np.int32)
    return columns


def _species(number: int) -> tuple[str, Architecture]:
    if number < len(_SPECIES):
        return list(_SPECIES.items())[number]
    return f"simulated-{number + 1:02d}", _vary(Architecture(), 1.5, np.random.default_rng(number))


def _vary(typical: Architecture, strength: float, rng: np.random.Generator) -> Architecture:
    traits = rng.normal(astuple(typical), strength * np.array(astuple(_VARIATION)))
    return Architecture(*np.clip(traits, astuple(_LEAST), astuple(_GREATEST)))
