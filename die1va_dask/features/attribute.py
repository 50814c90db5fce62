"""The 23 whole-tree attributes, and the ratio of every pair."""

from collections.abc import Iterator

import numpy as np

from die1va_dask.features.family import Need
from die1va_dask.features.statistics import divide
from die1va_dask.features.vocabulary import Description, Term
from die1va_dask.qsm.measures.tables import Tables

NEEDS = Need.CYLINDERS | Need.CROWN

# The alpha shapes turn with the tree because CrownDiamAve sets their scale.
ATTRIBUTES = {
    "TotalVolume": Term("the wood volume of the whole tree", "L"),
    "TrunkVolume": Term("the wood volume of the stem", "L"),
    "BranchVolume": Term("the wood volume of the branches", "L"),
    "TreeHeight": Term("the tree's height", "m"),
    "TrunkLength": Term("the length of the stem", "m"),
    "BranchLength": Term("the total length of the branches", "m"),
    "TotalLength": Term("the total length of stem and branches", "m"),
    "NumberBranches": Term("the number of branches"),
    "MaxBranchOrder": Term("the highest branching order"),
    "TrunkArea": Term("the bark area of the stem", "m²"),
    "BranchArea": Term("the bark area of the branches", "m²"),
    "TotalArea": Term("the bark area of the whole tree", "m²"),
    "DBHqsm": Term("the diameter of the stem's cylinder at breast height (1.3 m)", "m"),
    "DBHcyl": Term("the stem's diameter at breast height (1.3 m)", "m"),
    "CrownDiamAve": Term("the crown's mean diameter over 18 directions", "m", turns=True),
    "CrownDiamMax": Term("the crown's greatest diameter", "m"),
    "CrownAreaConv": Term("the crown's area seen from above (convex hull)", "m²"),
    "CrownAreaAlpha": Term(
        "the crown's area seen from above without gaps (alpha shape)", "m²", turns=True
    ),
    "CrownBaseHeight": Term("the height of the crown's base", "m"),
    "CrownLength": Term("the crown's length from its base to the treetop", "m"),
    "CrownRatio": Term("the crown's share of the tree's height"),
    "CrownVolumeConv": Term("the space that the crown takes up (convex hull)", "m³"),
    "CrownVolumeAlpha": Term(
        "the space that the crown takes up without gaps (alpha shape)", "m³", turns=True
    ),
}


def attribute_values(tables: Tables) -> np.ndarray:
    return np.array([tables.attributes[name] for name in ATTRIBUTES])


def descriptions() -> Iterator[Description]:
    for name, term in ATTRIBUTES.items():
        yield term.named(name, "attribute")
        for divisor, other in ATTRIBUTES.items():
            yield term.over(other).named(f"{name}/{divisor}", "attribute")


def values(tables: Tables) -> np.ndarray:
    attributes = attribute_values(tables)
    return divide(attributes[:, None], np.append(1, attributes))
