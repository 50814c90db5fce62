"""Extracting into a store that is there already. The trees are simulated."""

import os
import shutil
from pathlib import Path

import pytest
import xarray as xr

from die1va_dask import InputError, extract_features, open_features
from die1va_dask.qsm.simulation import simulate_forest, write_forest
from die1va_dask.runtime.events import Advanced
from die1va_dask.store import features
from tests.runtime.support import KILLED, command, recorded


@pytest.fixture
def files(tmp_path, monkeypatch):
    """Twelve trees, in a store of four-row bands that lacks the seventh and the last."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(features, "BAND_ROWS", 4)
    write_forest(simulate_forest(12, n_species=2, cylinders=60), tmp_path)
    files = sorted(Path("qsms").iterdir())
    extract_features(files[:6] + files[7:11], "labels.csv", store="f.zarr")
    return files


def measured(paths, labels="labels.csv", **options):
    """How many files an extraction computes. It must give what a fresh one of all files gives."""
    with recorded(Advanced) as advanced:
        grown = extract_features(paths, labels, store="f.zarr", **options)
    xr.testing.assert_identical(grown, extract_features("qsms", labels))
    return sum(event.count for event in advanced)


def test_only_new_files_are_computed(files):
    assert measured("qsms") == 2
    written = Path("f.zarr/zarr.json").stat().st_mtime_ns
    assert measured("qsms") == 0
    assert Path("f.zarr/zarr.json").stat().st_mtime_ns == written


def test_trees_that_are_not_named_again_are_kept(files):
    assert measured([files[6], files[11]]) == 2


def test_a_changed_file_is_computed_again_even_if_it_keeps_its_date(files):
    before = files[1].stat()
    shutil.copyfile(files[6], files[1])
    os.utime(files[1], ns=(before.st_atime_ns, before.st_mtime_ns))
    assert measured("qsms") == 3


def test_new_labels_compute_nothing(files):
    measured("qsms")
    Path("new.csv").write_text(Path("labels.csv").read_text().replace("conical", "pointed"))
    assert measured("qsms", "new.csv") == 0


def test_nothing_is_lost_without_overwrite(files):
    before = open_features("f.zarr").load()
    with pytest.raises(InputError, match="would lose the species"):
        extract_features("qsms", store="f.zarr")
    with pytest.raises(InputError, match="holds other features"):
        extract_features("qsms", "labels.csv", store="f.zarr", features=["TreeHeight"])
    files[0].unlink()
    with pytest.raises(InputError, match="1 file that can no longer be found"):
        extract_features("qsms", "labels.csv", store="f.zarr")
    xr.testing.assert_identical(open_features("f.zarr"), before)
    assert measured("qsms", None, overwrite=True) == 2
    assert not list(Path().glob(".*"))


def test_a_damaged_store_passes_nothing_on(files):
    chunk = Path("f.zarr/features/c/0/3")
    chunk.write_bytes(bytes(chunk.stat().st_size))
    with pytest.raises(InputError, match=r"is damaged.*--overwrite"):
        extract_features("qsms", "labels.csv", store="f.zarr")
    assert measured("qsms", overwrite=True) == 12


def test_a_killed_extraction_resumes_and_leaves_no_draft(files, tmp_path):
    shutil.rmtree("f.zarr")
    arguments = "extract", tmp_path / "qsms", "--workers", 1, "-o", tmp_path / "f.zarr"
    assert command(*arguments, when=("Advanced", 3), do="kill").returncode == KILLED
    cut = min(Path().glob(".f.zarr*/*.npz"))
    cut.write_bytes(cut.read_bytes()[:-50])
    assert measured("qsms") == 6  # of three saved tasks of three files, one is damaged
    assert not list(Path().glob(".*"))


def test_a_stored_tree_is_not_lost_to_a_file_that_has_gone_bad(files):
    files[0].write_bytes(b"")
    with pytest.raises(InputError, match=f"would lose the trees of {files[0].name}"):
        extract_features(files[6], "labels.csv", store="f.zarr")


def test_a_store_keeps_its_id_pattern(files):
    extract_features(files[:2], store="ids.zarr", id_pattern=r"(\d)\.mat")
    grown = extract_features(files[2], store="ids.zarr")
    assert grown["tree_id"].values.tolist() == [file.stem[-1] for file in files[:3]]


def test_no_label_is_lost_within_a_file_of_several_trees(files):
    rows = [f"{tree},1,0,{9 * n},0,0,{9 * n},0,5,0.1" for n, tree in enumerate("ab")]
    header = "tree_id,id,parent,start_x,start_y,start_z,end_x,end_y,end_z,radius"
    Path("plot.csv").write_text("\n".join([header, *rows]))
    Path("both.csv").write_text("tree_id,species\na,oak\nb,ash\n")
    Path("one.csv").write_text("tree_id,species\na,oak\n")
    extract_features("plot.csv", "both.csv", store="plot.zarr")
    with pytest.raises(InputError, match=r"would lose the species of plot\.csv \(b\)"):
        extract_features("plot.csv", "one.csv", store="plot.zarr")


def test_a_store_that_grew_while_it_was_open_says_so(files):
    opened = open_features("f.zarr")
    measured("qsms")
    with pytest.raises(InputError, match="has changed since it was opened"):
        opened.load()
