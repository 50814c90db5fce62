"""The `inventory` command, and the demo, which is one."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import typer
import xarray as xr

from die1va_dask.cli.methods import choose_methods
from die1va_dask.cli.studies import run_folder, summarise_and_report
from die1va_dask.cli.summary import table
from die1va_dask.cli.terminal import say
from die1va_dask.inputs.generated import Generated
from die1va_dask.inventory.plot import folder as names
from die1va_dask.inventory.plot.folder import InventoryFiles, refuse_inputs_among_outputs
from die1va_dask.inventory.plot.models import fold_probabilities, model_of_study
from die1va_dask.inventory.plot.planning import plan_inventory, with_sizes_measured
from die1va_dask.inventory.plot.points import has_map, write_points
from die1va_dask.inventory.plot.result import TOTALS, Inventory
from die1va_dask.inventory.plot.sizes import MEASURES
from die1va_dask.inventory.plot.stand import Stand, select_stand
from die1va_dask.inventory.plot.taking import name_stand, take_inventory
from die1va_dask.report.inventory import render_inventory
from die1va_dask.report.wording import percent, with_interval
from die1va_dask.store.outputs import Replacement
from die1va_dask.study.names import REPORT_NAME
from die1va_dask.study.running import run_study
from die1va_dask.study.study import MethodChoice
from die1va_dask.study.workflow import Workflow
from die1va_dask.study.workflow_run import load_into_run
from die1va_dask.tables.text import counted, listing


def demo(out: Path, overwrite: bool, settings: dict[str, Any]) -> None:
    say("These scans are simulated: the figures show the program at work, not a real forest.")
    methods = [MethodChoice(name, name) for name in ("die1va", "die1va-published")]
    scans = Generated(generate="scans", samples=150, labelled=100)
    _take(Workflow.of(scans, {}, methods), out, overwrite, settings)


def inventory(
    data: list[Path],
    name: str,
    assignments: list[str],
    favour: str,
    out: Path,
    overwrite: bool,
    settings: dict[str, Any],
) -> None:
    workflow = Workflow.of(data, settings, choose_methods([name], assignments, favour))
    refuse_inputs_among_outputs(out, workflow.inputs.input_paths(data))
    _take(with_sizes_measured(workflow), out, overwrite, settings)


def _take(workflow: Workflow, out: Path, overwrite: bool, settings: dict[str, Any]) -> None:
    lines: list[str] = []
    with run_folder(out, settings) as folder:
        dataset = load_into_run(workflow, folder)
        stand = select_stand(dataset, workflow.cohort, {m: settings.get(m) for m in MEASURES})
        study, warnings = plan_inventory(workflow, stand.dataset, dataset)
        stand.warnings.extend(warnings)
        folder.accept(study, overwrite)

        def report(cube: xr.Dataset, path: Path, outputs: Replacement) -> None:
            summarise_and_report(cube, path, outputs)
            if cube["status"].values[0] != "complete":
                say(f"\nNo inventory was taken, and no result in {out} was replaced.")
                raise typer.Exit(1)
            files = InventoryFiles(path, outputs)
            model, fitted_on = model_of_study(study, files)
            predictions = name_stand(stand, model, settings["workers"])
            of_folds = fold_probabilities(study, folder, stand.dataset)
            taken = take_inventory(stand, cube, predictions, of_folds)
            taken = _draft(taken, stand, files, title=out.resolve().name)
            files.finish(fitted_on)
            lines.extend(_inventory_lines(taken, said=cube.attrs["warnings"]))

        run_study(study, folder, report=report)
    if not folder.published:
        raise typer.Exit(1)
    say("\n".join(lines))
    say(f"\nInventory: {out / names.PAGE_NAME}\nReport: {out / REPORT_NAME}")


def _draft(taken: Inventory, stand: Stand, files: InventoryFiles, title: str) -> Inventory:
    """Gives the inventory with what writing its points added to its warnings."""
    if has_map(taken):
        more = write_points(taken, stand.dataset, files.draft(names.POINTS_NAME))
        taken = replace(taken, warnings=[*taken.warnings, *more])
    files.add_tables(taken)
    page = render_inventory(taken, stand.dataset, title)
    files.draft(names.PAGE_NAME).write_text(page, encoding="utf-8", errors="replace")
    return taken


def _inventory_lines(taken: Inventory, said: list[str]) -> Iterator[str]:
    by = taken.trees["named_by"]
    yield (
        f"\nInventory of {counted(len(by), 'tree')}: {sum(by == 'field'):,} named in the field, "
        f"{sum(by == 'model'):,} by the model, and {sum(by == ''):,} left unnamed."
    )
    yield from taken.notes
    if expected := taken.expected:
        yield (
            f"Expected accuracy of the model's {counted(expected.trees, 'name')}: "
            f"{with_interval(expected.share, (expected.low, expected.high))}, where the labelled "
            f"trees had {percent(taken.held_out.share)}."
        )
    yield "\nComposition, with 95% intervals"
    yield from _composition_lines(taken.composition)
    if len(taken.to_visit):
        yield f"\nVisit first: {listing(taken.to_visit['tree_id'])}"
    if len(taken.doubted):
        yield f"Field names that held-out models doubt most: {listing(taken.doubted['tree_id'])}"
    for warning in taken.warnings:
        if warning not in said:
            yield f"\nWarning: {warning}"


def _composition_lines(composition: pd.DataFrame) -> Iterator[str]:
    columns = [["species", *composition["species"]]]
    for total, unit in TOTALS.items():
        if total in composition:
            digits = 0 if total == "stems" else 1 if composition[total].max() >= 100 else 2
            ranges = composition[[total, f"{total}_low", f"{total}_high"]].to_numpy()
            cells = [f"{a:,.{digits}f} ({b:,.{digits}f} to {c:,.{digits}f})" for a, b, c in ranges]
            columns.append([f"{total.replace('_', ' ')} {unit}".strip(), *cells])
    return table(list(zip(*columns, strict=True)))
