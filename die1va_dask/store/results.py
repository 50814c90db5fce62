"""The results cube: all that a study measured."""

import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import xarray as xr

from die1va_dask.paths import user_path
from die1va_dask.store.features import FIT, POINT_SPACING
from die1va_dask.store.schema import Schema, Variable

CUBE_NAME = "results.zarr"

_SWAP_SECONDS = 0.2


def _declare(dims: str, kind: Any, coordinate: bool = False, **descriptions: str) -> list[Variable]:
    return [
        Variable(name, tuple(dims.split()), kind, text, coordinate)
        for name, text in descriptions.items()
    ]


def _axes(kind: Any, **descriptions: str) -> list[Variable]:
    return [Variable(name, (name,), kind, text, True) for name, text in descriptions.items()]


def _never_blank(attrs: Mapping[str, Any]) -> list[str]:
    names = ["method", "other", "species", "predicted", "feature", "feature_family", "family"]
    names += ["bound", "sample", "tree_id", "true_species", "fold", "status"]
    names += ["selection_frequency", "voter_share", "family_share"]
    if attrs.get("fits_done") == attrs.get("fits"):
        names += ["prediction", "probability", "confusion", "producer_accuracy", "ppv", "seconds"]
        names += ["accuracy", "balanced_accuracy", "worst_recall", "log_loss", "apparent_accuracy"]
        names += ["mean_seconds"]
        for name in ("accuracy", "balanced_accuracy"):
            names += [f"mean_{name}", f"{name}_interval"]
            names += [f"{name}_difference", f"{name}_difference_interval"]
    return names


RESULTS_CUBE = Schema(
    "results cube",
    1,
    (
        *_axes(
            "text",
            method="a method, with its swept parameters",
            other="the method that it is compared with",
            species="a species in the study",
            predicted="the species that was named",
            feature="a feature that methods could choose",
            family="a family of features",
            bound="the ends of a 95% interval",
            trait="a feature that is among some species' most chosen",
        ),
        *_axes("int", repeat="a repetition, with folds of its own", sample="row in the input"),
        *_declare(
            "sample",
            "text",
            True,
            tree_id="the tree; its models share it",
            true_species="the label",
            group="trees that share an outer fold; empty if none",
            source="the tree's file, or the table's file and row",
        ),
        *_declare("sample", "int", True, model="index of the QSM within its file"),
        FIT,
        POINT_SPACING,
        *_declare("feature", "text", True, feature_family="family of the feature"),
        *_declare("repeat sample", "int", fold="the outer fold that held the sample out"),
        *_declare("method", "text", status="complete, partial or failed", error="why it failed"),
        *_declare("method repeat sample", "text", prediction="held out; empty until computed"),
        *_declare("method repeat sample species", "float", probability="held out"),
        *_declare("method repeat sample", "bool", many_undefined="over 10% of features missing"),
        *_declare(
            "method repeat",
            "float",
            accuracy="share of held-out trees named rightly; NaN until every fold is done",
            balanced_accuracy="mean over species of the producer accuracy",
            worst_recall="the least producer accuracy",
            log_loss="mean of minus the log of the right species' probability",
            apparent_accuracy="on the trees that chose the features, so optimistic",
            seconds="computing time of all outer folds, preparation included",
        ),
        *_declare("method repeat", "int", candidates="feature subsets that the searches read"),
        *_declare("method repeat species predicted", "int", confusion="held-out trees"),
        *_declare(
            "method repeat species",
            "float",
            producer_accuracy="share of the species' trees named rightly",
            ppv="share of the trees given this name that have it",
        ),
        *_declare(
            "method",
            "float",
            mean_accuracy="over all held-out predictions so far",
            mean_balanced_accuracy="over all held-out predictions so far",
            accuracy_sd="spread over repetitions; no measure of uncertainty",
            balanced_accuracy_sd="spread over repetitions; no measure of uncertainty",
            mean_seconds="per repetition",
        ),
        Variable(
            "training_trees", ("method",), "float", "trees that a fold's fit sees", required=False
        ),
        *_declare(
            "method bound",
            "float",
            accuracy_interval="from resampling trees",
            balanced_accuracy_interval="from resampling trees",
        ),
        *_declare(
            "method other",
            "float",
            accuracy_difference="method minus other, on the same trees",
            balanced_accuracy_difference="method minus other, on the same trees",
        ),
        *_declare(
            "method other bound",
            "float",
            accuracy_difference_interval="paired, from resampling trees",
            balanced_accuracy_difference_interval="paired, from resampling trees",
        ),
        *_declare(
            "stratum",
            "text",
            True,
            stratum_column="what the trees are broken down by",
            stratum_value="a size class, or a value of the column",
        ),
        *_declare("stratum", "int", stratum_trees="trees in the stratum"),
        *_declare("stratum", "float", stratum_commonest="share of its commonest species"),
        *_declare("method stratum", "float", stratum_accuracy="held out, within the stratum"),
        *_declare(
            "voter",
            "int",
            voter_method="position along `method`",
            voter_repeat="the repetition",
            voter_fold="the outer fold; -1 for the fit on all trees",
            voter_species="position along `species`; -1 if it speaks for all",
            voter_size="how many entries of `voter_features` are its own",
        ),
        *_declare("voter", "float", voter_loss="the search's own loss, so optimistic"),
        *_declare("entry", "int", voter_features="positions along `feature`, voter by voter"),
        *_declare(
            "method species feature",
            "float",
            selection_frequency="share of outer folds in which the species' voters use it",
            voter_share="share of the species' voters that use it",
        ),
        Variable(
            "contribution",
            ("method", "species", "feature"),
            "float",
            "log odds that it adds for the species' held-out trees, against their likeliest rival",
            required=False,
        ),
        Variable(
            "trait_of",
            ("method", "feature"),
            "int",
            "position along `feature` of the simplest of its near-copies",
            required=False,
        ),
        *_declare("method species family", "float", family_share="share of the choices"),
        *_declare("method species", "float", stability="Nogueira's index: 0 by chance, at most 1"),
        *_declare("species feature", "float", direction="-1: always lower than others; 1: higher"),
        *_declare("feature", "float", size_correlation="Spearman's, with tree size"),
        *_declare("sample trait", "float", trait_values="raw values"),
    ),
    _never_blank,
)


def open_results(run: Path | str) -> xr.Dataset:
    """Load the results of a run, finished or not.

    Parameters
    ----------
    run : str or Path
        The folder of ``die1va evaluate -o`` or of ``evaluate(output=...)``, or its
        ``results.zarr``.

    Returns
    -------
    xarray.Dataset
        The results cube, in memory, as `evaluate` describes it. In an unfinished run, a
        repetition's figures are NaN until all its folds are done.

    Raises
    ------
    InputError
        If `run` holds no results, damaged ones, or those of a later release.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from die1va_dask import evaluate, open_results
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> _ = evaluate(X, y, methods=["filter"], folds=3, repeats=2, output="run")
    >>> cube = open_results("run")
    >>> cube["status"].values.tolist()
    ['complete']
    >>> dict(cube["prediction"].sizes)
    {'method': 1, 'repeat': 2, 'sample': 178}
    """
    path = user_path(run)
    while True:  # a run that is going on replaces the cube, so a read may mix two or find none
        before = _stamp(path)
        try:
            cube = RESULTS_CUBE.open(path / CUBE_NAME if (path / CUBE_NAME).exists() else path)
        except Exception:
            time.sleep(_SWAP_SECONDS)
            if _stamp(path) == before:
                raise
        else:
            if _stamp(path) == before:
                return cube


def _stamp(path: Path) -> tuple[int, int] | None:
    for cube in (path / CUBE_NAME, path):
        with suppress(OSError):
            status = (cube / "zarr.json").stat()
            return status.st_ino, status.st_mtime_ns
    return None
