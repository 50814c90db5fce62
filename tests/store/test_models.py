import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import zarr
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from die1va_dask import DIE1VAClassifier, InputError, load_model, make_method, save_model
from die1va_dask.estimators.registry import METHODS
from die1va_dask.store.integrity import seal
from tests import naive

X, LABELS = naive.make_table(0, 54, 5, 3, "continuous")
FRAME, SPECIES = pd.DataFrame(X).add_prefix("f"), np.array(["åsh", "elm", "oak"], object)[LABELS]
SMALL = {"n_sets": 1, "n_blocks": 1, "cv": 2}
QUICK = {
    "size-only": {"columns": None},
    "random-forest": {"n_estimators": 5},
    "forest-elimination": {"n_estimators": 3},
}


@pytest.mark.parametrize(
    "model",
    [
        *(make_method(name, **QUICK.get(name, {})) for name in METHODS),
        DIE1VAClassifier(classifier="knn+svm+lda"),
        DIE1VAClassifier.published(classifier=DecisionTreeClassifier(max_depth=2), **SMALL),
    ],
    ids=[*METHODS, "mixed", "foreign"],
)
def test_a_loaded_model_predicts_exactly_as_before(model, tmp_path):
    save_model(model.fit(FRAME, SPECIES), tmp_path / "model")
    loaded, new = load_model(tmp_path / "model"), FRAME * 0.9
    assert (loaded.predict_proba(new) == model.predict_proba(new)).all()
    assert (loaded.predict(new) == model.predict(new)).all()
    assert loaded.feature_sets_ == model.feature_sets_
    assert repr(loaded) == repr(model)


@pytest.fixture
def saved(tmp_path):
    save_model(DIE1VAClassifier.published().fit(X, LABELS), tmp_path / "model")
    return tmp_path / "model"


@pytest.mark.parametrize("node", [{"type": "Popen"}, {"scikit-learn": "os.system"}])
def test_a_model_can_name_no_other_code(saved, node):
    array = zarr.open_array(saved, path="structure")
    array[0] = json.dumps(json.loads(array[:][0]) | {"estimator": node | {"fields": {}}})
    seal(saved)
    with pytest.raises(InputError, match=r"damaged.*(Popen|os.system)"):
        load_model(saved)


def test_a_lost_chunk_is_noticed(saved):
    shutil.rmtree(saved / "floats" / "c")
    with pytest.raises(InputError, match="damaged"):
        load_model(saved)


def test_a_newer_format_is_refused(saved):
    zarr.open_group(saved).attrs["format_version"] = 2
    with pytest.raises(InputError, match="upgrade"):
        load_model(saved)


def test_a_model_is_not_replaced_unasked(saved):
    with pytest.raises(InputError, match="overwrite"):
        save_model(load_model(saved), saved)


def test_a_users_own_classifier_cannot_be_saved_as_data(tmp_path):
    class Own(GaussianNB):
        pass

    model = DIE1VAClassifier.published(classifier=Own(), **SMALL).fit(X, LABELS)
    with pytest.raises(InputError, match="Own cannot be saved"):
        save_model(model, tmp_path / "model")
    assert not list(Path(tmp_path).iterdir())
