import pytest

from die1va_dask.errors import InputError
from die1va_dask.store.tables.labels import Label, Roles, read_labels


def species(tmp_path, text):
    (tmp_path / "labels.csv").write_text(text, encoding="utf-8")
    labels = read_labels(tmp_path / "labels.csv", Roles())
    return {tree: label.species for tree, label in labels.trees.items()}


@pytest.mark.parametrize(
    "text",
    [
        "id,species\n1,Oak\n2,Ash\n\n3a,Elm\n",
        "id,species\n1,Oak\n\n2,Ash\n3a,Elm\n\nSpecies,Count\nOak,1\n",
        "Species\n\nid,species\n1,Oak\n2,Ash\n3a,Elm\n",
        "id species\n1 Oak\n2 Ash\n3a Elm\n",
        "id,species,note\n1,Oak\n2,Ash,leans\n3a,Elm\n1,\n1,oak\n",
        "id,species,h,d\n1,Oak,1,2\n2,Ash,3,4\n\n3a,Elm,dead,broken\n",
        "id,species\n1,Oak\n2,Ash\n3a,Elm\n\nSpecies,2019\nOak,1\n",
    ],
)
def test_every_tree_and_nothing_else(tmp_path, text):
    assert species(tmp_path, text) == {"1": "Oak", "2": "Ash", "3a": "Elm"}


def test_whole_numbers_that_pandas_wrote_as_floats(tmp_path):
    assert species(tmp_path, "id,species\n1.0,2.0\n,3.0\n10.0,\n") == {"1": "2", "10": ""}
    assert list(species(tmp_path, "id,species\n1.0,Oak\n1.1,Ash\n")) == ["1.0", "1.1"]


def test_words_for_no_species(tmp_path):
    text = "id,class\n1,NA\n2,UNKNOWN\n3,?\n4,none\n"
    assert species(tmp_path, text) == {"1": "", "2": "", "3": "", "4": "none"}


def test_conflicting_rows_are_named(tmp_path):
    with pytest.raises(InputError, match="'Oak' in row 2 but 'Ash' in row 4"):
        species(tmp_path, "id,species\n1,Oak\n2,Elm\n1,Ash\n")


def test_rows_longer_than_the_header_are_not_shifted(tmp_path):
    with pytest.raises(InputError, match="row 2 has 3 cells"):
        species(tmp_path, "id,species\n1,Oak,big\n2,Ash,small\n")


def test_named_columns_and_fields(tmp_path):
    (tmp_path / "labels.csv").write_text("Nr;Art;Fläche;Tag\n4;Eiche;A;007\n", encoding="cp1252")
    labels = read_labels(tmp_path / "labels.csv", Roles("nr", "art", "fläche"))
    assert labels.trees == {"4": Label("Eiche", "A", {"Fläche": "A", "Tag": "007"})}


def test_field_spreadsheet(shared):
    labels = read_labels(shared / "data/tables/OneHectarePlot.xlsx", Roles())
    assert len(labels.trees) == 483
    assert labels.trees["10"].species == "FRAXEX"
    assert len({label.species for label in labels.trees.values()}) == 6
