"""The one table of methods. It imports none of them, so that the command's help is quick."""

from difflib import get_close_matches
from importlib import import_module
from typing import Any, NamedTuple

from die1va_dask.errors import InputError


class Entry(NamedTuple):
    module: str
    """Within `estimators`."""
    kind: str
    """The classifier or selector. Its name and parameters are part of the model format."""
    published: bool = False
    """Whether the method is that class's `published()`, and not its defaults."""


METHODS = {
    "die1va": Entry("die1va", "DIE1VAClassifier"),
    "compact": Entry("compact.classifier", "CompactClassifier"),
    "die1va-published": Entry("die1va", "DIE1VAClassifier", published=True),
    "single-set": Entry("die1va", "SingleSetClassifier", published=True),
    "hfs": Entry("die1va", "HFSClassifier", published=True),
    "pca": Entry("pca", "PCAClassifier"),
    "discriminant-tree": Entry("discriminant_tree", "LinearDiscriminantTree"),
    "filter": Entry("selectors", "FilterSelector"),
    "sequential": Entry("sequential", "SequentialSelector"),
    "stepwise": Entry("stepwise", "StepwiseDiscriminantSelector"),
    "forest-elimination": Entry("forest_elimination", "ForestContributionSelector"),
    "random-forest": Entry("baselines", "ForestBaseline"),
    "logistic": Entry("baselines", "LogisticBaseline"),
    "svm": Entry("baselines", "SVMBaseline"),
    "size-only": Entry("baselines", "SVMBaseline"),
}
SELECTED = Entry("selected", "SelectedClassifier")
"""What makes a method of a selector."""


def module_of(entry: Entry) -> Any:
    return import_module(f"{__package__}.{entry.module}")


def class_of(entry: Entry) -> Any:
    return getattr(module_of(entry), entry.kind)


def _defaults(name: str) -> tuple[Any, Any]:
    """The method's own estimator, and the classifier that is it or holds it."""
    if name not in METHODS:
        raise InputError(f"unknown method {name!r}: choose from {', '.join(METHODS)}")
    kind = class_of(METHODS[name])
    estimator = kind.published() if METHODS[name].published else kind()
    return estimator, estimator if hasattr(kind, "predict") else class_of(SELECTED)(estimator)


def parameter_names(name: str) -> set[str]:
    """Those that `make_method` takes for this method."""
    return {key for part in _defaults(name) for key in part.get_params(deep=False)} - {"selector"}


def make_method(name: str, /, **params: Any) -> Any:
    """Make the classifier behind a method's name, and check its parameters.

    Parameters
    ----------
    name : str
        As ``--method`` takes it:

        - "die1va", "compact": `DIE1VAClassifier` and `CompactClassifier`.
        - "die1va-published", "single-set", "hfs": the thesis's method, the same with one set for
          all species, and its first search alone.
        - "filter", "sequential", "stepwise", "forest-elimination": a selector and then a
          classifier, on prepared features.
        - "pca", "discriminant-tree": nearest neighbours on principal components, and
          `LinearDiscriminantTree`.
        - "random-forest", "logistic", "svm": the usual classifiers, as baselines.
        - "size-only": that SVM on the catalogue's height, DBH, volume and crown area. For a table,
          name its size measures in ``columns``.
    **params
        Parameters of the method. A selector's parameters go to the selector.

    Returns
    -------
    classifier
        Not yet fitted. It takes raw features, gaps included, as `DIE1VAClassifier` does.

    Raises
    ------
    InputError
        If there is no such method or parameter, or a value is invalid.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from die1va_dask import make_method
    >>> make_method("compact", n_features=5)
    CompactClassifier(n_features=5)
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> make_method("filter", n_features=2).fit(X, y).used_features_
    ['petal length (cm)', 'petal width (cm)']
    """
    estimator, method = _defaults(name)
    if name == "size-only":
        from die1va_dask.features.catalogue import SIZE_FEATURES  # The command's help loads this.

        params.setdefault("columns", list(SIZE_FEATURES))
    own, outer = estimator.get_params(deep=False), method.get_params(deep=False)
    known = parameter_names(name)
    for key, value in params.items():
        if key not in known:
            near = get_close_matches(key, known, 1) or sorted(known)
            raise InputError(f"{name} has no parameter {key!r}: try {', '.join(near)}")
        for holder, names in ((estimator, own), (method, outer)):
            if key in names:
                holder.set_params(**{key: value})
    method.check()
    return method
