"""A family is one new file, and one line in a copy of the catalogue."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from die1va_dask.features import catalogue
from die1va_dask.qsm.simulation import Architecture, grow_tree

TOY_FAMILY = """
import numpy as np

from die1va_dask.features.attribute import ATTRIBUTES
from die1va_dask.features.family import Need
from die1va_dask.features.vocabulary import Term

NEEDS = Need.CYLINDERS | Need.CROWN
REACH = Term("the tree's reach along the x axis", "m", turns=True)


def descriptions():
    yield Term("half the crown's length", "m").named("HalfCrown", "toy")
    yield REACH.over(ATTRIBUTES["TreeHeight"]).named("Reach/TreeHeight", "toy")


def values(tables):
    reach = np.ptp(tables.skeleton.start[:, 0])
    return np.array([tables.attributes["CrownLength"] / 2, reach / tables.attributes["TreeHeight"]])
"""

ASK_THE_CATALOGUE = """
import json, sys
from die1va_dask import features
features.__path__.insert(0, sys.argv[1])
from die1va_dask.features import catalogue
from die1va_dask.qsm.simulation import Architecture, grow_tree

names = catalogue.feature_names()[13567:]
values = catalogue.compute_features(grow_tree(Architecture(), 20, cylinders=200), ["toy"])
print(json.dumps({
    "described": [catalogue.describe(name)[:4] for name in names],
    "turning": [name for name in names if name in catalogue.compass_features()],
    "values": values[13567:].tolist(),
}))
"""


def test_a_family_needs_one_file_and_one_line(tmp_path):
    (tmp_path / "toy.py").write_text(TOY_FAMILY)
    source = Path(catalogue.__file__).read_text(encoding="utf-8")
    extended = source.replace('    "paths",\n', '    "paths",\n    "toy",\n')
    (tmp_path / "catalogue.py").write_text(extended, encoding="utf-8")

    found = json.loads(subprocess.check_output([sys.executable, "-c", ASK_THE_CATALOGUE, tmp_path]))

    reach_in_words = "The tree's reach along the x axis, divided by the tree's height."
    assert found["described"] == [
        ["HalfCrown", "toy", "Half the crown's length.", "m"],
        ["Reach/TreeHeight", "toy", reach_in_words, "dimensionless"],
    ]
    assert found["turning"] == ["Reach/TreeHeight"]
    tree = grow_tree(Architecture(), 20, cylinders=200)
    crown = catalogue.compute_features(tree)[catalogue.feature_names().index("CrownLength")]
    reach = tree.start[:, 0].max() - tree.start[:, 0].min()
    assert found["values"] == pytest.approx([crown / 2, reach / tree.height])
