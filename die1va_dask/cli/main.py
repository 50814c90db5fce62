"""The commands and their arguments."""

import gc
import os
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from die1va_dask.cli import windows
from die1va_dask.cli.options import (
    BY,
    CLOUDS,
    COHORT,
    COMPUTING,
    EXCLUDE,
    FAMILIES,
    LABELS,
    SIZES,
    TABLES,
    USE,
    Assignments,
    Data,
    Favour,
    Folds,
    Overwrite,
    Repeats,
    Run,
    Seed,
    Split,
    output,
    taking,
)
from die1va_dask.errors import InputError
from die1va_dask.estimators.registry import METHODS

app = typer.Typer(
    help="Tell tree species from laser scans and quantitative structure models (QSMs).",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)

_METHODS = f"{', '.join(METHODS)}."


def _print_version(asked: bool) -> None:
    if asked:
        import die1va_dask

        print(die1va_dask.__version__)
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


@app.command()
@taking(COMPUTING)
def demo(
    out: Annotated[Path, output("The folder for the run.")] = Path("die1va-demo"),
    overwrite: Overwrite = False,
    **settings: Any,
) -> None:
    """Simulate scans of a forest, and take its inventory."""
    from die1va_dask.cli import inventories

    inventories.demo(out, overwrite, settings)


@app.command()
@taking(LABELS, CLOUDS, FAMILIES, TABLES, SIZES, EXCLUDE, COHORT, BY, COMPUTING)
def inventory(
    data: Data,
    out: Annotated[Path, output("The folder for the inventory. The same command resumes it.")],
    method: Annotated[str, typer.Option(metavar="NAME", help=_METHODS)] = "die1va",
    assignments: Assignments = None,
    folds: Folds = 5,
    repeats: Repeats = 1,
    seed: Seed = 0,
    split: Split = "stratified",
    favour: Favour = "accuracy",
    overwrite: Overwrite = False,
    **settings: Any,
) -> None:
    """Name a plot's trees from those named in the field, and give its composition and a map."""
    from die1va_dask.cli import inventories

    settings |= {"folds": folds, "repeats": repeats, "seed": seed, "split": split}
    inventories.inventory(data, method, assignments or [], favour, out, overwrite, settings)


@app.command()
@taking(CLOUDS, COMPUTING)
def reconstruct(
    clouds: Annotated[list[Path], typer.Argument(help="Point cloud files, folders and globs.")],
    out: Annotated[Path, output("The folder to write or add to. The same command resumes it.")],
    overwrite: Overwrite = False,
    **settings: Any,
) -> None:
    """Write a QSM of each scanned tree, and a table of their sizes."""
    from die1va_dask.cli import reconstructing

    reconstructing.reconstruct(clouds, out, overwrite, settings)


@app.command()
@taking(LABELS, CLOUDS, FAMILIES, USE, COMPUTING)
def extract(
    paths: Annotated[list[Path], typer.Argument(help="Files, folders and globs of scans or QSMs.")],
    out: Annotated[Path, output("The feature store to write or add to, or a table.")],
    overwrite: Overwrite = False,
    **settings: Any,
) -> None:
    """Compute the features of each point cloud or QSM."""
    from die1va_dask.cli import features

    features.extract(paths, out, overwrite, settings)


@app.command()
@taking(LABELS, CLOUDS, FAMILIES, TABLES, EXCLUDE, COHORT, BY, COMPUTING)
def evaluate(
    data: Data,
    out: Annotated[Path, output("The folder for the run. The same command resumes it.")],
    method: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help=f"Repeatable: {_METHODS}")
    ] = None,
    assignments: Assignments = None,
    folds: Folds = 5,
    repeats: Repeats = 1,
    seed: Seed = 0,
    split: Split = "stratified",
    favour: Favour = "accuracy",
    overwrite: Overwrite = False,
    **settings: Any,
) -> None:
    """Measure the accuracy on held-out trees."""
    from die1va_dask.cli import studies

    settings |= {"folds": folds, "repeats": repeats, "seed": seed, "split": split}
    studies.evaluate(
        data, method or ["die1va"], assignments or [], favour, out, overwrite, settings
    )


@app.command()
@taking(CLOUDS, COMPUTING)
def run(
    workflow: Annotated[Path, typer.Argument(help="A workflow file (TOML).")],
    out: Annotated[
        Path | None, output("The folder for the run. The same command resumes it.")
    ] = None,
    data: Annotated[
        list[Path] | None, typer.Option(metavar="PATH", help="Use this data, not the file's.")
    ] = None,
    labels: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="Use these labels, not the file's.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the size of the job and estimate its time.")
    ] = False,
    overwrite: Overwrite = False,
    **settings: Any,
) -> None:
    """Run the study that a workflow file describes."""
    from die1va_dask.cli import studies

    overrides = {"data": data, "labels": labels, "tree_field": settings["tree_field"]}
    studies.run(workflow, overrides, out, dry_run, overwrite, settings)


@app.command()
@taking(LABELS, CLOUDS, FAMILIES, TABLES, EXCLUDE, COHORT, COMPUTING)
def fit(
    data: Data,
    out: Annotated[Path, output("The model to write.")],
    method: Annotated[str, typer.Option(metavar="NAME", help=_METHODS)] = "die1va",
    assignments: Assignments = None,
    seed: Seed = 0,
    favour: Favour = "accuracy",
    overwrite: Overwrite = False,
    **settings: Any,
) -> None:
    """Fit a model on all labelled trees and save it."""
    from die1va_dask.cli import fitting

    fitting.fit(data, method, assignments or [], seed, favour, out, overwrite, settings)


@app.command()
@taking(LABELS, CLOUDS, TABLES, EXCLUDE, BY, COMPUTING)
def predict(
    model: Annotated[Path, typer.Argument(help="A model from `die1va fit`.")],
    data: Data,
    out: Annotated[Path, output("One row per tree: .csv, .tsv, .xlsx or .parquet.")],
    min_probability: Annotated[
        float, typer.Option(min=0, max=1, help="Leave trees below this probability unnamed.")
    ] = 0.0,
    name_anyway: Annotated[
        bool, typer.Option("--name-anyway", help="Also name the trees that fail a check.")
    ] = False,
    overwrite: Overwrite = False,
    **settings: Any,
) -> None:
    """Name the species of new trees. With labels, also score the model on those it never saw."""
    from die1va_dask.cli import predicting

    predicting.predict(model, data, min_probability, name_anyway, out, overwrite, settings)


@app.command()
def describe(
    model: Annotated[Path, typer.Argument(help="A model from `die1va fit`.")],
    out: Annotated[
        Path | None, output("A table to write: a compact model's points, or else all traits.")
    ] = None,
    top: Annotated[int, typer.Option(min=0, help="How many traits to print.")] = 10,
    traits: Annotated[
        bool, typer.Option("--traits", help="Write a compact model's traits, not its points.")
    ] = False,
    overwrite: Overwrite = False,
) -> None:
    """Say what a model was fitted on, and which traits it reads."""
    from die1va_dask.cli import describing

    describing.describe(model, top, out, traits, overwrite)


@app.command()
@taking(LABELS, CLOUDS, FAMILIES, TABLES, COMPUTING)
def export(
    data: Data,
    out: Annotated[Path, output("One row per tree: .csv, .tsv, .xlsx or .parquet.")],
    each_model: Annotated[
        bool, typer.Option("--each-model", help="A row for each model of a tree, not their mean.")
    ] = False,
    overwrite: Overwrite = False,
    **settings: Any,
) -> None:
    """Write the features as a table for R or Excel, with a dictionary of what they mean."""
    from die1va_dask.cli import features

    features.export(data, out, each_model, overwrite, settings)


@app.command()
def report(run: Run) -> None:
    """Write the report and tables of a run, finished or not."""
    from die1va_dask.cli import viewing

    viewing.report(run)


@app.command()
def watch(
    run: Run, port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 0
) -> None:
    """Serve a live page of a run that is going on elsewhere."""
    from die1va_dask.cli import viewing

    viewing.watch(run, port)


@app.command()
def explain(feature: Annotated[str, typer.Argument(help="The name of a feature.")]) -> None:
    """Say in plain words what a feature measures."""
    from die1va_dask.features.catalogue import describe

    found = describe(feature)
    unit = found.unit or "that of your table"
    print(f"{found.name}\n{found.text}\nUnit: {unit}\nFamily: {found.family}")


def main() -> None:
    """Bad input and a full disk end in one line, without a traceback."""
    gc.set_threshold(100_000)  # at the default, collections take a fifth of the imports' time
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding=windows.output_encoding(), errors="replace")  # type: ignore[union-attr]
    sys.argv[1:] = windows.with_home_expanded(sys.argv[1:])
    try:
        app(windows_expand_args=False)  # or `Rel_*` and `plot [1]` would be taken as globs
    except (InputError, OSError, MemoryError) as error:
        cause = " ".join(str(error).split()) or "out of memory"
        print(f"Error: {cause}{windows.long_path_hint(error)}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except SystemExit as stop:
        if stop.code == 130:  # Ctrl-C: all is saved, so do not wait for the running tasks
            sys.stdout.flush()
            os._exit(130)
        raise
