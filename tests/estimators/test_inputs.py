"""Labels and gaps, as `fit` takes them."""

import numpy as np
import pandas as pd
import pytest

from die1va_dask import InputError, make_method
from die1va_dask.features.catalogue import feature_names, redundant_features
from die1va_dask.preparation.training import Samples

CODES = np.arange(240) % 3


def planted(seed, gaps=0.0):
    """Only the first two of six columns tell the classes apart, and only they have gaps."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(240, 6))
    X[:, :2] += 6 * CODES[:, None]
    X[:, :2][rng.random((240, 2)) < gaps] = np.nan
    return X


@pytest.mark.parametrize("names", [["Ca", "K", "Na"], ["NA", "Unknown", "nan"]])
def test_every_name_is_a_class(names):
    y = np.array(names)[CODES]
    model = make_method("filter", n_features=2).fit(planted(0), y)
    assert model.classes_.tolist() == names and model.score(planted(1), y) > 0.95


@pytest.mark.parametrize("blank", [None, np.nan, pd.NA, ""])
@pytest.mark.parametrize("names", [["K", "Na"], [3, 7]])
@pytest.mark.parametrize("container", [list, pd.Series])
def test_only_blanks_are_unlabelled(container, names, blank):
    y = container([[*names, blank][code] for code in CODES])
    model = make_method("filter", n_features=2).fit(planted(0), y)
    assert model.classes_.tolist() == names
    assert model.predict(planted(1)[:2]).tolist() == names


def test_no_label_at_all_is_refused():
    with pytest.raises(InputError, match="no sample has a label"):
        make_method("filter").fit(planted(0), [None] * 240)


@pytest.mark.parametrize("gaps", [0.16, 0.6])
@pytest.mark.parametrize("name", ["die1va", "logistic", "svm", "stepwise", "pca"])
def test_useful_columns_with_gaps_are_kept(name, gaps):
    model = make_method(name, **({"n_sets": 9} if name == "die1va" else {}))
    model.fit(planted(0, gaps), CODES)
    assert model.dropped_features_["too many gaps"] == 0
    assert model.score(planted(1), CODES) > (0.9 if gaps < 0.5 and name != "pca" else 0.7)


@pytest.mark.parametrize("gaps", [0.07, 0.16, 0.6])
def test_rows_are_not_dropped_in_their_stead(gaps):
    rows = np.arange(240)
    samples = Samples(planted(0, gaps), CODES, rows, np.full(240, -1), np.ones(6, bool))
    samples.X[5] = np.nan
    training = make_method("die1va").preparation()(samples, rows)
    assert training.rows.tolist() == np.delete(rows, 5).tolist()


@pytest.mark.parametrize("name", ["die1va-published", "single-set", "hfs"])
def test_the_published_method_drops_them_and_counts_them(name):
    model = make_method(name).fit(planted(0, 0.16), CODES)
    assert model.dropped_features_["too many gaps"] == 2 and min(model.used_features_) >= 2


def test_dropped_features_are_counted_by_reason():
    redundant = sorted(redundant_features())[:4]
    others = [name for name in feature_names() if name not in redundant_features()][:110]
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(240, 114)), columns=others + redundant)
    X.iloc[10:, 0] = np.nan
    X.iloc[:, 1:3] = 7.0
    X.iloc[:, 4:7] = X.iloc[:, [3]].to_numpy() * [2, -1, 3]
    counts = {"too many gaps": 1, "constant": 2, "excluded or redundant": 4, "near-duplicate": 3}
    assert make_method("filter").fit(X, CODES).dropped_features_ == counts
    few = make_method("svm", columns=others[2:4]).fit(X, CODES)
    assert few.dropped_features_ == dict.fromkeys(counts, 0) | {"constant": 1}
