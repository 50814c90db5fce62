import pytest

from die1va_dask.errors import InputError
from die1va_dask.inputs.labels.matching import Ids, match_names
from die1va_dask.inputs.labels.naming import name_trees
from die1va_dask.inputs.labels.plots import Plots

WINTER = "cyl_data_wytham_winter_{}-0.2-0.22-4-0.045-0.0495-3-5-1-0.mat.txt".format
TF = "cyl_data_Tf{}_Validation_1_1.mat".format


def names(files):
    return name_trees([(f"/data/2024/{file}", "") for file in files])


@pytest.mark.parametrize(
    ("files", "ids", "expected"),
    [
        ([TF(1), TF(10), TF("2_LeafOff")], "Tf1 tf2", ["Tf1", None, "tf2"]),
        ([TF(1), TF(10), TF(22)], "1 10", ["1", "10", None]),
        ([TF(22)], "1", [None]),
        ([WINTER(10), WINTER(45), WINTER(4)], "0 1 2 3 4 5 10 22", ["10", None, "4"]),
        ([WINTER(45)], "0 1 3 4 5 045-0", [None]),
        ([WINTER(10), WINTER(100)], "wytham_winter_10", ["wytham_winter_10", None]),
        (["oak_5_1.mat", "oak_6_1.mat", "oak_7_2.mat"], "1 2 5", ["5", None, None]),
        (["t_1009a.mat", "t_1009.mat", "t_1009b.mat"], "1009 1009a", ["1009a", "1009", None]),
        (["A5.mat", "B5.mat", "5.mat"], "5 A5", ["A5", None, "5"]),
        (["tree007.mat", "tree08.mat"], "7 007 8", ["007", "8"]),
        (["plot1_tree2.mat", "plot1_tree3.mat"], "1 2", ["2", None]),
        (["2019_4.mat", "2019_5.mat"], "4 5", ["4", "5"]),
        (["3-4.mat", "3-5.mat", "34.mat"], "3_4 34", ["3_4", None, "34"]),
        (["1.1.mat", "1.10.mat", "1.2.mat"], "1 1.1 1.10", ["1.1", "1.10", None]),
        (["QSM_x_t1_m1.mat", "QSM_T1_t1_m2.mat"], "T1 M1 1", [None, "T1"]),
        (["P1_T5.mat", "P2_T5.mat"], "P1_T5 T5", ["P1_T5", None]),
        (["run1_T5.mat", "run2_T5.mat", "QSM_T5.mat"], "T5", ["T5", "T5", "T5"]),
        (["12_2019.mat"], "12", ["12"]),
        (["P12.mat", "P13.mat"], "12 13", ["12", "13"]),
        (["stand1_5.mat", "stand1_6.mat"], "1 5 6", ["5", "6"]),
        (["Tf1/qsm.mat", "Tf2/qsm.mat"], "Tf1 Tf2", ["Tf1", "Tf2"]),
        (["1/qsm.mat", "2/qsm.mat"], "1 2", ["1", "2"]),
        (["A/1.mat", "B/1.mat"], "A_1 B_1", ["A_1", "B_1"]),
        (["a.mat", "QSM_b_t1_m1.mat"], "a.mat QSM_b_t1_m1", ["a.mat", "QSM_b_t1_m1"]),
        (["Ma\u0308nty 1.mat"], "Mänty1", ["Mänty1"]),
    ],
)
def test_matches(files, ids, expected):
    assert match_names(names(files), Ids(ids.split()), Plots()).trees == expected


@pytest.mark.parametrize(
    ("files", "ids", "message"),
    [
        (["P1_T5.mat"], "P1 T5", "P1_T5.mat holds the ids P1, T5"),
        (["north_5.mat", "south_5.mat"], "5", "both north_5.mat and south_5.mat"),
        (["oak_5_1.mat", "oak_5_2.mat"], "1 2 5", "different places"),
        (["1_17.mat", "2_18.mat", "3_19.mat"], "1 2 3 17 18 19", "different places"),
        (["01_03_2024_17.mat", "02_03_2024_18.mat"], "1 2 17 18", "different places"),
        (["P1_5.mat", "P2_5.mat"], "1 2 5", "different places"),
        (["P1_5.mat"], "1 2 5", "could be 1 or 5"),
        (["P1_5.mat"], "1 2", "could be 1 or 5"),
        (["P1_1.mat", "P2_1.mat", "P3_1.mat"], "1 2 3", "different places"),
        (["A1_5.mat", "A2_5.mat", "A3_5.mat"], "1 2 3 5", "could be 1 or 5"),
        (["1_50.mat", "1_51.mat"], "1 2", "could be 1 or 50"),
        (["P1_T5.mat", "P2_T5.mat"], "T5", "both P1_T5.mat and P2_T5.mat"),
        (["T5_plot1.mat", "T5_plot2.mat"], "T5", "both T5_plot1.mat and T5_plot2.mat"),
        (["plot1/T5.mat", "plot2/T5.mat"], "T5", "both plot1/T5.mat and plot2/T5.mat"),
        (["tree07.mat"], "7 007", "7, 007"),
    ],
)
def test_ambiguity_is_refused(files, ids, message):
    with pytest.raises(InputError, match=message):
        match_names(names(files), Ids(ids.split()), Plots())


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ([TF(1), TF("2_LeafOff")], ["Tf1", "Tf2"]),
        ([WINTER(10)], ["wytham_winter_10"]),
        (["cylinder_a_t1_m1.txt", "cylinder_a_t1_m2.txt", "QSM_b_t2_m1.mat"], ["a", "a", "b"]),
        (["QSM_a_t1_m1.mat", "QSM_a_t2_m1.mat"], ["a_t1", "a_t2"]),
        (["plot1_tree_2.mat"], ["plot1_tree_2"]),
        (["2019_oak_1.mat", "2019_oak_2.mat"], ["2019_oak_1", "2019_oak_2"]),
        (["site1_oak_3.mat", "site2_oak_3.mat"], ["site1_oak_3", "site2_oak_3"]),
        (["A/tree1.mat", "B/tree1.mat", "B/tree2.mat"], ["A/tree1", "B/tree1", "tree2"]),
        (["Tf1/qsm.mat", "Tf2/qsm.mat"], ["Tf1", "Tf2"]),
        (["qsm.mat"], ["qsm"]),
        (["grid_0.5m_tree3.mat", "2019_oak_tree4.mat"], ["grid_0.5m_tree3", "2019_oak_tree4"]),
    ],
)
def test_ids_without_labels(files, expected):
    assert [name.own for name in names(files)] == expected


def test_trees_within_files_go_by_their_own_names():
    entries = [("C:\\qsms\\a.csv", "1"), ("C:\\qsms\\a.csv", "2"), ("C:\\qsms\\b.csv", "1")]
    assert [name.own for name in name_trees(entries)] == ["a/1", "a/2", "b/1"]
    assert [name.own for name in name_trees(entries[:2])] == ["1", "2"]
