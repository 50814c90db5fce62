"""The `extract` command."""

from pathlib import Path
from typing import Any

from die1va_dask.cli.session import computing
from die1va_dask.cli.terminal import say
from die1va_dask.experiment.inputs.extraction import extract as extract_files
from die1va_dask.experiment.inputs.notes import announce
from die1va_dask.experiment.inputs.options import InputOptions
from die1va_dask.experiment.settings import parse
from die1va_dask.qsm.finding import find_files
from die1va_dask.store.features import FEATURE_STORE
from die1va_dask.store.outputs import claim_output


def extract(paths: list[Path], out: Path, overwrite: bool, settings: dict[str, Any]) -> None:
    options = parse(InputOptions, settings)
    claim_output(out, FEATURE_STORE.kind, overwrite, paths)
    with computing(settings):
        dataset = extract_files(find_files(paths), options, store=out, overwrite=overwrite)
    announce(dataset, say)
    trees, (models, features) = len(set(dataset["tree_id"].values)), dataset["features"].shape
    say(f"Wrote {features:,} features of {models:,} models of {trees:,} trees to {out}")
