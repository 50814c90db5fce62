"""A file takes the label of its own tree, or none, or the join is refused."""

import numpy as np
import pytest
import xarray as xr

from die1va_dask.errors import InputError
from die1va_dask.inputs.labels.joining import identify_models
from die1va_dask.inputs.labels.reading import Roles, read_labels
from die1va_dask.inputs.loading import load_data
from die1va_dask.inputs.options import InputOptions


def models(files, heights=None):
    """Stand-ins for models moved to the origin, so that their places tell nothing apart."""
    columns = {
        "source": np.array([f"/data/{file}.mat" for file in files], object),
        "name_in_file": np.array([""] * len(files), object),
        "x": np.zeros(len(files)),
        "y": np.zeros(len(files)),
        "height": np.full(len(files), 20.0) if heights is None else np.array(heights, float),
    }
    return xr.Dataset({k: ("sample", v) for k, v in columns.items()}, attrs={"notes": []})


def join(tmp_path, files, table, pattern=None, heights=None):
    (tmp_path / "field.csv").write_text(table.replace(" ", "\n"))
    labels = read_labels(tmp_path / "field.csv", Roles())
    return identify_models(models(files.split(), heights), labels, pattern)


BY_PLOT = "id,species,plot 1,elm,{0} 2,fir,{0} 5,oak,{0} 6,ash,{1}".format
TWICE = "plot,tree,species 1,5,oak 2,5,ash 2,6,elm"


@pytest.mark.parametrize(
    ("files", "table", "expected"),
    [
        ("P1_T4 P2_T5", "tree,species,plot T4,ash,P1 T5,oak,P1", ["ash", ""]),
        ("P1_T5 P2_T5", "tree,species,Plot_ID T5,oak,1", ["oak", ""]),
        ("T5_P1 T5_P2", "tree,species,plot T5,oak,P2", ["", "oak"]),
        ("P1/T4 P2/T5", "tree,species,plot T4,ash,P1 T5,oak,P1", ["ash", ""]),
        ("HEW3_T4 HEW9_T5", "tree,species,stand T4,ash,HEW3 T5,oak,HEW3", ["ash", ""]),
        ("P1_5", BY_PLOT("P1", "P2"), ["oak"]),
        ("P1_5 P2_5", BY_PLOT("P1", "P2"), ["oak", ""]),
        ("P1_5 P2_6", BY_PLOT(1, 2), ["oak", "ash"]),
        ("1_5 2_6 2_1", BY_PLOT(1, 2), ["oak", "ash", ""]),
        ("plot1_tree5 plot1_tree6", BY_PLOT("P1", "P2"), ["oak", ""]),
        ("north_5 south_6", BY_PLOT("north", "north"), ["oak", ""]),
        ("north_5 south_6", BY_PLOT("north", "south"), ["oak", "ash"]),
        ("5 6 winter_1", BY_PLOT(1, 2), ["oak", "ash", "elm"]),
        ("5_1 6_1 2_1", BY_PLOT(5, 2), ["oak", "ash", "fir"]),
        ("plot1_tree5 plot2_tree5 plot2_tree6 plot3_tree5", TWICE, ["oak", "ash", "elm", ""]),
        ("P1_5 P2_5 P2_6", TWICE, ["oak", "ash", "elm"]),
        ("1_5 2_5 2_6", TWICE, ["oak", "ash", "elm"]),
    ],
)
def test_the_plot_decides(tmp_path, files, table, expected):
    joined = join(tmp_path, files, table)
    assert list(joined.species.values) == expected


def test_trees_of_other_plots_are_named_and_keep_their_own_ids(tmp_path):
    joined = join(tmp_path, "P1_T5 P2_T5", "tree,species,plot T5,oak,P1")
    assert list(joined.tree_id.values) == ["T5", "P2_T5"]
    assert any("other plots (1): P2_T5.mat" in note for note in joined.notes)


@pytest.mark.parametrize(
    ("files", "table", "message"),
    [
        ("P2_T5", "tree,species,plot T5,oak,P1", "P2_T5.mat belong to trees of other plots"),
        ("plot2/T5", "tree,species,plot T5,oak,1", "other plots"),
        ("P1_5 P2_5", "id,species 1,elm 2,fir 5,oak", "--id-pattern"),
        ("P1_5", "id,species 1,elm 2,fir 5,oak", "--id-pattern"),
        ("Ely_P1_T5 Ely_P2_T5", "tree,species,site T5,oak,Ely", "both Ely_P1_T5.mat and"),
        ("tree5", TWICE, "could be 1_5, 2_5"),
        ("Tf1 Tf2 Tf9", "id,species 9,oak 22,ash 31,elm", "only 1 of 3 trees match"),
    ],
)
def test_doubt_is_refused(tmp_path, files, table, message):
    with pytest.raises(InputError, match=message):
        join(tmp_path, files, table)


def test_a_pattern_finds_ids_that_several_plots_use(tmp_path):
    joined = join(tmp_path, "P1_5 P2_5 P3_5", TWICE, pattern=r"_(\d+)")
    assert list(joined.species.values) == ["oak", "ash", ""]


def test_heights_tell_another_survey(tmp_path):
    table = "id,species,Height_ft 1,oak,33 2,ash,66 3,elm,98"
    joined = join(tmp_path, "Tf1 Tf2 Tf3", table, heights=[11, 19, 30])
    assert list(joined.species.values) == ["oak", "ash", "elm"]
    with pytest.raises(InputError, match="heights differ"):
        join(tmp_path, "Tf1 Tf2 Tf3", table, heights=[22, 20, 12])


def test_rows_of_a_feature_table_keep_to_their_plots(tmp_path):
    (tmp_path / "field.csv").write_text(TWICE.replace(" ", "\n"))
    (tmp_path / "t.csv").write_text("tree,Plot,height\n5,P2,10.5\n6,P1,12.5\n")
    dataset = load_data(tmp_path / "t.csv", InputOptions(labels=tmp_path / "field.csv"))
    assert list(dataset.species.values) == ["ash", ""]


def real_species(shared, folder, table):
    files = sorted(path.name for path in (shared / "data" / folder / "qsms").iterdir())
    sources = np.array([f"/qsms/{file}" for file in files], object)
    dataset = models(files, np.full(len(files), np.nan)).assign(source=("sample", sources))
    return list(
        identify_models(dataset, read_labels(shared / "data" / table, Roles()), None).species.values
    )


@pytest.mark.parametrize("folder", ["wytham14", "wytham21", "seidel"])
def test_real_files_take_their_own_labels(shared, folder):
    assert all(real_species(shared, folder, f"{folder}/labels.csv"))


def test_a_real_field_sheet_labels_its_own_survey_only(shared):
    names = real_species(shared, "wytham14", "wytham14/labels.csv")
    codes = [(name[:4] + name.split()[1][:2]).upper() for name in names]
    assert real_species(shared, "wytham14", "tables/OneHectarePlot.xlsx") == codes
    with pytest.raises(InputError, match="seems to list other trees"):
        real_species(shared, "wytham21", "tables/OneHectarePlot.xlsx")


def numbered(count):
    return "id,species " + " ".join(f"{n},s{n}" for n in range(1, count + 1))


@pytest.mark.parametrize("heights", [[20, 12], [20, 20.4, 20.1] * 3])
def test_numbers_of_models_and_stems_are_not_taken_for_trees(tmp_path, heights):
    files = " ".join(f"oak_60_{n + 1}" for n in range(len(heights)))
    with pytest.raises(InputError, match="may number a model or a stem"):
        join(tmp_path, files, numbered(9), heights=heights)


@pytest.mark.parametrize("scheme", ["VZ400_{}", "wood_{}_5", "2019_{}", "P20_{}"])
def test_a_number_that_all_names_share_is_passed_over(tmp_path, scheme):
    files = " ".join(map(scheme.format, range(1, 9)))
    joined = join(tmp_path, files, numbered(8), heights=range(15, 23))
    assert list(joined.species.values) == [f"s{n}" for n in range(1, 9)]


@pytest.mark.parametrize(
    ("files", "table", "expected"),
    [
        ("P2_T5 P1_T6", "id,species,unit T5,oak,P1 T6,ash,P1", ["", "ash"]),
        ("parcelle2_5 parcelle1_6", "id,species,parcelle 5,oak,1 6,ash,1", ["", "ash"]),
        ("B_T5 T6", "id,species,plot T5,oak,A T6,ash,A", ["", "ash"]),
        ("T5 T6", "id,species,plot 5,oak,A 6,ash,B", ["oak", "ash"]),
        ("S1_T5 S1_T6", "id,species,site T5,oak,Wytham T6,ash,Wytham", ["oak", "ash"]),
    ],
)
def test_plots_under_other_headers_and_spellings(tmp_path, files, table, expected):
    assert list(join(tmp_path, files, table).species.values) == expected
