"""The `extract` and `export` commands."""

from pathlib import Path
from typing import Any

import xarray as xr

from die1va_dask.cli.session import computing
from die1va_dask.cli.terminal import say
from die1va_dask.inputs.extraction import extract as extract_files
from die1va_dask.inputs.notes import announce
from die1va_dask.inputs.options import InputOptions
from die1va_dask.inventory.export.files import claim_export, loading_to_export, write_export
from die1va_dask.inventory.export.layout import FIRST_COLUMNS, plain_layout
from die1va_dask.store.table_outputs import claim_table, write_table
from die1va_dask.study.settings import parse
from die1va_dask.tables.text import counted
from die1va_dask.tables.writing import names_a_table


def extract(paths: list[Path], out: Path, overwrite: bool, settings: dict[str, Any]) -> None:
    options = parse(InputOptions, settings)
    if as_table := names_a_table(out) and not out.is_dir():
        claim_table(out, FIRST_COLUMNS, overwrite, options.input_paths(paths))
    with computing(settings):
        dataset = extract_files(
            paths, options, store=None if as_table else out, overwrite=overwrite
        )
    if as_table:
        frame, numbers = plain_layout(dataset)
        write_table(frame, out, numbers)
    announce(dataset, say)
    say(f"Wrote {_amounts(dataset)} to {out}")


def export(
    data: list[Path], out: Path, each_model: bool, overwrite: bool, settings: dict[str, Any]
) -> None:
    options = parse(InputOptions, settings)
    claim_export(out, overwrite, options.input_paths(data))
    with computing(settings), loading_to_export(data, options, out, each_model) as dataset:
        announce(dataset)
        dictionary = write_export(dataset, out, each_model)
    say(f"Wrote {_amounts(dataset)} to {out}")
    if not each_model and len(set(dataset["tree_id"].values)) < dataset.sizes["sample"]:
        say("Each tree has one row, with the mean of its models (see --each-model).")
    say(f"What the columns mean is in {dictionary or 'its second sheet'}")


def _amounts(dataset: xr.Dataset) -> str:
    trees, (models, features) = len(set(dataset["tree_id"].values)), dataset["features"].shape
    amounts = counted(features, "feature"), counted(models, "model"), counted(trees, "tree")
    return " of ".join(amounts)
