"""Checking an estimator's parameters against the annotations of its `__init__`."""

import warnings
from copy import deepcopy
from functools import cache
from typing import Annotated, Any, Literal, get_type_hints

import numpy as np
from pydantic import ConfigDict, Field, TypeAdapter, ValidationError
from sklearn.utils import check_random_state

from die1va_dask.errors import InputError

Count = Annotated[int, Field(ge=1)]
Folds = Annotated[int, Field(ge=2)]
Positive = Annotated[float, Field(gt=0)]
Share = Annotated[float, Field(ge=0, le=1)]
ClassWeight = Literal["balanced"] | None
ClassWeights = ClassWeight | dict[Any, Positive]
"""A classifier also takes weights by class, which multiply its probabilities."""
Metric = Literal["euclidean", "manhattan"]
Seed = Annotated[int, Field(ge=0, lt=2**32)] | np.random.RandomState | None


@cache
def _adapters(kind: type) -> dict[str, TypeAdapter[Any]]:
    hints = get_type_hints(kind.__init__, include_extras=True)  # type: ignore[misc]
    config = ConfigDict(strict=True, arbitrary_types_allowed=True)
    return {name: TypeAdapter(hint, config=config) for name, hint in hints.items()}


def check_params(estimator: Any) -> None:
    adapters = _adapters(estimator.__class__)
    for name, value in estimator.get_params(deep=False).items():
        plain = value.item() if isinstance(value, np.generic) else value
        try:
            adapters[name].validate_python(plain)
        except ValidationError as error:
            raise InputError(f"{name} = {value!r}: {error.errors()[0]['msg']}") from None


def warn_of_nothing_to_balance(class_weight: ClassWeights) -> None:
    """For methods in which nothing but the nearest row decides."""
    if class_weight == "balanced":
        warnings.warn(
            "class_weight='balanced' has no effect where the one nearest tree decides: "
            "give weights by class, or choose another method",
            stacklevel=4,
        )


def draw_seed(random_state: Seed) -> int:
    """A `RandomState` is read and not advanced, so fits that share one do not affect each other."""
    if isinstance(random_state, int | np.integer):
        return int(random_state)
    return int(check_random_state(deepcopy(random_state)).randint(2**31))


def child_seed(*place: int) -> int:
    """A seed from a task's place in the work, never from the order of execution."""
    return int(np.random.SeedSequence([len(place), *place]).generate_state(1)[0] >> 1)
