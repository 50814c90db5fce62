"""Members by name."""

from typing import Any

from sklearn.base import is_classifier

from die1va_dask.errors import InputError
from die1va_dask.scoring.foreign import Foreign, named_classifier, seeded
from die1va_dask.scoring.linear.discriminant import Discriminant
from die1va_dask.scoring.linear.svm import SupportVectors
from die1va_dask.scoring.neighbours.member import Neighbours
from die1va_dask.scoring.scorer import Member


def members_of(estimator: Any, seed: int = 0) -> list[Member]:
    """From the parameters `classifier`, `classifier_params`, `n_neighbors`, `metric` and `C`.

    Names joined by `+` give several members, which voters take in turn.
    """
    classifier = estimator.classifier
    if not isinstance(classifier, str):
        if not hasattr(classifier, "get_params") or not is_classifier(classifier):
            raise InputError(f"classifier = {classifier!r}: not a name or a classifier")
        if estimator.classifier_params:
            raise InputError("classifier_params is for a classifier that is given by name")
        return [Foreign(seeded(classifier, seed))]
    tuned: dict[str, Member] = {
        "knn": Neighbours(estimator.n_neighbors, estimator.metric == "manhattan"),
        "svm": SupportVectors(float(estimator.C)),
        "lda": Discriminant(),
    }
    names = classifier.split("+")
    if estimator.classifier_params and set(names) <= set(tuned):
        raise InputError(f"classifier_params is not for {classifier}: use n_neighbors, metric or C")
    return [
        tuned.get(name)
        or Foreign(seeded(named_classifier(name, estimator.classifier_params or {}), seed))
        for name in names
    ]


def single_member(estimator: Any, seed: int = 0) -> Member:
    members = members_of(estimator, seed)
    if len(members) > 1:
        raise InputError(f"classifier = {estimator.classifier!r}: one feature set takes one member")
    return members[0]
