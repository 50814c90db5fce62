"""The only types that a saved model may hold. Their names and fields are part of its format."""

import dataclasses
from importlib import import_module
from typing import Any

from die1va_dask.estimators.registry import METHODS, SELECTED, class_of, module_of

_SHARED_PARTS = {
    "Ensemble": "models.ensemble",
    "Majority": "models.ensemble",
    "Voter": "models.ensemble",
    "Committee": "models.committee",
    "Guarded": "models.committee",
    "Weighing": "models.committee",
    "Stack": "models.stack",
    "CompactRule": "models.compact",
    "ForestRule": "models.baseline_rules",
    "PairwiseRule": "models.baseline_rules",
    "ProjectedRule": "models.projections",
    "TreeRule": "models.projections",
    "Points": "models.reading.points",
    "Portrait": "models.reading.portrait",
    "Proportions": "models.trust.proportions",
    "Reference": "models.trust.reference",
    "Roster": "models.trust.roster",
    "Structure": "models.trust.structure",
    "Tail": "models.trust.tail",
    "Trust": "models.trust.judge",
    "Scaling": "preparation.scaling",
    "BumpRule": "scoring.bumps",
    "ForeignRule": "scoring.foreign",
    "LinearRule": "scoring.linear.algebra",
    "NeighbourRule": "scoring.neighbours.member",
    "SmoothRule": "scoring.smooth",
}


def saved_type(name: str) -> Any | None:
    """A shared part, a method's class, or a rule that a method's own module defines.

    It is imported on demand, so that predicting does not load the methods.
    """
    if name in _SHARED_PARTS:
        return getattr(import_module(f"die1va_dask.{_SHARED_PARTS[name]}"), name)
    entries = [*METHODS.values(), SELECTED]
    for entry in entries:
        if entry.kind == name:
            return class_of(entry)
    for module in map(module_of, entries):
        kind = getattr(module, name, None)
        is_rule = dataclasses.is_dataclass(kind) and hasattr(kind, "judge")
        if is_rule and kind.__module__ == module.__name__:
            return kind
    return None
