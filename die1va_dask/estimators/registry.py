"""The methods by name, and the only types that a saved model may hold."""

from difflib import get_close_matches
from importlib import import_module
from typing import Any

from die1va_dask.errors import InputError

MODEL_PARTS = {
    name: f"die1va_dask.{module}"
    for module, names in {
        "estimators.baselines": "ForestBaseline LogisticBaseline SVMBaseline",
        "estimators.die1va": "DIE1VAClassifier SingleSetClassifier HFSClassifier",
        "estimators.discriminant_tree": "LinearDiscriminantTree TreeRule",
        "models.ensemble": "Ensemble Majority Voter",
        "estimators.forest_elimination": "ForestContributionSelector",
        "estimators.pca": "PCAClassifier ProjectedRule",
        "estimators.selected": "SelectedClassifier",
        "estimators.selectors": "FilterSelector",
        "estimators.sequential": "SequentialSelector",
        "models.stacking": "Stack",
        "estimators.stepwise": "StepwiseDiscriminantSelector",
        "preparation.scaling": "Scaling",
        "models.baseline_rules": "ForestRule PairwiseRule",
        "scoring.foreign": "ForeignRule",
        "scoring.linear.algebra": "LinearRule",
        "scoring.neighbours.member": "NeighbourRule",
        "scoring.smooth": "SmoothRule",
    }.items()
    for name in names.split()
}
"""These names and their fields are part of the model format."""

METHODS = {
    "die1va": "DIE1VAClassifier",
    "die1va-published": "DIE1VAClassifier",
    "single-set": "SingleSetClassifier",
    "hfs": "HFSClassifier",
    "pca": "PCAClassifier",
    "discriminant-tree": "LinearDiscriminantTree",
    "filter": "FilterSelector",
    "sequential": "SequentialSelector",
    "stepwise": "StepwiseDiscriminantSelector",
    "forest-elimination": "ForestContributionSelector",
    "random-forest": "ForestBaseline",
    "logistic": "LogisticBaseline",
    "svm": "SVMBaseline",
    "size-only": "SVMBaseline",
}


def saved_type(name: str) -> Any:
    """Imported on demand, so that loading one model does not load every method."""
    return getattr(import_module(MODEL_PARTS[name]), name)


def make_method(name: str, /, **params: Any) -> Any:
    """A checked classifier. A selector's parameters go to the selector."""
    if name not in METHODS:
        raise InputError(f"unknown method {name!r}: choose from {', '.join(METHODS)}")
    kind = saved_type(METHODS[name])
    estimator = kind.published() if name != "die1va" and hasattr(kind, "published") else kind()
    method = estimator if hasattr(kind, "predict") else saved_type("SelectedClassifier")(estimator)
    own, outer = estimator.get_params(deep=False), method.get_params(deep=False)
    known = (own.keys() | outer.keys()) - {"selector"}
    for key, value in params.items():
        if key not in known:
            near = get_close_matches(key, known, 1) or sorted(known)
            raise InputError(f"{name} has no parameter {key!r}: try {', '.join(near)}")
        for holder, names in ((estimator, own), (method, outer)):
            if key in names:
                holder.set_params(**{key: value})
    method.check()
    return method
