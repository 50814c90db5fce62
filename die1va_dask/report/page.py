"""The report as one HTML page: its figures, and what its template needs beside them."""

from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from bokeh.document import Document
from bokeh.embed import components
from bokeh.resources import Resources
from markupsafe import Markup

from die1va_dask.inputs.notes import volume_doubts
from die1va_dask.report import figures, prose
from die1va_dask.report.choosing import (
    has_drawable_trees,
    one_method,
    scored_methods,
    selecting_methods,
)
from die1va_dask.report.curves import curve_sentences, curves_of
from die1va_dask.report.figures.features import PANELS
from die1va_dask.report.figures.methods import MOST_ROWS, shown_methods
from die1va_dask.report.figures.trees import tree_figures
from die1va_dask.report.templating import TEMPLATES
from die1va_dask.report.wording import dropped_sentences, trees_noun
from die1va_dask.study.names import shown

_LISTED_TREES = 12
_DRAWN_TREES = 6


def render_report(cube: xr.Dataset, tables: dict[str, pd.DataFrame]) -> str:
    scored, selecting = scored_methods(cube), selecting_methods(cube)
    plots: dict[str, Any] = {}
    context: dict[str, Any] = {}
    if scored:
        misnamed = tables["trees"].query("times_misnamed > 0")
        drawn = dict(tree_figures(cube, misnamed["tree_id"].head(_DRAWN_TREES)))
        plots |= _accuracy_figures(cube) | {f"tree {tree}": plot for tree, plot in drawn.items()}
        calibration = tables["calibration"]
        context |= {
            "methods": tables["methods"].set_index("method").loc[shown_methods(cube)],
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
    chosen = list(_chosen(cube, tables)) if selecting else []
    for place, own in enumerate(chosen):
        names = own["features"]["feature"].tolist()
        plots[f"features {place}"] = figures.features_figure(cube, own["species"], features=names)
    scripts, divs = embed(plots) if plots else (Markup(), {})
    return TEMPLATES.get_template("report.html").render(
        context,
        attrs=cube.attrs,
        sizes=cube.sizes,
        prose={
            "trees": trees_noun(cube.attrs["simulated"]),
            "answer": prose.answer(cube),
            "methods": prose.methods_paragraph(cube),
            "references": prose.references(cube),
        },
        has_drawable_trees=has_drawable_trees(cube),
        doubts=volume_doubts(cube["tree_id"].values, cube["fit"].values) if "fit" in cube else "",
        scored=scored,
        selecting=selecting,
        chosen=chosen,
        statuses=tables["methods"][["method", "status", "error"]].to_dict("records"),
        settings=dict(_settings(cube)),
        dropped=list(dropped_sentences(cube.attrs.get("dropped_features", {}))),
        most_rows=MOST_ROWS,
        tables=list(tables),
        figures=divs,
        next_figure=count(1).__next__,
        scripts=scripts,
    )


def embed(plots: dict[str, Any]) -> tuple[Markup, dict[str, Markup]]:
    """The scripts that draw the plots, bokeh's own included, and a place on the page for each."""
    document = Document()
    with document.models.freeze():  # or each plot walks through all those before it
        for plot in plots.values():
            document.add_root(plot)
    script, divs = components(plots)
    library = Resources("inline", components=["bokeh"], log_level="warn").render_js()
    return Markup(library + script), {name: Markup(div) for name, div in divs.items()}


def _accuracy_figures(cube: xr.Dataset) -> dict[str, Any]:
    plots = {
        "confusion": figures.confusion_figure(cube),
        "methods": figures.methods_figure(cube),
        "calibration": figures.calibration_figure(cube),
    }
    if cube.sizes["stratum"]:
        plots["strata"] = figures.strata_figure(cube)
    for parameter in cube.attrs["swept"]:
        if curves_of(cube, parameter):
            plots[f"curve {parameter}"] = figures.curve_figure(cube, parameter)
            continue
        plots[f"accuracy {parameter}"] = figures.sweep_figure(cube, parameter, "accuracy")
        plots[f"seconds {parameter}"] = figures.sweep_figure(cube, parameter, "seconds")
    return plots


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
    yield "Study", _spelled(cube.attrs["settings"])
    for name in shown_methods(cube) or cube["method"].values[:MOST_ROWS]:
        yield f"Method {name}", _spelled(cube.attrs["methods"][name])
    yield "Digest of the input", cube.attrs["input_digest"]


def _spelled(value: Any) -> str:
    """Settings on one line, without those that are not set."""
    if isinstance(value, list):
        return f"[{', '.join(map(_spelled, value))}]"
    if not isinstance(value, dict):
        return shown(value)
    given = {key: each for key, each in value.items() if key != "class" and each not in (None, [])}
    text = ", ".join(f"{key}={_spelled(each)}" for key, each in given.items())
    return f"{value['class']}({text})" if "class" in value else text
