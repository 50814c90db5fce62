"""`evaluate`: held-out accuracy of any classifiers, from Python."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from dask.base import is_dask_collection

from die1va_dask.errors import InputError, StudyWarning
from die1va_dask.estimators.inputs import store_array
from die1va_dask.features.fields import FIELD, field_feature
from die1va_dask.inputs.columns.identifiers import identifier_columns
from die1va_dask.inputs.fields.naming import parse_uses
from die1va_dask.inputs.fields.python_data import is_feature_already, use_columns
from die1va_dask.paths import user_path
from die1va_dask.store.features import FEATURE_STORE, OF_CLOUDS, field_arrays
from die1va_dask.study.cohort import Cohort, select_cohort
from die1va_dask.study.columns import match_name, text_column
from die1va_dask.study.folder import locked_folder, scratch_folder
from die1va_dask.study.running import run_study
from die1va_dask.study.settings import CohortOptions, Design, parse
from die1va_dask.study.study import Method, MethodChoice, Study
from die1va_dask.study.workflow import with_size_baseline


def evaluate(
    X: Any,
    y: Any = None,
    methods: Mapping[str, Any] | Sequence[str] | None = None,
    tree_ids: Any = None,
    groups: Any = None,
    folds: int = 5,
    repeats: int = 1,
    seed: int = 0,
    *,
    use: Sequence[str] = (),
    output: Path | str | None = None,
    overwrite: bool = False,
    **options: Any,
) -> xr.Dataset:
    """Measure how well classifiers name trees that they have not seen.

    This is repeated outer cross-validation: the trees are dealt into folds, and each fold is named
    by models that were fitted on the others. Preparation and feature selection are done anew
    inside every fold, so the accuracy is fair.

    Parameters
    ----------
    X : array-like, DataFrame, feature store or its ``features`` array
        Raw features, gaps included, with a row for each sample. A store brings its own `y`,
        `tree_ids` and `groups`. A DataFrame's row numbers, ids, plots and coordinates are no
        features unless `use` names them.
    y : array-like of shape (n_samples,), default=None
        The species. Samples with None, NaN or "" are left out. Only a store needs no `y`.
    methods : dict or list of str, default=None
        A dict from names of your choice to any classifiers, scikit-learn's too, or a list of the
        names that `make_method` takes. None means ``["die1va"]``. Unless it is a dict, the
        baseline "size-only" is added where size is known.
    tree_ids : array-like of shape (n_samples,), default=None
        Samples with one value are models of one tree. They share a fold, and are scored as one.
    groups : array-like of shape (n_samples,), default=None
        Trees with one value, such as a plot's, share a fold.
    folds : int, default=5
        The number of folds. Each species is spread evenly over them.
    repeats : int, default=1
        How many times the folds are dealt anew.
    seed : int, default=0
        The seed of the folds and the fits.
    use : list of str, default=()
        Further columns to take as features: a DataFrame's columns of text or those that would be
        left out, or a store's field columns. See `use_columns`.
    output : str, Path or None, default=None
        A folder to keep the run in. The same call then resumes it, and `open_results` reads it.
    overwrite : bool, default=False
        Whether to start afresh, and replace the run that is in `output`.
    **options
        These settings of a workflow file:

        - ``min_trees`` (5): leave out species with fewer trees.
        - ``min_height``, ``min_branches``: leave out trees whose ``TreeHeight`` or
          ``NumberBranches`` is no more than this.
        - ``exclude``: leave out trees by rules such as "dead=yes".
        - ``exclude_features``: leave out families, names with wildcards, or "compass".
        - ``split``: "stratified" (the default), "group" (the same, but groups must be given) or
          "leave-one-group-out".
        - ``group_pattern``: a regular expression that finds a tree's group in its id.
        - ``block``: keep the trees in a square of so many metres in one fold.
        - ``position``, ``size``: the columns of a table that hold x and y, and measures of size.
        - ``by``: columns by which to break the accuracy down.

    Returns
    -------
    xarray.Dataset
        The results cube. It holds ``mean_accuracy``, ``accuracy_interval``, ``confusion``, each
        sample's ``prediction`` and much else, each with a ``description`` attribute. Pick a method
        with ``cube.sel({"method": name})``, since ``sel(method=name)`` means something else.

    Raises
    ------
    InputError
        If the data or settings cannot be used, `output` holds another study, or every method fails.
    TypeError
        If there is no such option.

    Warns
    -----
    StudyWarning
        For each finding of the checks, and each method that fails.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from die1va_dask import evaluate
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> cube = evaluate(X, y, methods=["compact", "filter"], folds=3)
    >>> cube["method"].values.tolist()
    ['compact', 'filter']
    >>> compact = cube.sel({"method": "compact"})
    >>> compact["mean_accuracy"].item() > 0.9
    True
    >>> compact["confusion"].sum(["repeat", "predicted"]).values.tolist()  # each wine, once
    [59, 71, 48]
    """
    options |= {"folds": folds, "repeats": repeats, "seed": seed}
    for key in options.keys() - CohortOptions.model_fields.keys() - Design.model_fields.keys():
        raise TypeError(f"evaluate() has no setting {key!r}")
    design = parse(Design, options)
    dataset = _dataset_using(X, y, tree_ids, groups, [use] if isinstance(use, str) else use)
    cohort = select_cohort(dataset, parse(CohortOptions, options))
    originals = None
    if y is not None and (given := np.asarray(y)).dtype.kind in "biuf":
        originals = dict(zip(dataset["species"].values, given, strict=True))
    class_values = originals and np.array([originals[name] for name in cohort.classes])
    study = Study(cohort, _methods(methods, cohort), design, class_values)  # type: ignore[arg-type]
    study.check()
    with scratch_folder() if output is None else locked_folder(user_path(output)) as folder:
        folder.accept(study, overwrite)
        cube = run_study(study, folder, saves_cube=output is not None)
    if (cube["status"] == "failed").all():
        raise InputError(f"{cube['method'].values[0]} failed: {cube['error'].values[0]}")
    for name, error in zip(cube["method"].values, cube["error"].values, strict=True):
        if error:
            warnings.warn(f"{name} failed: {error}", StudyWarning, stacklevel=2)
    for sentence in cube.attrs["warnings"]:
        warnings.warn(sentence, StudyWarning, stacklevel=2)
    return _with_labels(cube, originals) if originals else cube


def _methods(methods: Mapping[str, Any] | Sequence[str] | None, cohort: Cohort) -> list[Method]:
    if isinstance(methods, Mapping):
        chosen = [Method(str(name), estimator) for name, estimator in methods.items()]
    else:
        names = (
            ["die1va"] if methods is None else [methods] if isinstance(methods, str) else methods
        )
        choices = [MethodChoice(name, name) for name in dict.fromkeys(names)]
        chosen = [choice.for_cohort(cohort) for choice in with_size_baseline(choices, cohort)]
    if not chosen:
        raise InputError("methods is empty")
    for method in chosen:
        if not hasattr(method.estimator, "predict"):
            raise InputError(f"methods: {method.name} is no classifier")
        if method.is_ours:
            method.estimator.check()
    return chosen


def _texts(values: Any, rows: int, what: str) -> np.ndarray:
    series = pd.Series(np.asarray(values, dtype=object).ravel())
    if len(series) != rows:
        raise InputError(f"{what} must hold one value for each of the {rows} samples")
    return series.map(str).where(series.notna(), "").to_numpy(object)


def _numbers(X: Any) -> Any:
    """A matrix of floats. A Dask array of numbers stays one, if its shape is known."""
    lazy = is_dask_collection(X) and hasattr(X, "chunks") and X.dtype.kind in "biuf"
    values = X if lazy and np.isfinite(X.size) else np.asarray(X)
    if values.ndim != 2 or not values.size:
        raise InputError("X must be a table of samples by features")
    if values.dtype == object:  # as from pandas' nullable columns, whose NA is no float
        values = np.where(pd.isna(values), np.nan, values)
    try:
        return values if values.dtype == np.float32 else values.astype(float, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"X must hold numbers only, but for columns named in use: {error}"
        ) from None


def _dataset_using(X: Any, y: Any, tree_ids: Any, groups: Any, use: Sequence[str]) -> xr.Dataset:
    if isinstance(X, pd.DataFrame):
        numbers = [each.column for each in parse_uses(map(str, use)) if is_feature_already(X, each)]
        dataset = _as_dataset(use_columns(X, use, y, tree_ids), y, tree_ids, groups)
        return _without_identifiers(dataset, numbers)
    if use and not isinstance(X, xr.Dataset):
        raise InputError("use names columns of a DataFrame or a feature store, and X is neither")
    dataset = _as_dataset(X, y, tree_ids, groups)
    return use_columns(dataset, use) if use else dataset


def _as_dataset(X: Any, y: Any, tree_ids: Any, groups: Any) -> xr.Dataset:
    array = store_array(X)
    matrix = X if array is None else array
    values = _numbers(matrix.data if isinstance(matrix, xr.DataArray) else matrix)
    rows, width = values.shape
    names = getattr(X, "columns", [f"x{column}" for column in range(width)])
    arrays: dict[str, Any] = {
        "feature": list(map(str, names)),
        "family": [FIELD if field_feature(str(name)) else "column" for name in names],
        "tree_id": list(map(str, range(rows))),
        **{name: [""] * rows for name in ("species", "group", "source", "name_in_file", "format")},
        **{name: np.full(rows, np.nan) for name in ("resolution", "height", "x", "y")},
        "model": np.zeros(rows, int),
        **field_arrays({}, rows),
    }
    if array is not None:
        holder = X if isinstance(X, xr.Dataset) else array.coords
        arrays |= {name: holder[name].values for name in (*arrays, *OF_CLOUDS) if name in holder}
    for name, given in (("species", y), ("tree_id", tree_ids), ("group", groups)):
        if given is not None:
            arrays[name] = _texts(given, rows, name)
    arrays["tree_id"] = [tree or f"row {row}" for row, tree in enumerate(arrays["tree_id"])]
    origin = "cloud" if "point_spacing" in arrays else "qsm" if any(arrays["format"]) else "table"
    attrs = {"origin": origin, **(X.attrs if isinstance(X, xr.Dataset) else {})}
    dataset = FEATURE_STORE.build({"features": values, **arrays}, attrs)
    if not any(arrays["species"]):
        raise InputError("no sample has a label: give y")
    return dataset


def _without_identifiers(dataset: xr.Dataset, use: Sequence[str]) -> xr.Dataset:
    """They become field data, so that `position`, `by` and `exclude` can still name them."""
    names = dataset["feature"].values.tolist()
    wanted = {match_name(str(name), names, "use") for name in use}
    found = identifier_columns(names, dataset["features"].values)
    wanted |= set(np.flatnonzero(dataset["family"].values == FIELD))
    reasons = {names[column]: reason for column, reason in found.items() if column not in wanted}
    if not reasons:
        return dataset
    measures = [name not in reasons for name in names]
    if not any(measures):
        raise InputError(
            "X holds only row numbers, ids, plots or coordinates: name measures in use"
        )
    cells = {name: text_column(dataset, name, "X").tolist() for name in reasons}
    fields = FEATURE_STORE.build(field_arrays(cells, dataset.sizes["sample"]), {})
    dataset = dataset.isel(feature=measures).drop_vars(["fields", "field"])
    return dataset.assign(fields=fields["fields"]).assign_attrs(identifier_columns=reasons)


def _with_labels(cube: xr.Dataset, originals: dict[str, Any]) -> xr.Dataset:
    """Give numeric labels back as numbers."""
    for name in ("species", "predicted", "true_species", "prediction"):
        texts = cube[name].values
        numbers = np.array([originals.get(text, np.nan) for text in texts.flat]).reshape(
            texts.shape
        )
        cube = cube.assign({name: (cube[name].dims, numbers, cube[name].attrs)})
    return cube.set_coords("true_species")
