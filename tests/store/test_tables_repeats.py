import numpy as np
import pandas as pd
import pytest

from die1va_dask.errors import InputError
from die1va_dask.store.tables.feature_table import read_feature_table
from die1va_dask.store.tables.labels import Roles
from die1va_dask.store.tables.repeats import refuse_repeated_models


def sets_of_rows(spread, column="baum"):
    """Thirty sets of five rows, each set of one species; sets differ with a spread of 1."""
    rng = np.random.default_rng(0)
    sets = np.repeat(np.arange(30), 5)
    values = rng.normal(size=(30, 8))[sets] + spread * rng.normal(size=(150, 8))
    return pd.DataFrame(values, columns=list("abcdefgh")).assign(species=sets % 3, **{column: sets})


def check(tmp_path, frame, roles=None):
    frame.to_parquet(tmp_path / "t.parquet", index=False)
    dataset = read_feature_table(tmp_path / "t.parquet", roles or Roles())
    refuse_repeated_models(dataset, tmp_path / "t.parquet")


@pytest.mark.parametrize("spell", [int, "T{}".format])
def test_names_the_likely_column(tmp_path, spell):
    frame = sets_of_rows(0.1).sample(frac=0.8, random_state=0)
    with pytest.raises(InputError, match="--id baum"):
        check(tmp_path, frame.assign(baum=frame["baum"].map(spell)))


@pytest.mark.parametrize(
    ("spread", "order"),
    [
        (0.3, np.arange(150)),
        (0.3, np.arange(150).reshape(30, 5).T.ravel()),
        (0.02, np.random.default_rng(0).permutation(150)),
    ],
    ids=["consecutive", "stacked", "shuffled"],
)
def test_fires_without_any_id_column(tmp_path, spread, order):
    with pytest.raises(InputError, match="add a column"):
        check(tmp_path, sets_of_rows(spread).drop(columns="baum").iloc[order])


def test_quiet_on_honest_tables(tmp_path):
    rng = np.random.default_rng(1)
    check(tmp_path, sets_of_rows(2))
    check(tmp_path, sets_of_rows(0.1, "plot"))
    check(tmp_path, sets_of_rows(0.1), Roles(group="baum"))
    check(tmp_path, sets_of_rows(5).assign(stems=rng.poisson(2, 150)).round())
    size = np.sort(rng.uniform(size=(150, 1)), axis=0)
    by_size = pd.DataFrame(size + rng.normal(0, 0.002, (150, 4)), columns=list("abcd"))
    check(tmp_path, by_size.assign(species=np.arange(150) // 50))
    far_apart = sets_of_rows(0.01)
    check(tmp_path, far_apart.assign(species=far_apart["baum"]))


def test_real_tables(shared, tmp_path):
    check(tmp_path, pd.read_csv(shared / "data/tables/wytham.csv", index_col=0))
    for path in (shared / "data/wide").glob("*.mat"):
        refuse_repeated_models(read_feature_table(path, Roles()), path)
    ten = pd.read_csv(shared / "data/tables/wytham-ten-models.csv.gz", dtype={"Tree_ID": str})
    trees = ten.pop("Tree_ID")
    with pytest.raises(InputError, match="--id baum"):
        check(tmp_path, ten.assign(baum=pd.factorize(trees)[0]))
    with pytest.raises(InputError, match="repeated models"):
        check(tmp_path, ten.loc[:, "height_m":].assign(species=ten["species"]))
