"""Groups from several sources at once, and positions from columns that the user names."""

import numpy as np
import pandas as pd
import pytest

from die1va_dask import InputError, evaluate


@pytest.fixture
def stand():
    """Twelve clumps of six trees, 100 m apart. Each plot straddles two clumps."""
    rng, clump = np.random.default_rng(0), np.repeat(np.arange(12), 6)
    species = np.tile(["oak", "ash"], 36)
    X = pd.DataFrame(rng.normal(size=(72, 3)) + (species == "oak")[:, None], columns=list("abc"))
    X["along"], X["across"] = 100 * clump + rng.random(72), 5 + rng.random(72)
    return X, species, clump


def folds_of(X, species, **options):
    cube = evaluate(X, species, ["filter"], folds=3, position="along,across", **options)
    return pd.Series(cube["fold"].isel(repeat=0).values)


def test_blocks_and_groups_are_both_kept_whole(stand):
    X, species, clump = stand
    plots = np.where(np.arange(72) % 6 < 3, clump // 2, 100 + clump).astype(str)
    folds = folds_of(X, species, groups=plots, block=20)
    assert folds.groupby(clump // 2).nunique().tolist() == [1] * 6
    assert folds.nunique() == 3


def test_a_position_is_two_columns(stand):
    X, species, _ = stand
    with pytest.raises(InputError, match="two columns"):
        evaluate(X, species, ["filter"], position="along")
