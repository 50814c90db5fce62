import numpy as np
import pandas as pd
import pytest

from die1va_dask import CompactClassifier, load_model, save_model
from die1va_dask.estimators.compact import discriminant, neighbourhood
from die1va_dask.estimators.compact.discriminant import GrowingDiscriminant
from die1va_dask.estimators.compact.neighbourhood import GrowingNeighbourhood
from die1va_dask.features.catalogue import feature_names
from die1va_dask.features.reliability import reliability


def shifted(seed, rows, features, shares=(1, 1, 1), apart=1.5):
    """Noise in which class k stands out in column k."""
    rng = np.random.default_rng(seed)
    y = rng.choice(len(shares), rows, p=np.divide(shares, sum(shares)))
    X = rng.normal(size=(rows, features))
    X[:, : len(shares)] += apart * np.eye(len(shares))[y]
    return X, y


@pytest.mark.parametrize(("species", "blur"), [(2, 0.1), (2, 0.5), (5, 0.1), (5, 0.3)])
@pytest.mark.parametrize("trees", [300, 600])
def test_ten_planted_traits_with_near_copies_are_found_as_ten(species, blur, trees):
    rng = np.random.default_rng(species)
    y = np.arange(trees) % species
    patterns = np.array([rng.permutation(species) for _ in range(10)]).T
    shifts = patterns / patterns.std() * np.linspace(0.4, 0.8, 10)
    traits = rng.normal(size=(trees, 10)) + shifts[y]
    X = rng.normal(size=(trees, 5000))
    X[:, :50] = np.repeat(traits, 5, axis=1) + blur * X[:, :50]
    used = CompactClassifier().fit(X, y).used_features_
    assert sorted(column // 5 for column in used) == list(range(10))


def test_smaller_sets_are_the_start_of_larger_ones():
    X, y = shifted(0, 90, 12)
    used = {size: CompactClassifier(size).fit(X, y).used_features_ for size in (1, 3, 8, 40)}
    assert sorted(used[3]) == [0, 1, 2] and sorted(used[40]) == list(range(12))
    assert all(features == used[40][:size] for size, features in used.items())


def test_a_species_in_the_middle_of_a_range_is_seen():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 1000))
    y = abs(X[:, 7]) < 0.5
    model = CompactClassifier(3).fit(X[:200], y[:200])
    assert model.used_features_[0] == 7
    assert model.score(X[200:], y[200:]) > 0.9


def test_a_rare_species_gets_its_feature():
    rng = np.random.default_rng(0)
    y = np.tile(np.repeat([0, 1, 2], [146, 146, 8]), 2)
    X = rng.normal(size=(600, 1000))
    X[:, 1:30] += 0.8 * (y == 1)[:, None]
    X[:, 0] += 4 * (y == 2)
    model = CompactClassifier(5).fit(X[:300], y[:300])
    assert 0 in model.used_features_
    assert (model.predict(X[-8:]) == 2).mean() > 0.6


def test_class_weights_favour_the_rare():
    X, y = shifted(0, 3300, 20, shares=(8, 8, 1), apart=1)
    recalls = [
        CompactClassifier(3, class_weight=weights).fit(X[:300], y[:300]).predict(X[y == 2]) == 2
        for weights in (None, "balanced", {2: 8})
    ]
    assert min(recalls[1].mean(), recalls[2].mean()) > recalls[0].mean() + 0.2


@pytest.mark.parametrize("apart", [0, 1.2])
@pytest.mark.parametrize("models", [1, 4])
def test_probabilities_are_calibrated_in_spite_of_selection_and_repeated_models(apart, models):
    X, y = shifted(1, 2120, 1000, apart=apart)
    trees = np.repeat(np.arange(120), models)
    scans = X[trees] + 0.05 * np.random.default_rng(0).normal(size=(len(trees), 1000))
    model = CompactClassifier().fit(scans, y[trees], tree_ids=trees)
    confidence = model.predict_proba(X[120:]).max(axis=1).mean()
    assert confidence == pytest.approx(model.score(X[120:], y[120:]), abs=0.08)


def wins_of_the_first(names):
    """Of ten data sets in which two named columns are near-copies, how many choose the first."""
    wins = 0
    for seed in range(10):
        X, y = shifted(seed, 300, 2, shares=(1, 1))
        values = X[:, :1] + 0.05 * np.random.default_rng(seed + 10).normal(size=(300, 2))
        model = CompactClassifier(1).fit(pd.DataFrame(values, columns=names), y)
        wins += model.used_features_ == names[:1]
    return wins


def test_of_equally_good_features_the_simpler_is_taken():
    assert wins_of_the_first(["height", "height/width"]) >= 8
    triangles = [name for name in feature_names() if "_triad_" in name]
    most_reliable = triangles[reliability(triangles).argmax()]
    assert wins_of_the_first(["branch_or1_zenith_mean", most_reliable]) == 10


def test_of_equally_good_features_the_more_reliable_is_taken():
    triangles = [name for name in feature_names() if "_triad_" in name]
    order = np.argsort(reliability(triangles))
    assert wins_of_the_first([triangles[order[-1]], triangles[order[0]]]) == 10


def test_it_is_saved_and_loaded(tmp_path):
    X, y = shifted(0, 60, 30)
    X[::7, 0] = np.nan
    save_model(model := CompactClassifier(4).fit(X, y), tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    assert loaded.n_features == 4 and loaded.used_features_ == model.used_features_
    assert (loaded.predict_proba(X) == model.predict_proba(X)).all()


@pytest.mark.parametrize("counts", [(1, 1), (1, 20), (2, 2, 1), (3,) * 20])
def test_very_few_trees_of_a_species_give_sound_probabilities(counts):
    y = np.repeat(np.arange(len(counts)), counts)
    X = np.random.default_rng(0).normal(size=(len(y), 30)) + 3 * np.eye(30)[y]
    probabilities = CompactClassifier().fit(X, y).predict_proba(X)
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert (probabilities.argmax(axis=1) == y).mean() > 0.7


def plain_log_loss(X, y, emphasis):
    """The discriminant's loss on these columns, from its definition."""
    means = np.array([X[y == label].mean(axis=0) for label in range(3)])
    within = (X - means[y]).T @ (X - means[y]) / (len(y) - 3)
    noise = discriminant._NOISE_TREES / len(y)
    shared = np.atleast_2d(np.corrcoef(X.T)) ** discriminant._SHARING_POWER
    within *= 1 - discriminant._DISCOUNT * (1 - abs(shared))
    slopes = np.linalg.solve(within + noise * shared, means.T)
    scores = (X @ slopes - (means.T * slopes).sum(axis=0) / 2) / discriminant._SOFTENING
    odds = emphasis * np.exp(scores)
    losses = -np.log(odds[np.arange(len(y)), y] / odds.sum(axis=1))
    return sum(emphasis[label] * losses[y == label].mean() for label in range(3))


@pytest.mark.parametrize("seed", range(3))
def test_the_growing_discriminant_is_the_plain_one_on_the_rows_that_it_may_see(seed):
    X, y = shifted(seed, 150, 8, shares=(3, 2, 1))
    X[:, 3] = X[:, 0] + 0.3 * X[:, 3]
    seen, emphasis = np.arange(150) % 5 > 0, np.array([3.0, 2.0, 1.5])
    model = GrowingDiscriminant(X.T.astype(np.float32), y, seen.astype(float), emphasis)
    for term in (0, 5):
        model.add(term)
    candidates = np.array([1, 2, 3, 7])
    before = plain_log_loss(X[seen][:, [0, 5]], y[seen], emphasis)
    after = [plain_log_loss(X[seen][:, [0, 5, each]], y[seen], emphasis) for each in candidates]
    assert model.row_gains(candidates) == pytest.approx(1 - np.array(after) / before, abs=1e-4)


def plain_neighbour_loss(X, y, units, candidate=None):
    losses, power = [], 2**neighbourhood._SQUARINGS
    for row in range(len(y)):
        votes = np.exp(-neighbourhood._SHARPNESS * ((X - X[row]) ** 2).sum(axis=1))
        if candidate is not None:
            root = 1 - neighbourhood._SHARPNESS * (candidate - candidate[row]) ** 2 / power
            votes *= root.clip(neighbourhood._FAINTEST_ROOT) ** power
        right = np.average(y == y[row], weights=votes * (units != units[row]))
        losses.append(-np.log((right + neighbourhood._MERCY) / (1 + neighbourhood._MERCY)))
    return sum(np.mean(losses, where=y == label) for label in range(3)) + 1e-3


@pytest.mark.parametrize("seed", range(3))
def test_the_growing_neighbourhood_is_the_plain_one_and_no_unit_votes_on_itself(seed):
    X, y = shifted(seed, 60, 5)
    units, terms = np.arange(60) // 3, X.T.astype(np.float32)
    model = GrowingNeighbourhood(y, units, np.ones(3))
    for term in terms[:2]:
        model.add(term)
    before = plain_neighbour_loss(X[:, :2], y, units)
    after = np.array([plain_neighbour_loss(X[:, :2], y, units, each) for each in X.T[2:]])
    assert model.gains(terms[2:]) == pytest.approx(1 - after / before, abs=1e-4)
