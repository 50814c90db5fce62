"""The `extract` command."""

from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from die1va_dask.cli.session import computing
from die1va_dask.cli.terminal import say
from die1va_dask.inputs.extraction import extract as extract_files
from die1va_dask.inputs.notes import announce
from die1va_dask.inputs.options import InputOptions
from die1va_dask.store.table_outputs import claim_table, write_table
from die1va_dask.study.settings import parse
from die1va_dask.tables.text import counted
from die1va_dask.tables.writing import names_a_table

_FIRST_COLUMNS = ("tree_id", "species", "group", "source")


def extract(paths: list[Path], out: Path, overwrite: bool, settings: dict[str, Any]) -> None:
    options = parse(InputOptions, settings)
    if as_table := names_a_table(out) and not out.is_dir():
        claim_table(out, _FIRST_COLUMNS, overwrite, options.input_paths(paths))
    with computing(settings):
        dataset = extract_files(
            paths, options, store=None if as_table else out, overwrite=overwrite
        )
    if as_table:
        write_table(_as_frame(dataset), out)
    announce(dataset, say)
    trees, (models, features) = len(set(dataset["tree_id"].values)), dataset["features"].shape
    amounts = counted(features, "feature"), counted(models, "model"), counted(trees, "tree")
    say(f"Wrote {' of '.join(amounts)} to {out}")


def _as_frame(dataset: xr.Dataset) -> pd.DataFrame:
    first = pd.DataFrame({name: dataset[name].values for name in _FIRST_COLUMNS})
    values = pd.DataFrame(dataset["features"].values, columns=dataset["feature"].values, copy=False)
    return pd.concat([first, values], axis=1)
