"""The `reconstruct` command."""

from pathlib import Path
from typing import Any

import typer

from die1va_dask.cli.session import computing
from die1va_dask.cli.terminal import say
from die1va_dask.inputs.notes import volume_doubts
from die1va_dask.inventory.qsm_folder.folder import QSMS_NAME
from die1va_dask.inventory.qsm_folder.reconstructing import TREES_NAME, reconstruct_files
from die1va_dask.tables.text import counted


def reconstruct(clouds: list[Path], out: Path, overwrite: bool, settings: dict[str, Any]) -> None:
    try:
        with computing(settings):
            trees, failures = reconstruct_files(clouds, out, settings["tree_field"], overwrite)
    except KeyboardInterrupt:
        say("\nInterrupted. Finished trees are saved, and the same command resumes the work.")
        raise typer.Exit(130) from None
    for source, cause in zip(failures["source"], failures["cause"], strict=True):
        say(f"Left out {source}: {cause}")
    if doubts := volume_doubts(trees["tree_id"].to_numpy(), trees["fit"].to_numpy()):
        say(doubts)
    say(f"{out / QSMS_NAME} holds {counted(len(trees), 'QSM')}, listed in {out / TREES_NAME}")
