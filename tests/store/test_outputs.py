"""Only what we wrote is ever removed, and an old output stays until the new one is whole."""

import os
import shutil
from pathlib import Path

import pandas as pd
import pytest

from die1va_dask.errors import InputError
from die1va_dask.store import held_files, outputs
from die1va_dask.store.outputs import Replacement, claim_store, replacing
from die1va_dask.store.schema import Schema, Variable
from die1va_dask.store.table_outputs import claim_table, write_table

MODEL = Schema("model", 1, (Variable("number", ("one",), "int", "which one this is"),))
USERS = ["notes.txt", "plots/a.png", "number/notes.txt", "number/c/0 (1)", "own.zarr/zarr.json"]


def save(path, number):
    with replacing(path, MODEL) as draft:
        MODEL.save(MODEL.build({"number": [number]}, {}), draft)


def number_in(path):
    return MODEL.open(path)["number"].item()


@pytest.fixture
def model(tmp_path):
    """Model 1, among whose files the user keeps some of their own."""
    save(path := tmp_path / "model", 1)
    for name in USERS:
        (path / name).parent.mkdir(exist_ok=True)
        (path / name).write_text(name)
    return path


def assert_nothing_lost_or_left(model):
    assert [(model / name).read_text() for name in USERS] == USERS
    assert list(model.parent.iterdir()) == [model]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_only_our_own_table_is_replaced_and_only_on_request(suffix, tmp_path):
    ours, labels = tmp_path / f"ours{suffix}", tmp_path / f"labels{suffix}"
    write_table(pd.DataFrame({"tree_id": ["ä"], "species": ["b"], "p": [1]}), ours)
    write_table(pd.DataFrame({"tree_id": ["1"], "species": ["Oak"]}), labels)
    header = ["tree_id", "species", "p"]
    claim_table(ours, header, True)
    with pytest.raises(InputError, match="--overwrite"):
        claim_table(ours, header, False)
    with pytest.raises(InputError, match="is an input"):
        claim_table(ours, header, True, [tmp_path / "x" / ".." / ours.name])
    with pytest.raises(InputError, match="is not a table from die1va"):
        claim_table(labels, header, True)
    with pytest.raises(InputError, match="cannot write"):
        claim_table(labels / "new", header, False)


def test_only_our_own_store_is_replaced_and_only_on_request(model):
    claim_store(model, MODEL, True)
    for arguments, cause in [
        ((model, MODEL, False), "--overwrite"),
        ((model, MODEL, True, [model / "notes.txt"]), "is an input"),
        ((model, Schema("feature store", 1, ()), True), "is not a feature store"),
        ((model.parent, MODEL, True), "is not a model"),
        ((model.parent / "model.csv", MODEL, True), r"a folder, not a \.csv file"),
    ]:
        with pytest.raises(InputError, match=cause):
            claim_store(*arguments)


def test_the_users_files_in_a_store_outlive_it(model):
    assert number_in(model) == 1
    save(model, 2)
    assert number_in(model) == 2
    assert_nothing_lost_or_left(model)


def test_a_failed_write_leaves_every_old_output(model):
    with pytest.raises(OSError, match=r"cannot write .*report: No space"), Replacement() as batch:
        MODEL.save(MODEL.build({"number": [2]}, {}), batch.draft(model, MODEL))
        batch.remove(model / "notes.txt")
        batch.draft(model.parent / "report")
        raise OSError(28, "No space left on device")
    assert number_in(model) == 1
    assert_nothing_lost_or_left(model)


@pytest.mark.parametrize("renames", range(1, 5))
def test_a_kill_between_any_two_renames_loses_nothing(
    renames, model, tmp_path_factory, monkeypatch
):
    frozen, patiently, calls = tmp_path_factory.mktemp("frozen"), outputs.patiently, []

    def rename_then_freeze(change, *arguments, **options):
        patiently(change, *arguments, **options)
        if change.__name__ in ("rename", "replace"):
            calls.append(arguments)
            if len(calls) == renames:
                shutil.copytree(model.parent, frozen, dirs_exist_ok=True)

    monkeypatch.setattr(outputs, "patiently", rename_then_freeze)
    save(model, 2)
    assert list(frozen.glob(".model.die1va-draft/.die1va-old"))
    claim_store(frozen / "model", MODEL, True)
    assert number_in(frozen / "model") == (1 if renames == 1 else 2)
    save(frozen / "model", 3)
    assert number_in(frozen / "model") == 3
    assert_nothing_lost_or_left(frozen / "model")


@pytest.mark.parametrize("refusals", [2, 99])
def test_a_file_that_is_held_open_is_retried_and_the_rest_written(refusals, tmp_path, monkeypatch):
    replace, tries = Path.replace, []

    def replace_unless_held(draft, target):
        if target.name == "held.csv" and len(tries) < refusals:
            tries.append(target)
            raise PermissionError(13, "Access is denied")
        return replace(draft, target)

    monkeypatch.setattr(Path, "replace", replace_unless_held)
    monkeypatch.setattr(held_files, "_RETRY_SECONDS", (0, 0, 0))
    (tmp_path / "held.csv").write_text("old")
    try:
        with Replacement() as batch:
            for name in ("held.csv", "free.csv"):
                batch.draft(tmp_path / name).write_text("new")
    except OSError as error:
        assert "held.csv: Access is denied (is it open in another program?)" in str(error)
        assert (refusals, (tmp_path / "held.csv").read_text()) == (99, "old")
    else:
        assert (refusals, (tmp_path / "held.csv").read_text()) == (2, "new")
    assert (tmp_path / "free.csv").read_text() == "new"


def test_outputs_are_drafted_with_ordinary_permissions(tmp_path):
    (tmp_path / "plain").mkdir()
    with replacing(tmp_path / "out") as draft:
        draft.touch()
        assert os.stat(draft.parent).st_mode == os.stat(tmp_path / "plain").st_mode  # noqa: PTH116
