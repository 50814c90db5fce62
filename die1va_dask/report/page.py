"""The report as one HTML page: its figures, and what its template needs beside them."""

from collections.abc import Iterator
from functools import partial
from importlib.metadata import version
from itertools import count
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from die1va_dask.inputs.notes import volume_doubts
from die1va_dask.report import figures, prose
from die1va_dask.report.account import methods_paragraphs, references
from die1va_dask.report.choosing import (
    has_drawable_trees,
    one_method,
    scored_methods,
    selecting_methods,
)
from die1va_dask.report.curves import curve_sentences, curves_of
from die1va_dask.report.embedding import Drawings, bokeh_library
from die1va_dask.report.figures.features import MOST_SPECIES, PANELS, RIVALS
from die1va_dask.report.figures.methods import MOST_ROWS, judged_methods_figure, shown_methods
from die1va_dask.report.figures.trees import tree_figures
from die1va_dask.report.tables.comparison import BEST, TIED
from die1va_dask.report.templating import TEMPLATES
from die1va_dask.report.wording import dropped_sentences, spelled, trees_noun

_LISTED_METHODS = 100
_LISTED_TREES = 12
_DRAWN_TREES = 6


def render_report(cube: xr.Dataset, tables: dict[str, pd.DataFrame]) -> str:
    scored, selecting = scored_methods(cube), selecting_methods(cube)
    drawings = Drawings()
    results = _results(cube, tables, drawings) if scored else {}
    chosen = list(_chosen(cube, tables)) if selecting else []
    for place, own in enumerate(chosen):
        names = own["features"]["feature"].tolist()
        draw = partial(figures.features_figure, cube, own["species"], features=names)
        # Each figure takes time to build, so of very many phones get the wide one scaled down.
        narrow = draw(narrow=True) if len(chosen) <= MOST_SPECIES else None
        drawings.add(f"features {place}", draw(), narrow)
    compared = bool(scored) and tables["comparison"]["verdict"].any()
    paragraphs = methods_paragraphs(cube, compared)
    return TEMPLATES.get_template("report.html").render(
        results,
        attrs=cube.attrs,
        sizes=cube.sizes,
        prose={
            "trees": trees_noun(cube.attrs["simulated"]),
            "answer": prose.answer(cube),
            "unchecked_size": prose.unchecked_size(cube),
            "methods": paragraphs,
            "references": references(paragraphs),
        },
        version=version("die1va-dask"),
        has_drawable_trees=has_drawable_trees(cube),
        doubts=volume_doubts(cube["tree_id"].values, cube["fit"].values) if "fit" in cube else "",
        scored=scored,
        selecting=selecting,
        chosen=chosen,
        statuses=tables["methods"][["method", "status", "error"]].to_dict("records"),
        settings=dict(_settings(cube)),
        dropped=list(dropped_sentences(cube.attrs.get("dropped_features", {}))),
        most_rows=MOST_ROWS,
        rivals=RIVALS if cube.sizes["species"] > MOST_SPECIES else None,
        tables=list(tables),
        figures=drawings,
        next_figure=count(1).__next__,
        library=bokeh_library() if scored else "",
    )


def _results(
    cube: xr.Dataset, tables: dict[str, pd.DataFrame], drawings: Drawings
) -> dict[str, Any]:
    """What the page says of held-out predictions. Their figures are added to `drawings`."""
    _draw_accuracy(cube, tables["comparison"], drawings)
    misnamed = tables["trees"].query("times_misnamed > 0")
    drawn = dict(tree_figures(cube, misnamed["tree_id"].head(_DRAWN_TREES)))
    for tree, plot in drawn.items():
        drawings.add(f"tree {tree}", plot)
    calibration, comparison = tables["calibration"], tables["comparison"]
    methods = tables["methods"].merge(comparison[["method", "verdict"]]).set_index("method")
    return {
        "methods": methods.loc[shown_methods(cube, _LISTED_METHODS)],
        "comparison": list(prose.comparison_sentences(cube, comparison)),
        "row_classes": {BEST: "best", TIED: "tied"},
        "misnamed": misnamed.head(_LISTED_TREES).to_dict("records"),
        "drawn_trees": list(drawn),
        "ever_misnamed": len(misnamed),
        "curve_sentences": {name: curve_sentences(cube, name) for name in cube.attrs["swept"]},
        "calibration": calibration,
        "calibration_error": np.average(
            abs(calibration["probability"] - calibration["accuracy"]),
            weights=calibration["predictions"],
        ),
    }


def _draw_accuracy(cube: xr.Dataset, comparison: pd.DataFrame, drawings: Drawings) -> None:
    drawings.add_both("confusion", figures.confusion_figure, cube)
    drawings.add_both("methods", judged_methods_figure, cube, shown_methods(cube), comparison)
    drawings.add_both("calibration", figures.calibration_figure, cube)
    if cube.sizes["stratum"]:
        drawings.add_both("strata", figures.strata_figure, cube)
    for parameter in cube.attrs["swept"]:
        if curves_of(cube, parameter):
            drawings.add_both(f"curve {parameter}", figures.curve_figure, cube, parameter)
            continue
        for measure in ("accuracy", "seconds"):
            name = f"{measure} {parameter}"
            drawings.add_both(name, figures.sweep_figure, cube, parameter, measure)


def _chosen(cube: xr.Dataset, tables: dict[str, pd.DataFrame]) -> Iterator[dict[str, Any]]:
    """What was chosen for each species, or once if the method chooses for all together."""
    one = one_method(cube, None, selecting=True)
    shares = one["voter_share"].values
    together = (shares == shares[0]).all()
    stability = dict(zip(one["species"].values.tolist(), one["stability"].values, strict=True))
    ranked = tables.get("traits", tables["features"])
    for species, features in ranked.groupby("species", sort=False):
        if together and "traits" in tables:
            features = _for_all_species(ranked, cube["trait"].values)
        families = tables["families"][tables["families"]["species"] == species]
        yield {
            "species": None if together else species,
            "stability": stability[species],
            "features": features.head(PANELS),
            "families": families[families["share"] > 0].nlargest(3, "share"),
        }
        if together:
            return


def _for_all_species(traits: pd.DataFrame, drawable: np.ndarray) -> pd.DataFrame:
    each = traits[traits["feature"].isin(drawable)].drop_duplicates("feature")
    each = each.assign(contribution=each["mean_contribution"])
    return each.sort_values("contribution", ascending=False, kind="stable")


def _settings(cube: xr.Dataset) -> Iterator[tuple[str, str]]:
    """Of the study, and of the methods that the page shows."""
    yield "Study", spelled(cube.attrs["settings"])
    for name in shown_methods(cube) or cube["method"].values[:MOST_ROWS]:
        yield f"Method {name}", spelled(cube.attrs["methods"][name])
    yield "Digest of the input", cube.attrs["input_digest"]
