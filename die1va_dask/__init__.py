"""Tree species from laser scans and cylinder models, with DIE1VA feature selection on Dask.

Names are imported on first use, so that the command starts at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from die1va_dask.analysis.traits import feature_sets as feature_sets
    from die1va_dask.clouds.reading import read_clouds as read_clouds
    from die1va_dask.clouds.reconstruction import reconstruct as reconstruct
    from die1va_dask.errors import InputError as InputError
    from die1va_dask.errors import StudyWarning as StudyWarning
    from die1va_dask.estimators.compact.classifier import CompactClassifier as CompactClassifier
    from die1va_dask.estimators.die1va import DIE1VAClassifier as DIE1VAClassifier
    from die1va_dask.estimators.discriminant_tree import (
        LinearDiscriminantTree as LinearDiscriminantTree,
    )
    from die1va_dask.estimators.forest_elimination import (
        ForestContributionSelector as ForestContributionSelector,
    )
    from die1va_dask.estimators.registry import make_method as make_method
    from die1va_dask.estimators.selectors import FilterSelector as FilterSelector
    from die1va_dask.estimators.sequential import SequentialSelector as SequentialSelector
    from die1va_dask.estimators.stepwise import (
        StepwiseDiscriminantSelector as StepwiseDiscriminantSelector,
    )
    from die1va_dask.features.catalogue import compute_shape_features as compute_shape_features
    from die1va_dask.inputs.extraction import extract_features as extract_features
    from die1va_dask.inputs.fields.python_data import columns_for as columns_for
    from die1va_dask.inputs.fields.python_data import use_columns as use_columns
    from die1va_dask.inventory.export.files import export_features as export_features
    from die1va_dask.inventory.why import why as why
    from die1va_dask.qsm.model import QSM as QSM
    from die1va_dask.qsm.reading import read_qsms as read_qsms
    from die1va_dask.store.features import open_features as open_features
    from die1va_dask.store.features import save_features as save_features
    from die1va_dask.store.model import load_model as load_model
    from die1va_dask.store.model import save_model as save_model
    from die1va_dask.store.results import open_results as open_results
    from die1va_dask.study.evaluate import evaluate as evaluate

_HOMES = {
    "CompactClassifier": "estimators.compact.classifier",
    "DIE1VAClassifier": "estimators.die1va",
    "FilterSelector": "estimators.selectors",
    "ForestContributionSelector": "estimators.forest_elimination",
    "InputError": "errors",
    "LinearDiscriminantTree": "estimators.discriminant_tree",
    "QSM": "qsm.model",
    "SequentialSelector": "estimators.sequential",
    "StepwiseDiscriminantSelector": "estimators.stepwise",
    "StudyWarning": "errors",
    "columns_for": "inputs.fields.python_data",
    "compute_shape_features": "features.catalogue",
    "evaluate": "study.evaluate",
    "export_features": "inventory.export.files",
    "extract_features": "inputs.extraction",
    "feature_sets": "analysis.traits",
    "load_model": "store.model",
    "make_method": "estimators.registry",
    "open_features": "store.features",
    "open_results": "store.results",
    "read_clouds": "clouds.reading",
    "read_qsms": "qsm.reading",
    "reconstruct": "clouds.reconstruction",
    "save_features": "store.features",
    "save_model": "store.model",
    "use_columns": "inputs.fields.python_data",
    "why": "inventory.why",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("die1va-dask")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
