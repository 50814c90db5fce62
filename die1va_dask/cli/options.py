"""The arguments and options that several commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

Data = Annotated[
    list[Path],
    typer.Argument(help="A feature store, a table, or files, folders and globs of scans or QSMs."),
]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace an earlier output of die1va.")
]
Seed = Annotated[
    int, typer.Option(min=0, max=2**32 - 1, help="The same seed gives the same result.")
]
Favour = Annotated[
    Literal["accuracy", "balanced"],
    typer.Option(
        help="accuracy: probabilities are true for a forest like the training trees. "
        "balanced: they are for a forest with equally many of each species, so rare species "
        "are named more often, and summed probabilities overcount them."
    ),
]
Assignments = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="NAME=VALUE",
        help="A parameter of the method, such as n_features=20. Repeatable.",
    ),
]
Folds = Annotated[int, typer.Option(help="Outer folds.")]
Repeats = Annotated[int, typer.Option(help="Repetitions, each with new folds.")]
Split = Annotated[
    Literal["stratified", "group", "leave-one-group-out"],
    typer.Option(help="How to draw the outer folds. Groups stay whole in all of them."),
]
Run = Annotated[Path, typer.Argument(help="The folder of a run.")]


def output(text: str) -> Any:
    return typer.Option("--output", "-o", help=text)


Group = list[inspect.Parameter]


def _group(**options: tuple[Any, Any, str, str]) -> Group:
    """Each option is (type, default, metavar, help)."""
    return [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=default,
            annotation=Annotated[
                kind,
                typer.Option(
                    f"--{name.replace('_', '-')}",
                    metavar=metavar or None,
                    help=text,
                ),
            ],
        )
        for name, (kind, default, metavar, text) in options.items()
    ]


_Text, _Texts = str | None, list[str] | None

LABELS = _group(
    labels=(Path | None, None, "TABLE", "A table that names the species of some trees."),
    label=(_Text, None, "COL", "The species column."),
    id=(_Text, None, "COL", "The tree id column. Rows with one id are models of one tree."),
    group=(_Text, None, "COL", "A column, such as the plot, whose trees share a fold."),
    id_pattern=(_Text, None, "REGEX", "Finds the tree's id in a file name: its groups, joined."),
    sheet=(_Text, None, "NAME", "The sheet of a workbook."),
    encoding=(_Text, None, "NAME", "The encoding of a table that is not Unicode, such as cp1250."),
)
CLOUDS = _group(
    tree_field=(_Text, None, "NAME", "The field that numbers the trees in a plot's point cloud."),
)
FAMILIES = _group(
    families=(_Texts, None, "NAME,NAME", "Only these families of features. A name may hold *."),
)
USE = _group(
    use=(_Texts, None, "COL,COL", "Field columns to use as features: numbers or categories."),
)
TABLES = USE + _group(
    ignore=(_Texts, None, "COL,COL", "Columns that are not features."),
    ratios=(bool, False, "", "Add the ratio of each pair of columns."),
)
COHORT = _group(
    min_trees=(int, 5, "N", "Leave out species with fewer trees."),
    min_height=(float | None, None, "METRES", "Leave out trees up to this height."),
    min_branches=(int | None, None, "N", "Leave out trees with up to this many branches."),
    exclude_features=(_Texts, None, "PATTERN", "A family, a name with *, or compass. Repeatable."),
    group_pattern=(_Text, None, "REGEX", "Finds a group, such as the plant, in the tree's id."),
    block=(float | None, None, "METRES", "Group trees by square blocks of this side."),
    position=(_Text, None, "X,Y", "The columns that hold the trees' positions."),
    size=(_Text, None, "COL,COL", "The features of a table that measure size."),
)
SIZES = _group(
    height=(_Text, None, "COL[:UNIT]", "The column of heights, if its name does not show it."),
    dbh=(_Text, None, "COL[:UNIT]", "Likewise of diameters, as in --dbh D:cm."),
    volume=(_Text, None, "COL[:UNIT]", "Likewise of volumes."),
)
EXCLUDE = _group(
    exclude=(_Texts, None, "COL=VALUE", "Leave out these trees. Repeatable."),
)
BY = _group(by=(_Texts, None, "COL", "Break accuracy down by this column. Repeatable."))
COMPUTING = _group(
    scheduler=(str, "threads", "threads|processes|ADDRESS", "Where Dask runs the tasks."),
    workers=(int | None, None, "N", "How many at once. The default is one per core."),
    granularity=(
        Literal["auto", "fold", "search", "candidates"],
        "auto",
        "",
        "How much work one task covers.",
    ),
    cluster=(Path | None, None, "FILE", "Start workers through a batch queue (see deploy/)."),
    dashboard=(bool, False, "", "Serve a live page on this machine."),
)


def taking(*groups: Group) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Add groups of options to a command, which receives their values in `**settings`."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(command)
        def run(**values: Any) -> Any:
            for name in ("ignore", "use", "families"):
                if values.get(name):
                    values[name] = ",".join(values[name])
            return command(**values)

        signature = inspect.signature(command)
        own = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
        parameters = [*own, *(parameter for group in groups for parameter in group)]
        run.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate
