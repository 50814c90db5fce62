"""Agreement with the reference values, at the specification's four tolerances."""

import json
from dataclasses import fields, replace

import numpy as np
import pandas as pd
import pytest
from scipy.io import loadmat

from die1va_dask.features import catalogue
from die1va_dask.qsm.measures.branches import BranchTable
from die1va_dask.qsm.measures.tables import derive_tables
from die1va_dask.qsm.reading import read_qsms


@pytest.fixture(scope="module")
def reference(shared):
    return pd.read_csv(shared / "spec/oracle/features.csv.gz")


def with_stored_tables(qsm, model):
    """TreeQSM's own tables in place of ours."""
    ours, data = derive_tables(qsm), model["treedata"]
    stored = {
        each.name: np.array(model["branch"][each.name], float) for each in fields(BranchTable)
    }
    return replace(
        ours,
        branches=BranchTable(**stored | {"parent": stored["parent"] - 1}),
        attributes={name: float(data[name]) for name in ours.attributes},
        distributions={name: np.array(data[name], float, ndmin=1) for name in ours.distributions},
    )


def test_names_and_families(reference):
    assert catalogue.feature_names() == tuple(reference.name)
    assert catalogue.feature_families() == tuple(reference.family)


@pytest.mark.parametrize("tree", ["tiny", "small", "medium", "detached", "large"])
def test_values(tree, shared, reference):
    path = shared / "spec/oracle" / f"{tree}.mat"
    notes = json.loads(path.with_suffix(".json").read_text())
    (qsm,) = read_qsms(path)
    model = loadmat(path, simplify_cells=True)[notes["mat_variable"]]
    from_cylinders = catalogue.compute_features(qsm)
    from_stored = catalogue.features_from_tables(with_stored_tables(qsm, model))

    def disagreeing(values, column, rtol, atol, rows=True):
        close = np.isclose(values, reference[f"{tree}.{column}"], rtol, atol, equal_nan=True)
        return list(reference.name[~close & rows])

    estimated = np.where(reference.name.str.contains("Alpha"), 0.05, 1e-6)
    assert disagreeing(from_cylinders, "expected", estimated, 1e-9) == []
    assert disagreeing(from_stored, "stored", 1e-6, 1e-9) == []
    same = (reference.status == "same") & ~reference.name.isin(notes["quantile_ties"])
    assert disagreeing(from_stored, "original", 1e-4, 1e-5, same & ~np.isnan(from_stored)) == []
    same &= reference.depends_on.isna() & ~np.isnan(from_cylinders)
    assert disagreeing(from_cylinders, "original", 1e-4, 1e-5, same) == []
