import numpy as np
import pytest

from die1va_dask.errors import InputError
from die1va_dask.inputs.labels.reading import Label, Roles, read_labels
from die1va_dask.inputs.options import InputOptions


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


@pytest.mark.parametrize(
    "text",
    [
        "Tree,Taxon,Girth,,,Species,Density\n1,birch,6,,,oak,.6\n2,birch,4,,,pine,.4\n"
        "3,pine,9,,,birch,.5\n4,oak,13,,,,\n",
        "Species,Density,,Tree,Species\noak,.6,,1,birch\npine,.4,,2,birch\nbirch,.5,,3,pine\n"
        "elm,.5,,4,oak\nash,.6,,,\n",
        "Tree,Taxon,,Species,Density\n1,birch,,oak,.6\n2,birch,,pine,.4\n3,pine,,elm,.5\n"
        "4,oak,,birch,.5\n",
        "Tree,,Species,Girth\n1,,birch,6\n2,,birch,4\n3,,pine,9\n4,,oak,13\n",
    ],
    ids=["shorter", "longer, on the left", "as long", "a mere spacer"],
)
def test_a_table_at_the_side_gives_no_species(tmp_path, text):
    assert species(tmp_path, text) == {"1": "birch", "2": "birch", "3": "pine", "4": "oak"}


@pytest.mark.parametrize(
    "text",
    [
        "Tree,Sp,,Code,Species\n1,BE,,QU,oak\n2,BE,,PI,pine\n3,PI,,BE,birch\n",
        "Tree,Art,,Species\n1,Birke,,oak\n2,Birke,,pine\n3,Eiche,,\n",
        "Tree,Sp,Species,Density\n1,birch,oak,.6\n2,birch,pine,.4\n3,pine,birch,.5\n4,oak,,\n",
    ],
)
def test_a_look_up_table_alone_is_refused(tmp_path, text):
    with pytest.raises(InputError, match="--label"):
        species(tmp_path, text)


def test_a_column_at_the_side_can_be_asked_for(tmp_path):
    (tmp_path / "t.csv").write_text("id,,species\n1,,oak\n2,,ash\n3,,\n")
    assert read_labels(tmp_path / "t.csv", Roles(label="species")).trees["2"].species == "ash"


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("Quercus,alba Populus,alba Ulmus,glabra", "Quercus alba|Populus alba|Ulmus glabra"),
        ("Quercus,robur Fagus,sylvatica", "Quercus robur|Fagus sylvatica"),
        (
            "Quercus,Quercus~alba Populus,alba Quercus,Q.~alba",
            "Quercus alba|Populus alba|Quercus alba",
        ),
        ("Quercus,sp. Acer,sp. Acer, Acer,Unknown", "Quercus sp.|Acer sp.||"),
        ("Quercus,QURO Fagus,FASY Acer,ACERPS", "QURO|FASY|ACERPS"),
        ("Quercus,oak Fagus,beech ,dead", "oak|beech|dead"),
    ],
)
def test_an_epithet_takes_its_genus(tmp_path, cells, expected):
    rows = "".join(f"{n},{row.replace('~', ' ')}\n" for n, row in enumerate(cells.split()))
    assert list(species(tmp_path, "id,Genus,Species\n" + rows).values()) == expected.split("|")


def test_an_epithet_without_its_genus_is_refused(tmp_path):
    with pytest.raises(InputError, match="'alba' in row 3, column 'species' has no genus"):
        species(tmp_path, "id,genus,species\n1,Quercus,alba\n2,,alba\n3,Populus,alba\n")


def test_other_labels_take_no_genus(tmp_path):
    text = "id,genus,class\n1,Quercus,deciduous\n2,Acer,deciduous\n"
    assert set(species(tmp_path, text).values()) == {"deciduous"}


@pytest.mark.parametrize(("name", "encoding"), [("Dąb", "Windows-1250"), ("ブナ", "Shift-JIS")])
def test_the_encoding_can_be_named(tmp_path, name, encoding):
    for saved in (encoding, "utf-8", "utf-16"):
        (tmp_path / "t.csv").write_text(f"id,species\n1,{name}\n", encoding=saved)
        labels = InputOptions(labels=tmp_path / "t.csv", encoding=encoding).read_labels()
        assert labels.trees["1"].species == name
        assert any(f"read as {encoding}" in note for note in labels.notes) == (saved == encoding)


def test_the_encoding_that_was_taken_is_named(tmp_path):
    (tmp_path / "t.csv").write_text("id,species\n1,Dąb\n", encoding="cp1250")
    notes = read_labels(tmp_path / "t.csv", Roles()).notes
    assert any("Windows-1252" in note and "--encoding" in note for note in notes)
    with pytest.raises(InputError, match="another encoding"):
        read_labels(tmp_path / "t.csv", Roles(), encoding="ascii")
    with pytest.raises(ValueError, match="'polish' is not an encoding"):
        InputOptions(encoding="polish")


RNG = np.random.default_rng(0)
FIA_CODES = [12, 15, 93, 108, 122, 202, 242, 263, 316, 318, 531, 621, 746, 802, 833]


def numeric_labels(tmp_path, header, values):
    rows = "".join(f"T{n},{value}\n" for n, value in enumerate(values))
    (tmp_path / "t.csv").write_text(f"id,{header}\n{rows}")
    labels = read_labels(tmp_path / "t.csv", Roles(label=header))
    return [label.species for label in labels.trees.values()]


@pytest.mark.parametrize(
    ("header", "values"),
    [
        ("species", RNG.normal(20, 4, 60).round(1)),
        ("label", RNG.integers(100, 900, 60)),
        ("BHD", RNG.normal(35, 6, 600).astype(int)),
        ("BHD", 5 * RNG.integers(2, 20, 600)),
        ("age", np.arange(330) % 33 + 1),
    ],
)
def test_a_measurement_is_no_label(tmp_path, header, values):
    with pytest.raises(InputError, match="look like a measurement"):
        numeric_labels(tmp_path, header, values)


@pytest.mark.parametrize(
    ("header", "values"),
    [
        ("Y", np.arange(400) % 40 + 1),
        ("FIA", RNG.choice(FIA_CODES, 200)),
        ("SPCD", RNG.integers(100, 900, 60)),
        ("Y", [-1, 1, 1]),
    ],
)
def test_codes_are_labels(tmp_path, header, values):
    assert numeric_labels(tmp_path, header, values) == list(map(str, values))
