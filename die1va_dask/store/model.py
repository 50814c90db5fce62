"""Saved models: a JSON tree of known types, and their arrays. Loading runs no code from them."""

import json
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from die1va_dask.errors import InputError
from die1va_dask.features.catalogue import version_needed
from die1va_dask.models.ensemble import Ensemble
from die1va_dask.models.reading.portrait import Portrait
from die1va_dask.models.trust.judge import Trust
from die1va_dask.models.trust.roster import Roster
from die1va_dask.paths import user_path
from die1va_dask.store.encoding import Encoder, decode
from die1va_dask.store.features import refuse_newer_catalogue
from die1va_dask.store.integrity import Damaged
from die1va_dask.store.outputs import claim_store, replacing
from die1va_dask.store.schema import Schema, Variable

if TYPE_CHECKING:
    from die1va_dask.estimators.base import StagedClassifier

MODEL = Schema(
    "model",
    1,
    (
        Variable("structure", ("one",), "text", "the estimator and its fitted state, as JSON"),
        Variable("floats", ("float",), "float", "every array of floats, end to end"),
        Variable("integers", ("integer",), "int", "every array of integers, end to end"),
    ),
    lambda attrs: ["structure"],
)

_FITTED = (
    "classes_",
    "n_features_in_",
    "feature_names_in_",
    "ensemble_",
    "n_candidates_",
    "provenance_",
    "dropped_features_",
    "portrait_",
    "points_",
    "trust_",
    "roster_",
)


class Fitted(NamedTuple):
    classes: np.ndarray
    features: list[str]
    ensemble: Ensemble
    provenance: dict[str, Any]
    offered: Sequence[str] = ()
    """All the features that it chose from."""
    portrait: Portrait | None = None
    trust: Trust | None = None
    roster: Roster | None = None
    """Models of earlier releases lack some or all of these three."""


def save_model(model: "StagedClassifier", path: Path | str, *, overwrite: bool = False) -> None:
    """Save one of this package's fitted classifiers as a zarr store.

    The store holds no pickle, and later releases open it. It may hold training trees' values of
    the features that the model reads. ``die1va predict`` can use it if the columns had names.

    Parameters
    ----------
    model : classifier
        A fitted `DIE1VAClassifier`, `CompactClassifier` or `LinearDiscriminantTree`, or a fitted
        classifier from `make_method`.
    path : str or Path
        The folder to write.
    overwrite : bool, default=False
        Whether to replace a model that is there already. Nothing else is ever replaced.

    Raises
    ------
    InputError
        If the model is not fitted, is or holds a classifier of your own, or `path` is taken.

    See Also
    --------
    load_model : Reads it back.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from die1va_dask import CompactClassifier, load_model, save_model
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> model = CompactClassifier(n_features=2).fit(X, y)
    >>> save_model(model, "model")
    >>> load_model("model").used_features_ == model.used_features_
    True
    """
    if not hasattr(model, "ensemble_"):
        raise InputError(f"only die1va's own fitted classifiers can be saved, not {model!r:.60}")
    claim_store(path := user_path(path), MODEL, overwrite)
    writer = Encoder()
    fitted = {name: writer.encode(getattr(model, name)) for name in _FITTED if hasattr(model, name)}
    estimator = writer.encode(model)
    arrays = {name: np.concatenate(parts) for name, parts in writer.pools.items()}
    structure = json.dumps({"estimator": estimator, "fitted": fitted, "digest": _digest(arrays)})
    version = version_needed(getattr(model, "feature_names_in_", ()))
    attrs = {"catalogue_version": version, "species": list(map(str, model.classes_))}
    with replacing(path, MODEL) as draft:
        MODEL.save(MODEL.build({"structure": [structure], **arrays}, attrs), draft)


def load_model(path: Path | str) -> "StagedClassifier":
    """Load a classifier as it was saved, ready to predict.

    Loading runs no code from the file.

    Parameters
    ----------
    path : str or Path
        A folder that `save_model` or ``die1va fit`` wrote.

    Returns
    -------
    classifier
        Fitted, and of the class that was saved.

    Raises
    ------
    InputError
        If `path` holds no model, a damaged one, or one from a later release.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from die1va_dask import CompactClassifier, load_model, save_model
    >>> iris = load_iris(as_frame=True)
    >>> species = iris.target_names[iris.target]
    >>> save_model(CompactClassifier(n_features=2).fit(iris.data, species), "model")
    >>> model = load_model("model")
    >>> model.predict(iris.data.iloc[[0, 99, 120]]).tolist()
    ['setosa', 'versicolor', 'virginica']
    """
    saved = _read(user_path(path), ("estimator", *_FITTED))
    model = saved.pop("estimator")
    vars(model).update(saved)
    return model


def load_fitted(path: Path | str) -> Fitted:
    """What naming trees needs. It spares the second that importing scikit-learn takes."""
    saved = _read(path, _FITTED)
    if "feature_names_in_" not in saved:
        raise InputError(f"{path} was fitted on unnamed columns, so only Python can use it")
    ensemble = saved["ensemble_"]
    features = saved["feature_names_in_"][ensemble.scaling.columns].tolist()
    return Fitted(
        saved["classes_"],
        features,
        ensemble,
        saved["provenance_"],
        saved["feature_names_in_"],
        saved.get("portrait_"),
        saved.get("trust_"),
        saved.get("roster_"),
    )


def _read(path: Path | str, parts: tuple[str, ...]) -> dict[str, Any]:
    store = MODEL.open(path)
    refuse_newer_catalogue(store, path)
    try:
        pools = {name: store[name].values for name in ("floats", "integers")}
        saved = json.loads(store["structure"].item())
        if saved["digest"] != _digest(pools):
            raise ValueError("its arrays are not those that were saved")
        nodes = {"estimator": saved["estimator"], **saved["fitted"]}
        decoded = {name: decode(nodes[name], pools) for name in parts if name in nodes}
        ensemble = decoded["ensemble_"]
    except (LookupError, TypeError, ValueError, AttributeError, RuntimeError) as error:
        raise Damaged.at(path, error) from error
    # A scikit-learn member refits here, and says so if it no longer fits as it did.
    ensemble.judge(np.zeros((1, len(ensemble.scaling.columns))))
    return decoded


def _digest(pools: dict[str, np.ndarray]) -> int:
    """All that guards the arrays of a model from version 0.1.0, which has no checksums."""
    return zlib.crc32(b"".join(pools[name].tobytes() for name in sorted(pools)))
