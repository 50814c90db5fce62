"""The report ranks traits by what they contribute on held-out trees."""

import numpy as np
import pandas as pd
import pytest

from die1va_dask import evaluate
from die1va_dask.analysis.contributions import clear_direction
from die1va_dask.report import tables


@pytest.fixture(scope="module")
def cube():
    rng, labels = np.random.default_rng(0), np.arange(150) % 3
    X = pd.DataFrame(rng.normal(size=(150, 60))).add_prefix("noise")
    for label, name in enumerate("abc"):
        signal = rng.normal(size=150) + 2.5 * (labels == label)
        X[f"{name}/copy"], X[name] = signal + rng.normal(0, 0.2, 150), signal
    return evaluate(X, np.array(list("ABC"))[labels], methods=["die1va", "compact"], folds=3)


def test_each_species_own_trait_leads_under_its_simplest_name(cube):
    leading = tables.traits_table(cube).groupby("species").head(1)
    assert leading["feature"].tolist() == list("abc")
    assert leading["near_copies"].tolist() == [1, 1, 1]
    assert leading["differs"].tolist() == ["higher"] * 3


@pytest.mark.parametrize("method", ["die1va", "compact"])
def test_chosen_noise_contributes_next_to_nothing(cube, method):
    contribution = cube["contribution"].sel({"method": method}).mean("species").to_numpy()
    is_noise = pd.Index(cube["feature"].values).str.startswith("noise")
    assert abs(contribution[is_noise].sum()) < 0.1 * contribution[~is_noise].sum()


def test_a_cube_without_contributions_has_no_traits(cube):
    assert tables.traits_table(cube.drop_vars(["contribution", "trait_of"])) is None


def test_no_direction_for_a_small_effect_or_a_lucky_one():
    said = clear_direction(np.array([0.15, 0.5, -0.5, np.nan]), np.array([4000, 4, 100, 100]), 9000)
    assert said.tolist() == ["", "", "lower", ""]
