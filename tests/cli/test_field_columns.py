from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from die1va_dask import (
    InputError,
    StudyWarning,
    columns_for,
    evaluate,
    extract_features,
    load_model,
    make_method,
    open_features,
    open_results,
    use_columns,
)
from die1va_dask.features.catalogue import families_of
from die1va_dask.inputs.loading import load_data
from die1va_dask.inputs.options import InputOptions
from die1va_dask.qsm.simulation import simulate_forest, write_forest
from die1va_dask.runtime.arrays import is_in_memory

COUNT = 40
BARKS = ["field:bark=flaky", "field:bark=rough", "field:bark=smooth"]
QUICK = ["--method", "filter"]


def field_sheet():
    """The species has nothing to do with the trees' shapes: only bark and girth tell of it."""
    rng = np.random.default_rng(0)
    oak = rng.permutation(COUNT) % 2 == 0
    bark = np.where(oak, "rough", "smooth").astype(object)
    bark[np.flatnonzero(oak)[:3]] = bark[np.flatnonzero(~oak)[:2]] = "flaky"
    return pd.DataFrame(
        {
            "tree_id": [f"sim{n + 1:04d}" for n in range(COUNT)],
            "species": np.where(oak, "Oak", "Beech"),
            "bark": bark,
            "girth": (rng.normal(80, 6, COUNT) + 15 * oak).round(1),
            "noise": rng.normal(size=COUNT).round(2),
        }
    )


@pytest.fixture(scope="module")
def qsms(tmp_path_factory):
    folder = tmp_path_factory.mktemp("forest")
    write_forest(simulate_forest(COUNT, n_species=1, cylinders=100), folder)
    return folder / "qsms"


@pytest.fixture(scope="module")
def store(qsms):
    field_sheet().to_csv(labels := qsms.parent / "field.csv", index=False)
    extract_features(qsms, labels, families="classic", store=qsms.parent / "f.zarr")
    return qsms.parent / "f.zarr"


def saved(frame, name="field.csv", **options):
    frame.to_csv(name, index=False, **options)
    return name


def values_of(dataset, names):
    return dataset["features"].sel(feature=names).values


def test_every_route_gives_the_same_features(die1va, qsms, store):
    sheet = field_sheet()
    expected = np.column_stack([pd.get_dummies(sheet["bark"]), sheet["girth"]])
    labels = saved(sheet[::-1])
    routes = [
        (qsms, {"labels": labels, "families": "classic"}),
        (store, {}),
        (store, {"labels": labels}),
        (saved(sheet[["tree_id", "noise"]], "table.csv"), {"labels": labels}),
    ]
    for data, options in routes:
        dataset = load_data(data, InputOptions(use="Bark,GIRTH", **options))
        assert list(dataset["feature"].values[-4:]) == [*BARKS, "field:girth"]
        assert set(dataset["family"].values[-4:]) == {"field"}
        np.testing.assert_array_equal(dataset["features"].values[:, -4:], expected)
    assert not is_in_memory(load_data(store, InputOptions(use="bark"))["features"].data)


def test_spellings_gaps_decimal_commas_and_unlabelled_trees(die1va, store):
    sheet = field_sheet().astype(object)
    sheet.loc[:5, "bark"] = [" ROUGH ", "Rough.", "", "n/a", "Unknown", "none"]
    sheet["girth"] = [str(girth).replace(".", ",") for girth in sheet["girth"]]
    sheet.loc[0, ["species", "girth"]] = "", "-"
    options = InputOptions(labels=saved(sheet[:-1], sep=";"), use="bark,girth")
    dataset = load_data(store, options)
    rough, none = values_of(dataset, ["field:bark=rough", "field:bark=none"]).T
    np.testing.assert_array_equal(rough[[*range(6), -1]], [1, 1, np.nan, np.nan, np.nan, 0, np.nan])
    assert none[5] == 1
    girths = [np.nan, *field_sheet()["girth"][1:-1], np.nan]
    np.testing.assert_array_equal(values_of(dataset, "field:girth"), girths)
    assert "bark (categories: none, rough, smooth; blank for 4 trees)" in dataset.notes[-1]
    assert "girth (numbers; blank for 2" in dataset.notes[-1]


def test_a_code_for_not_measured_is_a_gap(die1va, store):
    sheet = field_sheet()
    sheet.loc[:2, "girth"] = -9999, -999, -9
    sheet.loc[0, "bark"] = "-9999"
    dataset = load_data(store, InputOptions(labels=saved(sheet), use="bark,girth"))
    np.testing.assert_array_equal(values_of(dataset, "field:girth")[:3], [np.nan, np.nan, -9])
    assert np.isnan(values_of(dataset, BARKS)[0]).all()


def test_a_header_with_a_comma_is_named_without_it(die1va, store):
    sheet = saved(field_sheet().rename(columns={"girth": "Girth, cm", "bark": "Bark, low"}))
    with pytest.raises(InputError, match="Bark low, Girth cm, noise"):
        load_data(store, InputOptions(labels=sheet, use="Girth, cm"))
    dataset = load_data(store, InputOptions(labels=sheet, use="Girth cm"))
    np.testing.assert_array_equal(values_of(dataset, "field:Girth, cm"), field_sheet()["girth"])
    assert "field:Bark, low=rough" in load_data(sheet, InputOptions(use="bark low"))["feature"]


def test_a_column_of_ticks_and_blanks_is_pointed_out(die1va):
    table = saved(field_sheet().assign(thorns=["x", "", "", "X"] * 10))
    assert "if a blank means no" in load_data(table, InputOptions(use="thorns")).notes[-1]


def test_a_column_that_both_tables_have_is_the_feature_tables(die1va):
    sheet = field_sheet()
    table = saved(sheet[["tree_id", "bark", "noise"]], "table.csv")
    labels = saved(pd.concat([sheet[:30], sheet[:1].assign(bark="corky", noise=9)]))
    dataset = load_data(table, InputOptions(labels=labels, use="bark,noise"))
    assert list(dataset["feature"].values) == ["noise", *BARKS]
    np.testing.assert_array_equal(values_of(dataset, BARKS), pd.get_dummies(sheet["bark"]))


def test_the_default_method_sees_a_family_of_their_own():
    assert families_of(["TreeHeight", "girth", *BARKS[:1]]) == ["attribute", "", "field"]


def with_slip(species):
    names = species.map({"Oak": "Eiche", "Beech": "Buche"})
    return names.mask(names.index == 0, "Eihce")


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (lambda s: with_slip(s["species"]), "species under another name"),
        (lambda s: s["species"].map({"Oak": 0.67, "Beech": 0.71}), "species under another name"),
        (lambda s: s["species"].mask(s.index < 8, "Oak").str.upper(), "species under another name"),
        (lambda s: "tag " + s["tree_id"], "a value of its own"),
        (lambda s: s.index + 1, "numbers the trees"),
        (lambda s: ["dead", "ca. 80", *s["girth"][2:]], "'dead' for tree 'sim0001'.*not a plain"),
        (lambda s: [f"{girth} cm" for girth in s["girth"]], "not a plain number"),
        (lambda s: ["1,234", *s["girth"][1:]], "a thousand times"),
        (lambda s: "", "is empty"),
    ],
)
def test_columns_that_leak_or_cannot_be_read_are_refused(
    die1va, qsms, store, monkeypatch, cells, message
):
    monkeypatch.delattr("die1va_dask.inputs.extraction.Measuring")  # before any is measured
    labels = saved(field_sheet().assign(extra=cells))
    for data in (qsms, store):
        with pytest.raises(InputError, match=message):
            load_data(data, InputOptions(labels=labels, use="extra"))
    # A feature table's own plain numbers are the user's to insist on, and the checks warn of them.
    if pd.read_csv(labels, keep_default_na=False)["extra"].dtype.kind not in "if":
        with pytest.raises(InputError, match=message):
            load_data(labels, InputOptions(use="extra"))


def test_a_trait_that_several_species_share_is_no_leak():
    species = np.repeat(["Oak", "Beech", "Pine"], 10)
    X = pd.DataFrame({"leaves": np.where(species == "Pine", "needles", "broad")})
    assert list(use_columns(X, "leaves", species)) == ["field:leaves=broad", "field:leaves=needles"]


def test_what_cannot_be_a_column_to_use(die1va, qsms, store):
    sheet = field_sheet()
    twice = saved(pd.concat([sheet, sheet[:1].assign(bark="corky")]), "twice.csv")
    for args, message in [
        ([qsms, "--use", "bark"], "add --labels"),
        ([qsms, "--labels", saved(sheet), "--use", "species"], "holds the species"),
        ([qsms, "--labels", twice, "--use", "bark"], "'corky' in row 42"),
        ([store, "--use", "brak"], "its other columns are bark, girth"),
    ]:
        assert message in die1va("export", *args, "-o", "out.csv", status=2).err


def test_codes_are_categories_when_asked(die1va):
    table = saved(field_sheet().assign(**{"form (1=straight)": ["1", "2", "2.0", "2a"] * 10}))
    with pytest.raises(InputError, match=":category"):
        load_data(table, InputOptions(use="form (1=straight)"))
    dataset = load_data(table, InputOptions(use="form (1=straight):category"))
    names = [f"field:form (1:straight)={code}" for code in ("1", "2", "2a")]
    assert values_of(dataset, names).sum(axis=0).tolist() == [10, 20, 10]


def test_a_store_keeps_its_columns_as_it_grows(die1va, qsms, monkeypatch):
    for module in ("store.features", "inputs.gathering"):  # so that whole bands can be copied
        monkeypatch.setattr(f"die1va_dask.{module}.BAND_ROWS", 2)
    files, sheet = sorted(qsms.iterdir())[:6], field_sheet()
    options = ["--labels", saved(sheet), "--families", "classic"]
    die1va("extract", *files[:4], *options, "--use", "bark", "-o", "f.zarr")
    sheet.loc[0, "bark"] = "flaky" if sheet["bark"][0] != "flaky" else "rough"
    saved(sheet)
    die1va("extract", *files[4:], *options, "-o", "f.zarr")
    at_once = extract_features(files, "field.csv", families="classic", use="bark")
    assert open_features("f.zarr")["features"].load().equals(at_once["features"])

    monkeypatch.delattr("die1va_dask.inputs.sources.qsm_files.read_qsms")  # none is read again
    die1va("extract", *files, *options, "--use", "girth", "-o", "f.zarr")
    grown = open_features("f.zarr")
    assert list(grown["feature"].values[-4:]) == [*BARKS, "field:girth"]
    np.testing.assert_array_equal(grown["features"][:, :-1], at_once["features"])
    without = saved(sheet.drop(columns="bark"), "other.csv")
    assert (
        "'bark'"
        in die1va(
            "extract", *files, "--labels", without, *options[2:], "-o", "f.zarr", status=2
        ).err
    )
    relabelled = load_data("f.zarr", InputOptions(labels=without))
    np.testing.assert_array_equal(values_of(relabelled, BARKS), values_of(grown, BARKS))
    die1va("extract", *files, *options, "-o", "f.zarr", "--overwrite")
    assert "field" not in open_features("f.zarr")["family"].values


def test_predicting_from_another_sheet(die1va, qsms, store):
    sheet = field_sheet()
    sheet.loc[39, ["species", "bark"]] = "", "corky"  # not a training tree, so never seen
    only_bark = ["--use", "bark", "--families", "field"]
    out = die1va("fit", store, "--labels", saved(sheet), *only_bark, *QUICK, "-o", "model").out
    assert "it needs their field columns too: bark" in out
    assert (
        "needs the field column 'bark'"
        in die1va("predict", "model", qsms, "-o", "p.csv", status=2).err
    )
    lacking = saved(sheet[["tree_id", "girth"]], "lacking.csv")
    error = die1va("predict", "model", qsms, "--labels", lacking, "-o", "p.csv", status=2).err
    assert "'bark', which lacking.csv lacks" in error

    files = sorted(qsms.iterdir())[:4]
    new = pd.DataFrame({"Tree": sheet["tree_id"][:4], "BARK": ["Smooth ", "corky", "", "ROUGH"]})
    saved(new, "new.csv")
    die1va("export", *files, "--labels", "new.csv", "--use", "bark", "-o", "exported.csv")
    for data in ([*files, "--labels", "new.csv"], ["new.csv"], ["exported.csv"]):
        out = die1va("predict", "model", *data, "-o", "p.csv", "--overwrite").out
        assert "never saw the bark of 1 tree: 'corky'" in out and "blank for 1 tree" in out
        named = pd.read_csv("p.csv", keep_default_na=False)
        assert list(named["species"][[0, 2, 3]]) == ["Beech", "", "Oak"]
        assert list(named["outside_training"].str.contains("bark")) == [False, True, False, False]

    model = load_model("model")
    with pytest.warns(StudyWarning, match="'corky'"):
        assert list(model.predict(columns_for(model, new))[[0, 3]]) == ["Beech", "Oak"]


def test_a_model_knows_its_columns_of_numbers(die1va, store):
    die1va("fit", store, "--use", "girth", *QUICK, "-o", "model")
    in_metres = field_sheet().assign(girth=lambda sheet: (sheet["girth"] / 100).round(2))
    out = die1va("predict", "model", store, "--labels", saved(in_metres), "-o", "p.csv").out
    assert "40 of 40 trees are unlike the training trees in field:girth" in out
    words = saved(field_sheet().assign(girth="thick"))
    assert (
        "'thick'"
        in die1va("predict", "model", store, "--labels", words, "-o", "q.csv", status=2).err
    )


def test_a_category_of_held_out_trees_changes_no_fit():
    X = use_columns(field_sheet().drop(columns=["tree_id", "species"]), "bark")
    y, wider = field_sheet()["species"], X.assign(**{"field:bark=corky": 0.0})
    wider = wider[[*X.columns[:2], "field:bark=corky", *X.columns[2:]]]
    first, second = (make_method("filter").fit(each, y).predict_proba(each) for each in (X, wider))
    np.testing.assert_array_equal(first, second)


def test_a_workflow_uses_and_explains_the_columns(die1va, store):
    Path("study.toml").write_text(
        f"data = '{store}'\nuse = ['bark']\nfolds = 2\n[[method]]\nname = 'filter'\n"
    )
    die1va("run", "study.toml", "-o", "run")
    assert "field" in open_results("run")["family"].values
    chosen = pd.read_csv("run/tables/features.csv").query("family == 'field'")
    assert chosen["meaning"].str.startswith("Whether the field column 'bark' says").any()
    assert "field records of bark" in Path("run/report.html").read_text(encoding="utf-8")
    assert "'bark' says 'smooth'" in die1va("explain", "field:bark=smooth").out


@pytest.mark.filterwarnings("ignore::die1va_dask.StudyWarning")
def test_evaluate_takes_text_columns_and_a_stores_fields(store):
    sheet = field_sheet()
    options = {"methods": ["filter"], "folds": 2, "use": ["bark"]}
    from_frame = evaluate(sheet[["noise", "bark"]], sheet["species"], **options)
    from_store = evaluate(open_features(store).isel(feature=[0]), **options)
    for cube in (from_frame, from_store):
        assert list(cube["feature"].values[1:]) == BARKS and cube["accuracy"].item() > 0.75
    with pytest.raises(InputError, match="under another name"):
        evaluate(sheet[["noise", "species"]], sheet["species"], use="species")
