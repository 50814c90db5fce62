"""Each check fires when its cause is planted in a simulated forest, and only then."""

import numpy as np
import pandas as pd
import pytest

from die1va_dask import InputError, evaluate, extract_features
from die1va_dask.experiment.checks import data_warnings
from die1va_dask.experiment.cohort import select_cohort
from die1va_dask.experiment.settings import CohortOptions
from die1va_dask.qsm.simulation import Architecture, SimulatedTree, grow_tree, write_forest


def plant(folder, differ):
    """Two species of one architecture, which differ in size, plot or resolution alone."""
    rng, trees = np.random.default_rng(0), []
    for number in range(60):
        second = number % 2
        height = rng.uniform(10, 14) + 5 * second * (differ == "size")
        plot = number % 6 if differ == "plot" else rng.integers(6)
        position = (100 * plot + rng.uniform(0, 30), rng.uniform(0, 30), 0)
        cylinders = round(40 * height * (1 + second * (differ == "resolution")))
        qsm = grow_tree(Architecture(), height, cylinders=cylinders, position=position, seed=rng)
        trees.append(SimulatedTree(f"p{plot}-t{number}", f"simulated-{'ab'[second]}", qsm))
    write_forest(trees, folder)
    return extract_features(folder / "qsms", folder / "labels.csv")


def warned(dataset, **options):
    return " ".join(data_warnings(select_cohort(dataset, CohortOptions(**options))))


def test_no_check_fires_on_species_that_differ_in_architecture(forest):
    cube = evaluate(forest, methods=["die1va-published"], folds=3)
    assert cube.attrs["warnings"] == []
    assert cube["stratum_trees"].sum() == 100
    assert warned(forest, block=70) == ""


def test_size_alone(tmp_path):
    cube = evaluate(plant(tmp_path, "size"), methods=["die1va-published"], folds=3)
    [warning] = cube.attrs["warnings"]
    assert warning.startswith("Size alone names")


def test_place_alone(tmp_path):
    dataset = plant(tmp_path, "plot")
    assert warned(dataset).startswith("Position alone")
    for grouping in ({"block": 100}, {"group_pattern": r"^(p\d+)"}):
        assert warned(dataset, **grouping).startswith("Species and group coincide")
        cube = evaluate(dataset, methods=["size-only"], folds=3, **grouping)
        plots = [tree.split("-")[0] for tree in cube["tree_id"].values]
        assert len(set(zip(plots, cube["fold"].values[0], strict=True))) == 6


def test_resolution_alone(tmp_path):
    assert warned(plant(tmp_path, "resolution")).startswith("Resolution tracks species")


def test_models_of_one_tree_under_different_ids(forest):
    ids = [f"{tree}_{model}" for tree in range(100) for model in (1, 2)]
    twice = forest.isel(sample=np.arange(200) // 2).assign_coords(tree_id=("sample", ids))
    assert warned(twice).startswith("200 trees share their place and height with another")
    assert "0_1 and 0_2" in warned(twice)
    assert "share their place" not in warned(twice, group_pattern=r"(\d+)_")
    centred = forest.assign_coords(x=0 * forest["x"], y=0 * forest["y"])
    assert "share their place" not in warned(centred)


def test_format_alone(forest):
    formats = np.where(forest["species"] == "simulated-upright", "archi", forest["format"])
    assert warned(forest.assign_coords(format=("sample", formats))).startswith("File format tracks")


def test_columns_that_give_the_label_away_or_are_coordinates():
    rng, y = np.random.default_rng(0), np.arange(90) % 3
    X = pd.DataFrame(rng.normal(size=(90, 4)) + y[:, None]).add_prefix("trait")

    def warnings(**columns):
        return evaluate(X.assign(**columns), y, ["filter"], folds=2).attrs["warnings"]

    assert warnings() == []
    code, named, mapped = warnings(code=y, stemlocx_m=rng.random(90), N=5.2e6 + 99 * rng.random(90))
    assert "'code' alone gives the species away" in code
    assert "'stemlocx_m' looks like a coordinate" in named and "'N' looks like" in mapped


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"exclude": "Dead"}, "COLUMN=VALUE"),
        ({"exclude": "specis=oak"}, "did you mean 'species'"),
        ({"exclude": "species=oak"}, "no tree has"),
        ({"exclude_features": "Azi"}, "matches no feature"),
        ({"group_pattern": "("}, "no regular expression"),
        ({"block": 5000}, "one block"),
        ({"min_trees": 21}, "two species"),
    ],
)
def test_options_that_cannot_work_are_refused(forest, options, message):
    with pytest.raises(InputError, match=message):
        warned(forest, **options)


def test_trees_and_families_can_be_left_out(forest):
    options = CohortOptions(min_height=15, exclude_features=["compass", "tip_path"])
    cohort = select_cohort(forest, options)
    assert cohort.dataset["features"].sel(feature="TreeHeight").min() > 15
    assert cohort.left_out[0]["trees"] == 100 - cohort.dataset.sizes["sample"] > 0
    usable = cohort.dataset.isel(feature=cohort.samples.usable)
    assert "tip_path" not in usable["family"] and "base_path" in usable["family"]
    assert not any("Azi" in name for name in usable["feature"].values)
