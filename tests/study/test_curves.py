import dask
import numpy as np
import pytest

from die1va_dask import CompactClassifier, InputError, feature_sets
from die1va_dask.study.folder import locked_folder
from die1va_dask.study.workflow import read_workflow
from die1va_dask.study.workflow_run import load_workflow_data, plan_study, run_workflow

WAVES = 'data = { generate = "waveform", samples = 90 }\nfolds = 3\n[[method]]\nname = "compact"\n'
SAME = ["probability", "candidates", "apparent_accuracy", "selection_frequency"]


def run(folder, text):
    folder.mkdir(exist_ok=True)
    (folder / "study.toml").write_text(text)
    with locked_folder(folder / "run") as locked:
        return run_workflow(read_workflow(folder / "study.toml"), locked, overwrite=False)


@pytest.fixture
def searches(monkeypatch):
    """The size and the number of rows of every compact search."""
    seen, search = [], CompactClassifier._search

    def noting(self, training, seed):
        seen.append((self.n_features, len(training.rows)))
        return search(self, training, seed)

    monkeypatch.setattr(CompactClassifier, "_search", noting)
    return seen


def test_one_search_in_each_fold_gives_what_separate_ones_would(tmp_path, searches):
    cube = run(tmp_path / "all", WAVES + "grid = { n_features = [1, 8, 3] }")
    assert [size for size, _ in searches] == [8] * 4
    sizes = feature_sets(cube).groupby("method", sort=False)["features"].first().map(len)
    assert sizes.tolist() == [1, 8, 3]
    alone = run(tmp_path / "one", WAVES + "n_features = 3")
    for name in SAME:
        assert (cube[name].values[2] == alone[name].values[0]).all()


def test_only_like_methods_share_a_search(tmp_path, searches):
    grid = 'n_features = [1, 2], class_weight = ["none", "balanced"], tree_share = [0.5, 1]'
    run(tmp_path, WAVES + f"grid = {{ {grid} }}")
    assert len(searches) == 4 * 4


def test_sizes_can_be_added_to_a_run(tmp_path, searches):
    first = run(tmp_path, WAVES + "grid = { n_features = [1, 8] }")
    searches.clear()
    second = run(tmp_path, WAVES + "grid = { n_features = [1, 2, 3, 8] }")
    assert [size for size, _ in searches] == [3] * 4
    assert (second["probability"].values[[0, 3]] == first["probability"].values).all()


def test_the_curves_are_the_same_on_another_scheduler(tmp_path):
    text = WAVES + "grid = { n_features = [2, 5], tree_share = [0.5, 1] }"
    threaded = run(tmp_path / "threads", text)
    with dask.config.set(scheduler="processes", num_workers=2):
        other = run(tmp_path / "processes", text)
    assert all((other[name].values == threaded[name].values).all() for name in SAME)


def test_shares_train_on_fewer_trees_and_test_on_all(tmp_path, searches):
    cube = run(tmp_path / "all", WAVES + "grid = { tree_share = [0.25, 1] }")
    assert cube["training_trees"].values == pytest.approx([15, 60], abs=1)
    assert np.mean(sorted(rows for _, rows in searches)[:3]) == cube["training_trees"][0]
    assert not cube["probability"].isnull().any()
    assert (cube["probability"].values[1] == run(tmp_path / "one", WAVES)["probability"][0]).all()


def test_another_share_is_another_method_when_resuming(tmp_path):
    assert (
        run(tmp_path, WAVES + "tree_share = 0.5").attrs["methods"]["compact"]["tree_share"] == 0.5
    )
    with pytest.raises(InputError, match="--overwrite"):
        run(tmp_path, WAVES + "tree_share = 0.6")


def test_shares_are_nested_whole_trees_of_every_species(tmp_path):
    rng = np.random.default_rng(0)
    species = np.repeat(["ash", "elm", "oak"], [50, 25, 5])
    lines = [f"t{t},{species[t]},{rng.random()},{rng.random()}" for t in [*range(80)] * 3]
    (tmp_path / "trees.csv").write_text("\n".join(["tree,species,a,b", *lines]))
    (tmp_path / "study.toml").write_text(
        'data = "trees.csv"\nid = "tree"\n[[method]]\nname = "svm"'
    )
    workflow = read_workflow(tmp_path / "study.toml")
    study = plan_study(workflow, load_workflow_data(workflow))
    samples, held = study.cohort.samples, study.fold_of(0) == 0
    small, large = (study.training_rows(held, share, 0, 0) for share in (0.1, 0.5))
    assert set(small) < set(large) and not held[large].any()
    assert set(np.bincount(samples.trees[large])) == {0, 3}
    assert (np.bincount(samples.labels[small]) / 3).tolist() == [4, 2, 2]
    assert (np.bincount(samples.labels[large]) / 3).tolist() == [20, 10, 2]


@pytest.mark.parametrize("share", ["0", "1.5", "true", '"half"', "nan"])
def test_a_wrong_share_is_named(tmp_path, share):
    with pytest.raises(InputError, match="tree_share = "):
        run(tmp_path, WAVES + f"tree_share = {share}")
