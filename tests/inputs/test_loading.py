import shutil
from dataclasses import replace

import numpy as np
import pytest
import xarray as xr

from die1va_dask.errors import InputError
from die1va_dask.features.catalogue import compute_features, feature_names
from die1va_dask.inputs.extraction import extract_features
from die1va_dask.inputs.loading import load_data
from die1va_dask.inputs.options import InputOptions
from die1va_dask.qsm.reading import read_qsms
from die1va_dask.qsm.simulation import simulate_forest, write_forest
from die1va_dask.runtime.events import Advanced, Planned, listening
from die1va_dask.store.features import open_features

HEIGHT = ["TreeHeight"]


@pytest.fixture(scope="module")
def trees():
    return list(simulate_forest(3, cylinders=150))


@pytest.fixture
def folder(tmp_path, trees, monkeypatch):
    """The working directory, with qsms/Tf1.mat, Tf10.mat and Tf2.mat, and labels for two."""
    named = zip(trees, ["Tf1", "Tf10", "Tf2"], strict=True)
    write_forest([renamed(tree, name) for tree, name in named], tmp_path)
    (tmp_path / "labels.csv").write_text("tree_id,species,Dead\nTf1,Oak,N\nTf2,Ash,Y\nTf3,Elm,N\n")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def renamed(tree, name, **changes):
    return type(tree)(tree_id=name, species=tree.species, qsm=replace(tree.qsm, **changes))


def load(paths, features=None, need_labels=True, **options):
    return load_data(paths, InputOptions(**options), features=features, need_labels=need_labels)


def test_from_files_to_the_store(folder):
    events = []
    with listening(events.append):
        stored = extract_features("qsms", "labels.csv", store="out/f.zarr")
    assert events[0] == Planned("extract", 3)
    assert sum(event.count for event in events if isinstance(event, Advanced)) == 3
    xr.testing.assert_identical(stored, extract_features(["qsms/*.mat"], "labels.csv"))
    assert tuple(stored.feature.values) == feature_names()
    for sample, source in enumerate(stored.source.values):
        [qsm] = read_qsms(source)
        np.testing.assert_array_equal(stored.features[sample], compute_features(qsm))
        assert stored.x[sample] == qsm.position[0]
    assert list(stored.tree_id.values) == ["Tf1", "Tf10", "Tf2"]
    assert list(stored.features.species.values) == ["Oak", "", "Ash"]
    assert list(stored.fields.sel(field="Dead").values) == ["N", "", "Y"]
    assert stored.notes[-3:] == [
        "2 of 3 trees matched an id in labels.csv",
        "Not in labels.csv (1): Tf10.mat",
        "Ids in labels.csv that matched no tree (1): Tf3",
    ]
    with pytest.raises(InputError, match=r"would lose the species.*--overwrite"):
        extract_features("qsms", store="out/f.zarr")


def test_a_bad_file_costs_that_tree_alone(folder, trees):
    qsm = trees[0].qsm
    sizes = {name: 100 * getattr(qsm, name) for name in ("radius", "length", "start")}
    write_forest([renamed(trees[0], "cm", **sizes)], folder / "more")
    (folder / "qsms/Tf10.mat").write_bytes((folder / "qsms/Tf10.mat").read_bytes()[:900])
    dataset = extract_features(".", features=HEIGHT)
    assert list(dataset.tree_id.values) == ["Tf1", "Tf2"]
    sources = [folder / "more/qsms/cm.mat", folder / "qsms/Tf10.mat"]
    assert [failure["source"] for failure in dataset.failures] == list(map(str, sources))
    assert "not in metres" in dataset.failures[0]["cause"]
    assert dataset.notes[0].startswith("Passed over 2 files")
    for path in sources:
        with pytest.raises(InputError, match=path.name):
            load([path], need_labels=False)


def test_models_of_one_tree_stay_together_but_different_trees_are_refused(folder):
    extract_features("qsms", store="f.zarr", features=HEIGHT)
    shutil.copy("qsms/Tf1.mat", "qsms/Tf1_t1_m2.mat")
    assert list(load("qsms", HEIGHT, False).tree_id.values) == ["Tf1", "Tf10", "Tf1", "Tf2"]
    shutil.copy("qsms/Tf2.mat", "qsms/Tf1_t1_m2.mat")
    with pytest.raises(InputError, match=r"Tf1\.mat and Tf1_t1_m2\.mat both have the id 'Tf1'"):
        extract_features("qsms", "labels.csv", store="f.zarr", overwrite=True, features=HEIGHT)
    assert open_features("f.zarr").sizes["sample"] == 3
    assert sorted(path.name for path in folder.iterdir()) == ["f.zarr", "labels.csv", "qsms"]


def test_labels_by_file_name_keep_the_models_of_a_tree_together(folder):
    shutil.copy("qsms/Tf1.mat", "qsms/Tf1_t1_m1.mat")
    shutil.move("qsms/Tf1.mat", "qsms/Tf1_t1_m2.mat")
    rows = "file,species\nTf1_t1_m1.mat,Oak\nTf1_t1_m2.mat,Oak\nTf2.mat,Ash\n"
    (folder / "labels.csv").write_text(rows)
    dataset = load("qsms", HEIGHT, labels="labels.csv")
    assert list(dataset.tree_id.values) == ["Tf10", "Tf1", "Tf1", "Tf2.mat"]
    assert list(dataset.species.values) == ["", "Oak", "Oak", "Ash"]
    assert "2 of 3 trees matched an id in labels.csv" in dataset.notes


def test_matches_by_number_alone_are_shown(folder):
    assert "number alone" not in str(load("qsms", HEIGHT, labels="labels.csv").notes)
    (folder / "labels.csv").write_text("tree_id,species\n10,Oak\n")
    assert load("qsms", HEIGHT, labels="labels.csv").notes[0].endswith("(1): Tf10 as 10")


def test_same_names_in_different_folders(folder):
    (folder / "south").mkdir()
    shutil.move("qsms/Tf2.mat", "south/Tf1.mat")
    ids = load(["qsms", "south"], HEIGHT, False).tree_id.values
    assert list(ids) == ["qsms/Tf1", "Tf10", "south/Tf1"]
    with pytest.raises(InputError, match=r"qsms/Tf1\.mat and south/Tf1\.mat"):
        load(["qsms", "south"], HEIGHT, labels="labels.csv")


def test_a_store_takes_new_labels_and_remembers_its_pattern(folder):
    wanted = ["TotalVolume", "TreeHeight"]
    stored = extract_features("qsms", store="f.zarr", id_pattern=r"f(\d+)", features=wanted)
    assert list(stored.tree_id.values) == ["1", "10", "2"]
    (folder / "new.csv").write_text("no,art,plot\n10,Elm,A\n")
    dataset = load("f.zarr", wanted[::-1], labels="new.csv", id="no", label="art", group="plot")
    assert list(dataset.tree_id.values) == ["1", "10", "2"]
    assert list(dataset.species.values) == ["", "Elm", ""]
    assert list(dataset.group.values) == ["", "A", ""]
    np.testing.assert_array_equal(dataset.features, stored.features[:, ::-1])
    with pytest.raises(InputError, match="lacks 1 feature: DBHcyl"):
        load("f.zarr", ["DBHcyl"], False)
    with pytest.raises(InputError, match="add --labels"):
        load("f.zarr")


def test_a_table_takes_labels_from_another(folder):
    (folder / "t.csv").write_text("Tree ID,h,site\nTF2,1,a\nTf10,2,b\nTf1,3,c\n")
    dataset = load("t.csv", labels="labels.csv")
    assert list(dataset.species.values) == ["Ash", "", "Oak"]
    assert dataset.fields.values.tolist() == [["a", "Y"], ["b", ""], ["c", "N"]]


def test_repeated_ids_are_refused_only_for_training_without_an_id(folder):
    values = np.repeat(np.random.default_rng(0).random((20, 4)), 3, axis=0)
    rows = [f"b{n // 3},{n // 30},{','.join(map(str, row))}\n" for n, row in enumerate(values)]
    (folder / "t.csv").write_text("Tree_ID,species,a,b,c,d\n" + "".join(rows))
    with pytest.raises(InputError, match="--id Tree_ID"):
        load("t.csv")
    assert len(set(load("t.csv", need_labels=False).tree_id.values)) == 20


@pytest.mark.parametrize(
    ("paths", "options", "message"),
    [
        ("qsms", {}, "add --labels"),
        ("qsms", {"labels": "absent.csv"}, "cannot read absent.csv"),
        ("qsms", {"labels": "labels.csv", "ratios": True}, "--ratios applies to tables"),
        ("qsms", {"labels": "labels.csv", "id_pattern": "("}, "not a regular expression"),
        ("qsms", {"labels": "labels.csv", "id_pattern": "zz"}, "finds no id"),
        ("qsms", {"labels": "labels.csv", "id_pattern": r"\d+"}, "no tree has a species"),
        ("absent", {}, "matches no file"),
        ("labels.csv", {}, "lacks 1 feature"),
    ],
)
def test_refusals(folder, paths, options, message):
    with pytest.raises(InputError, match=message):
        load(paths, HEIGHT, **options)


def test_real_files_and_labels(shared, tmp_path):
    data = shared / "data"
    plain = extract_features(data / "wytham14/qsms", store=tmp_path / "s", features=HEIGHT)
    by_name = load(tmp_path / "s", labels=data / "wytham14/labels.csv")
    by_number = load(tmp_path / "s", labels=data / "tables/OneHectarePlot.xlsx")
    assert list(plain.tree_id.values) == list(by_name.tree_id.values)
    assert [f"wytham_winter_{n}" for n in by_number.tree_id.values] == list(plain.tree_id.values)
    codes = [(name[:4] + name.split()[1][:2]).upper() for name in by_name.species.values]
    assert list(by_number.species.values) == codes

    validation = load(data / "wytham21/qsms", HEIGHT, labels=data / "wytham21/labels.csv")
    assert list(validation.tree_id.values[validation.species == "Quercus robur"]) == ["Tf1"]
    assert all(validation.species.values)
    with pytest.raises(InputError, match="Field21"):
        load(data / "qsm/not-a-qsm", need_labels=False)


def test_ids_that_start_again_in_each_plot_are_not_pooled_for_prediction(folder):
    (folder / "t.csv").write_text("plot,tree,h\n1,1,10\n1,2,12\n2,1,30\n")
    with pytest.raises(InputError, match="tree '1' differ in 'plot'"):
        load("t.csv", ["h"], False)
    assert list(load("t.csv", ["h"], False, id="tree").tree_id.values) == ["1", "2", "1"]
    (folder / "t.csv").write_text("plot,tree,h\n1,1,10\n2,2,12\n1,1,11\n")
    assert list(load("t.csv", ["h"], False).fields.sel(field="plot").values) == ["1", "2", "1"]
