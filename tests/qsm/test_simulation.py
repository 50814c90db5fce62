import numpy as np
import pytest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from die1va_dask.features.catalogue import compute_features
from die1va_dask.qsm.reading import read_qsms
from die1va_dask.qsm.simulation import Architecture, grow_tree, simulate_forest, write_forest


def test_a_tree_depends_on_its_seed_and_index_alone():
    few, many, other = (list(simulate_forest(n, seed=s)) for n, s in ((2, 0), (4, 0), (2, 1)))
    assert np.array_equal(few[1].qsm.start, many[1].qsm.start)
    assert few[1].qsm.height != other[1].qsm.height


def test_any_number_of_species_is_named_as_simulated():
    species = {tree.species for tree in simulate_forest(40, n_species=35, cylinders=100)}
    assert len(species) == 35
    assert all(name.startswith("simulated") for name in species)


def test_resolution_changes_without_the_branches():
    coarse, fine = (grow_tree(Architecture(), 20, cylinders=n, seed=5) for n in (1000, 4000))
    assert [len(coarse.radius), len(fine.radius)] == pytest.approx([1000, 4000], rel=0.1)
    assert coarse.branch.max() == fine.branch.max()
    assert coarse.length.sum() == pytest.approx(fine.length.sum())
    assert coarse.resolution / fine.resolution == pytest.approx(4, rel=0.1)
    assert fine.height == pytest.approx(20, rel=0.2)


def test_a_written_forest_reads_back(tmp_path):
    trees = list(simulate_forest(3, cylinders=200))
    write_forest(trees, tmp_path)
    rows = (tmp_path / "labels.csv").read_text().splitlines()
    assert rows == ["tree_id,species", *(f"{tree.tree_id},{tree.species}" for tree in trees)]
    for tree in trees:
        (qsm,) = read_qsms(tmp_path / "qsms" / f"{tree.tree_id}.mat")
        for field in ("radius", "length", "start", "parent", "order"):
            np.testing.assert_allclose(getattr(qsm, field), getattr(tree.qsm, field), rtol=1e-6)


def test_species_differ_but_overlap():
    trees = list(simulate_forest(120, cylinders=300))
    features = np.array([compute_features(tree.qsm)[::7] for tree in trees])
    model = make_pipeline(
        SimpleImputer(keep_empty_features=True), StandardScaler(), RidgeClassifier()
    )
    assert 0.6 < cross_val_score(model, features, [tree.species for tree in trees]).mean() < 0.98
