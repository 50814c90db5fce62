"""Each check fires when its cause is planted in a simulated forest, and only then."""

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier

from die1va_dask import InputError, StudyWarning, evaluate, extract_features
from die1va_dask.inputs.loading import load_data
from die1va_dask.inputs.options import InputOptions
from die1va_dask.qsm.simulation import Architecture, SimulatedTree, grow_tree, write_forest
from die1va_dask.study.cohort import select_cohort
from die1va_dask.study.findings import data_findings
from die1va_dask.study.settings import CohortOptions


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
    return " ".join(map(str, data_findings(select_cohort(dataset, CohortOptions(**options)))))


def test_no_check_fires_on_species_that_differ_in_architecture(forest):
    cube = evaluate(forest, methods=["die1va-published"], folds=3)
    assert cube.attrs["warnings"] == []
    assert cube["stratum_trees"].sum() == 100
    assert warned(forest, block=70) == ""


def test_size_alone(tmp_path):
    with pytest.warns(StudyWarning, match="Size alone names"):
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


def test_format_alone(forest):
    formats = np.where(forest["species"] == "simulated-upright", "archi", forest["format"])
    assert warned(forest.assign_coords(format=("sample", formats))).startswith("File format tracks")


def test_a_column_that_gives_the_label_away():
    rng, y = np.random.default_rng(0), np.arange(90) % 3
    X = pd.DataFrame(rng.normal(size=(90, 4)) + y[:, None]).add_prefix("trait")
    assert evaluate(X, y, ["filter"], folds=2).attrs["warnings"] == []
    with pytest.warns(StudyWarning, match="'density' alone gives the species away") as caught:
        evaluate(X.assign(density=0.5 + y / 10), y, ["filter"], folds=2)
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize("decimals", [1, 12])
def test_a_ratio_that_gives_the_label_away(tmp_path, decimals):
    rng, y = np.random.default_rng(0), np.arange(90) % 3
    table = pd.DataFrame(rng.uniform(1, 9, (90, 3)), columns=["height", "crown", "volume"])
    density = np.array([450, 560, 690])[y]
    table = table.assign(biomass=(table["volume"] * density).round(decimals), species=y)

    def findings(table, **options):
        table.to_csv(tmp_path / "t.csv", index=False)
        dataset = load_data([tmp_path / "t.csv"], InputOptions(**options))
        return data_findings(select_cohort(dataset, CohortOptions()))

    assert findings(table) == []
    [finding] = findings(table, ratios=True)
    assert (finding.id, finding.statistic, finding.action) == ("giveaway", 1, "")
    assert "'volume/biomass' alone gives the species away" in finding.sentence
    # A column is named once, and not again in each of its ratios.
    [finding] = findings(table.assign(biomass=density + 0.5), ratios=True)
    assert "column 'biomass'" in finding.sentence


@pytest.mark.parametrize("names", [["FID"], ["plot"], ["POINT_X", "POINT_Y"]])
def test_identifiers_in_a_frame_are_no_features_unless_used(names):
    rng, rows = np.random.default_rng(0), np.arange(90)
    east, north = rows + rng.random((2, 90))
    columns = {"FID": rows, "plot": rows // 10, "POINT_X": east, "POINT_Y": north}
    X = pd.DataFrame(rng.normal(size=(90, 4))).add_prefix("trait")
    X = X.assign(**{name: columns[name] for name in names})
    methods = {"1nn": KNeighborsClassifier(1)}
    with pytest.warns(StudyWarning) as caught:
        cube = evaluate(X, rows // 30, methods)
    assert all(repr(name) in str(caught[0].message) for name in names)
    assert cube["feature"].values.tolist() == [f"trait{number}" for number in range(4)]
    assert cube["accuracy"] < 0.5
    with pytest.warns(StudyWarning) as caught:
        assert evaluate(X, rows // 30, methods, use=names)["accuracy"] > 0.75
    assert "Some features look like row numbers" in str(caught[-1].message)


def test_coordinates_that_were_left_out_still_place_the_trees():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(0, 90, (90, 4)), columns=["a", "b", "POINT_X", "POINT_Y"])
    with pytest.warns(StudyWarning, match="left out of the features"):
        cube = evaluate(X, np.arange(90) % 2, ["filter"], folds=3, block=30)
    blocks = [f"block {x:.0f},{y:.0f}" for x, y in X[["POINT_X", "POINT_Y"]].to_numpy() // 30]
    assert cube["group"].values.tolist() == blocks


def test_a_pattern_that_misses_ids_is_refused_unless_it_allows_for_them(forest):
    with pytest.raises(InputError, match="misses 98 of 100 ids, such as 'sim0003'"):
        warned(forest, group_pattern="(sim000)[12]")
    cohort = select_cohort(forest, CohortOptions(group_pattern="(sim000)[12]|$"))
    assert cohort.groups.tolist() == [0, 0] + [-1] * 98


@pytest.mark.parametrize(
    ("metres", "stray", "message"),
    [(0.3, 0, "moved to the origin"), (0.3, 500, "moved to the origin"), (12, 0, "one block")],
)
def test_blocks_are_refused_where_positions_cannot_fill_them(forest, metres, stray, message):
    x, y = np.random.default_rng(0).uniform(-metres, metres, (2, 100))
    x[0] += stray
    with pytest.raises(InputError, match=message):
        warned(forest.assign_coords(x=("sample", x), y=("sample", y)), block=30)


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
