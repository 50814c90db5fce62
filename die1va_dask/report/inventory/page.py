"""What the inventory's template and its scripts are given."""

from collections.abc import Iterator, Mapping
from math import floor, isfinite, log10
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from die1va_dask.inventory.plot.places import text_by_tree
from die1va_dask.inventory.plot.result import NOT_NAMED, TOTALS, Inventory
from die1va_dask.report.embedding import embed
from die1va_dask.report.inventory.symbols import ANY_SPECIES, UNNAMED, Symbol, species_symbols
from die1va_dask.report.inventory.views import positions_in_words, tree_plot, views_of
from die1va_dask.report.templating import TEMPLATES
from die1va_dask.study.names import REPORT_NAME

_LISTED_TREES = 15
_TITLES = {"stems": "Stems", "basal_area": "Basal area", "volume": "Volume"}
_TEXTS = ("tree_id", "final_species", "named_by", "plausible", "check", "why")
_NUMBERS = ("probability", "typicality", "height", "dbh", "volume", "visit")
_DECIMALS = 5  # A sapling's volume is a few ten-thousandths of a cubic metre.
_MOST_TOTAL_DECIMALS = 3


class _Total(NamedTuple):
    """A column of the composition, and a panel of its figure."""

    name: str
    title: str
    format: str
    highest: float


def render_inventory(inventory: Inventory, dataset: xr.Dataset, title: str) -> str:
    """One page that needs no network, headed "Inventory: `title`".

    `dataset`, the feature store, has the trees' pictures and coordinate systems.
    """
    trees, symbols = inventory.trees, species_symbols(inventory)
    views = views_of(trees, dataset)
    positions = positions_in_words(trees, views)
    pictures = text_by_tree(dataset, "picture", trees["tree_id"])
    scripts, plot = embed(tree_plot()) if views else ("", "")
    return TEMPLATES.get_template("inventory/page.html").render(
        title=title,
        inventory=inventory,
        simulated=all("simulated" in name.casefold() for name in symbols),
        counts={
            "all": len(trees),
            "field": (trees["named_by"] == "field").sum(),
            "model": (trees["named_by"] == "model").sum(),
            "unnamed": (trees["final_species"] == "").sum(),
            "with_position": trees[["x", "y"]].notna().all(axis=1).sum(),
            "placed": len(positions),
        },
        stems=trees["final_species"].value_counts().to_dict(),
        symbols=symbols,
        unnamed_symbol=UNNAMED,
        any_symbol=ANY_SPECIES,
        totals=list(_totals(inventory.composition)),
        composition=inventory.composition.to_dict("records"),
        to_visit=_first_visits(inventory),
        doubted=inventory.doubted.to_dict("records"),
        not_named=NOT_NAMED,
        listed=_LISTED_TREES,
        views=views,
        positions=positions,
        has_pictures=any(pictures),
        has_dbh=trees["dbh"].notna().any(),
        data={
            "trees": _columns(inventory)
            | {
                "picture": pictures.tolist(),
                "position": [positions.get(tree) for tree in trees["tree_id"]],
            },
            "symbols": _named_symbols(symbols),
            "views": [view._asdict() for view in views],
            "listed": _LISTED_TREES,
        },
        report=REPORT_NAME,
        plot=plot,
        scripts=scripts,
    )


def _totals(composition: pd.DataFrame) -> Iterator[_Total]:
    for name, unit in TOTALS.items():
        if name not in composition or composition[name].isna().all():
            continue
        highest = float(composition[[name, f"{name}_high"]].max(axis=None)) or 1.0
        # Four digits for the largest, so that a rare species still has some.
        decimals = np.clip(3 - floor(log10(highest)), 0, _MOST_TOTAL_DECIMALS) if unit else 0
        title = f"{_TITLES[name]} ({unit})" if unit else _TITLES[name]
        yield _Total(name, title, f"{{:,.{decimals}f}}", highest)


def _first_visits(inventory: Inventory) -> list[dict[Any, Any]]:
    visits = inventory.to_visit[["visit", "tree_id", "reason"]].head(_LISTED_TREES)
    trees = inventory.trees[["tree_id", "final_species", "probability", "dbh"]]
    return visits.merge(trees, on="tree_id").to_dict("records")


def _columns(inventory: Inventory) -> dict[str, list[Any]]:
    """All that the page tells of a picked tree. JSON has no NaN, so an unknown number is null."""
    trees = inventory.trees
    columns = {name: trees[name].tolist() for name in _TEXTS}
    for name in _NUMBERS:
        values = trees[name].to_numpy(float, na_value=np.nan).round(_DECIMALS).tolist()
        columns[name] = [value if isfinite(value) else None for value in values]
    reasons = dict(zip(inventory.to_visit["tree_id"], inventory.to_visit["reason"], strict=True))
    doubts = {
        row.tree_id: [row.model_species, row.model_probability]
        for row in inventory.doubted.itertuples()
    }
    columns["reason"] = [reasons.get(tree, "") for tree in columns["tree_id"]]
    columns["doubt"] = [doubts.get(tree) for tree in columns["tree_id"]]
    return columns


def _named_symbols(symbols: Mapping[str, Symbol]) -> list[tuple[str, dict[str, str]]]:
    return [(name, symbol._asdict()) for name, symbol in {**symbols, "": UNNAMED}.items()]
