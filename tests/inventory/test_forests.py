"""Intervals from drawn forests, on simulated trees whose true probabilities are known."""

from itertools import islice

import numpy as np
import pytest
from scipy.optimize import approx_fprime, minimize
from scipy.special import expit, log_expit, log_softmax, softmax

from die1va_dask.analysis.composition import forests as module
from die1va_dask.analysis.composition.forests import Evidence, draw_forests
from die1va_dask.analysis.composition.giants import reach
from die1va_dask.analysis.composition.laplace import Likelihood, fit_posterior
from die1va_dask.analysis.composition.recalibration import Recalibration

SHARES = np.array([0.7, 0.2, 0.1])


@pytest.fixture(autouse=True)
def fewer_draws(monkeypatch):
    monkeypatch.setattr(module, "DRAWS", 200)


def forest(seed, trees=600, shares=SHARES, clarity=lambda size: 2.0):
    """Species, sizes, features, and the log likelihoods of a model that takes clarity to be 2."""
    rng = np.random.default_rng(seed)
    species, sizes = rng.choice(3, trees, p=shares), rng.lognormal(0, 0.5, trees)
    signal = np.eye(3)[species] * np.reshape(clarity(sizes), (-1, 1))
    features = signal + rng.standard_normal((trees, 3))
    return rng, species, sizes, features, 2 * features


def drawn(probabilities, species, hidden, sizes, features):
    evidence = Evidence(probabilities, np.where(hidden, -1, species), sizes[:, None], features)
    return draw_forests(evidence, np.zeros(hidden.sum(), bool), np.random.default_rng(0))


def covers(forests, species):
    counts = (forests.species[:, :, None] == np.arange(3)).sum(axis=1)
    low, high = np.quantile(counts, [0.025, 0.975], axis=0)
    truth = np.bincount(species, minlength=3)
    return (low <= truth) & (truth <= high), high - low


@pytest.mark.parametrize("prior", [SHARES, np.ones(3)], ids=["calibrated", "tilted to the rare"])
def test_intervals_cover_and_beat_the_labels_alone(prior):
    covered, widths = [], []
    for seed in range(50):
        rng, species, sizes, features, logs = forest(seed)
        hidden = rng.random(len(species)) < 0.6
        forests = drawn(softmax(logs + np.log(prior), axis=1), species, hidden, sizes, features)
        inside, width = covers(forests, species[hidden])
        covered.append(inside)
        widths.append(width)
    assert np.mean(covered) >= 0.9
    labels_alone = 2 * 1.96 * 600 * np.sqrt(SHARES * (1 - SHARES) / 240 * 0.6)
    assert (np.mean(widths, axis=0) < 0.8 * labels_alone).all()


def test_accuracy_on_small_trees_is_not_that_of_the_labelled_ones():
    expected, real, of_labelled = [], [], []
    for seed in range(5):
        rng, species, sizes, features, logs = forest(seed, 1200, clarity=lambda size: 1.8 * size)
        hidden = rng.random(len(species)) < np.where(sizes < 0.8, 0.8, 0.05)
        probabilities = softmax(logs + np.log(SHARES), axis=1)
        names = probabilities.argmax(axis=1)
        forests = drawn(probabilities, species, hidden, sizes, features)
        expected.append(np.mean(forests.species == names[hidden]))
        real.append(np.mean((names == species)[hidden]))
        of_labelled.append(np.mean((names == species)[~hidden]))
    assert np.mean(of_labelled) - np.mean(real) > 0.1
    assert np.mean(expected) == pytest.approx(np.mean(real), abs=0.04)


def test_equally_many_labels_of_each_species_do_not_make_them_equally_common():
    _, species, sizes, features, logs = forest(1, 900)
    hidden = np.ones(len(species), bool)
    for code in range(3):
        hidden[np.flatnonzero(species == code)[:50]] = False
    probabilities = softmax(logs, axis=1)
    forests = drawn(probabilities, species, hidden, sizes, features)
    truth = np.sum(species[hidden] == 0)
    assert truth - probabilities[hidden, 0].sum() > 50
    assert forests.uneven_labels
    assert forests.chances[:, 0].sum() == pytest.approx(truth, abs=30)
    assert covers(forests, species[hidden])[0].all()


def test_species_that_the_model_lacks_take_their_share():
    rng, species, sizes, features, logs = forest(2)
    rare = rng.random(len(species)) < 0.2
    species[rare] = 3 + rng.integers(30, size=rare.sum())
    hidden = rng.random(len(species)) < 0.5
    forests = drawn(softmax(logs + np.log(SHARES), axis=1), species, hidden, sizes, features)
    assert 1 - forests.chances.sum(axis=1).mean() == pytest.approx(0.2, abs=0.06)
    assert set(forests.species.ravel()) <= set(species[~hidden])


def test_a_shrub_is_not_credited_with_great_trees():
    rng = np.random.default_rng(0)
    labels = np.repeat([0, 1, -1], [100, 20, 2])
    sizes = np.r_[rng.lognormal(0, 1, 100), rng.lognormal(-3, 0.5, 20), 0.05, 5]
    small, great = reach(sizes[:, None], labels, 2)[-2:]
    assert small.tolist() == [1, 1]
    assert great[0] == 1 and great[1] < 0.01


def test_recalibration_matches_a_plain_fit():
    _, species, sizes, _, logs = forest(3, 150)
    probabilities, size = softmax(logs, axis=1), np.log(sizes)[:, None]
    prior_mean, prior_sd = np.eye(8)[0], np.array([0.5, 0.3, 1, 1, 1, 0.7, 0.7, 0.7])

    def loss(p):
        odds = (p[0] + p[1] * size) * np.log(probabilities + 1e-4) + p[2:5] + p[5:] * size
        fit = log_softmax(odds, axis=1)[np.arange(150), species].sum()
        return np.sum(((p - prior_mean) / prior_sd) ** 2) / 2 - fit

    posterior = Recalibration(probabilities, size).fit(species)
    assert posterior.mode == pytest.approx(minimize(loss, prior_mean).x, abs=1e-3)
    curvature = approx_fprime(posterior.mode, lambda p: approx_fprime(p, loss, 1e-4), 1e-4)
    root = posterior.precision_root
    assert root.T @ root == pytest.approx(curvature, rel=0.01, abs=0.02)


def test_exact_draws_follow_a_lopsided_posterior():
    """Ten successes and no failure, on the log odds."""

    def likelihood(x):
        return Likelihood(10 * log_expit(x[0]), 10 * expit(-x), 10 * expit(x) * expit(-x[None]))

    posterior = fit_posterior(likelihood, np.zeros(1), np.array([2.0]))
    chain = posterior.exact_draws(lambda x: likelihood(x).value, np.random.default_rng(0))
    grid = np.linspace(-5, 15, 2001)
    mean = grid @ softmax(10 * log_expit(grid) - grid**2 / 8)
    assert mean - posterior.mode[0] > 0.25
    assert np.mean(list(islice(chain, 5000))) == pytest.approx(mean, abs=0.1)
