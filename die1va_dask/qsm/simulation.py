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
    """A tree of a simulated forest, with its label.

    Parameters
    ----------
    tree_id : str
        Its id, which names its file when it is written.
    species : str
        Its simulated species.
    qsm : QSM
        Its cylinders.

    Examples
    --------
    >>> from die1va_dask.qsm.simulation import simulate_forest
    >>> [tree] = simulate_forest(1)
    >>> tree.tree_id, tree.species, tree.qsm.format
    ('sim0001', 'simulated-conical', 'simulated')
    """

    tree_id: str
    species: str
    qsm: QSM


def simulate_forest(
    n_trees: int = 150, *, n_species: int = 5, cylinders: int = 1000, seed: int = 0
) -> Iterator[SimulatedTree]:
    """Grow a simulated forest, whose species differ in architecture but overlap.

    Size, position and resolution vary alike in all species: the trees are about 10 to 28 m tall,
    and stand in a square of 200 m. They show that the software works, and not what accuracy to
    expect on real trees.

    Parameters
    ----------
    n_trees : int, default=150
        How many trees. A tree depends on its index, and not on this number.
    n_species : int, default=5
        How many species. The first five have names such as "simulated-conical", and the others
        are numbered.
    cylinders : int, default=1000
        About how many cylinders a tree has, give or take a quarter.
    seed : int, default=0
        Another seed gives other trees. The species are the same for every seed, so a model of one
        forest can be tried on another.

    Yields
    ------
    SimulatedTree
        Trees of each species in turn.

    Examples
    --------
    >>> from die1va_dask.qsm.simulation import simulate_forest
    >>> for tree in simulate_forest(3, n_species=2):
    ...     print(tree.tree_id, tree.species)
    sim0001 simulated-conical
    sim0002 simulated-spreading
    sim0003 simulated-conical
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
    """Write simulated trees as a user's QSM files and table of labels.

    Parameters
    ----------
    trees : iterable of SimulatedTree
        As from `simulate_forest`.
    folder : str or Path
        It gets ``qsms/ID.mat`` for each tree, laid out as TreeQSM does, and ``labels.csv``. It is
        made if need be, and files of those names are replaced.

    Examples
    --------
    >>> from pathlib import Path
    >>> from die1va_dask.qsm.simulation import simulate_forest, write_forest
    >>> write_forest(simulate_forest(2), "plot")
    >>> sorted(file.as_posix() for file in Path("plot").rglob("*.*"))
    ['plot/labels.csv', 'plot/qsms/sim0001.mat', 'plot/qsms/sim0002.mat']
    """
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
