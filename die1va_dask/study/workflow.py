"""Workflow files: a whole study as TOML, checked before any work. They can name no code."""

import re
import tomllib
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from die1va_dask.errors import InputError
from die1va_dask.inputs.generated import Generated
from die1va_dask.inputs.options import InputOptions
from die1va_dask.paths import user_path
from die1va_dask.study.cohort import Cohort
from die1va_dask.study.names import SIZE_ONLY, shown
from die1va_dask.study.settings import CohortOptions, Design, parse
from die1va_dask.study.study import MethodChoice

MOST_METHODS = 2000

_SETTINGS = (InputOptions, CohortOptions, Design)
# In double quotes, TOML refuses the backslashes of a Windows path, or takes \t for a tab.
_BAD_ESCAPE = re.compile(r"Unescaped '\\'|Invalid hex value")
_ESCAPED = re.compile(r"[\b\t\n\f\r]")
_BACKSLASHES = "put text with backslashes in single quotes, as in 'C:\\scans'"


@dataclass(frozen=True)
class Workflow:
    data: list[Path] | Generated
    inputs: InputOptions
    cohort: CohortOptions
    design: Design
    methods: list[MethodChoice]

    @classmethod
    def of(cls, data: Any, settings: dict[str, Any], methods: list[MethodChoice]) -> "Workflow":
        for method in methods:
            method.make()
        inputs, cohort = parse(InputOptions, settings), parse(CohortOptions, settings)
        return cls(data, inputs, cohort, parse(Design, settings), methods)


def with_size_baseline(choices: list[MethodChoice], cohort: Cohort) -> list[MethodChoice]:
    """Wherever size is known, every study also asks what size alone can do."""
    if cohort.sizes.columns.empty or any(SIZE_ONLY in (c.name, c.label) for c in choices):
        return choices
    weights = {key: value for key, value in choices[0].params.items() if key == "class_weight"}
    return [*choices, MethodChoice(SIZE_ONLY, SIZE_ONLY, weights)]


def read_workflow(path: Path, overrides: dict[str, Any] | None = None) -> Workflow:
    """Paths in the file are relative to its folder. `overrides` replace its top-level keys."""
    try:
        settings = _parsed(path.read_text(encoding="utf-8-sig"))
        known = {"data", "method", *(key for kind in _SETTINGS for key in kind.model_fields)}
        for key in settings.keys() - known:
            near = "".join(f": did you mean {k!r}?" for k in get_close_matches(key, known, 1))
            raise InputError(f"unknown key {key!r}{near}")
        if isinstance(settings.get("labels"), str):
            settings["labels"] = _path(settings["labels"], path.parent)
        overrides = {key: value for key, value in (overrides or {}).items() if value}
        data = overrides.get("data") or _data(settings.get("data"), path.parent)
        return Workflow.of(data, settings | overrides, _methods(settings.get("method")))
    except (InputError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: {error}") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def _parsed(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        hint = f": {_BACKSLASHES}" if _BAD_ESCAPE.match(str(error)) else ""
        raise InputError(f"{error}{hint}") from None


def _data(value: Any, folder: Path) -> list[Path] | Generated:
    if isinstance(value, dict):
        for key in value.keys() - Generated.model_fields.keys():
            raise InputError(f"data: unknown key {key!r}")
        return parse(Generated, value)
    paths = value if isinstance(value, list) else [value]
    if not paths or not all(isinstance(path, str) for path in paths):
        raise InputError("data must name a store, a table, scans or QSMs, as a path or a list")
    return [_path(path, folder) for path in paths]


def _path(text: str, folder: Path) -> Path:
    if _ESCAPED.search(text):
        raise InputError(f"{text!r} is no path: {_BACKSLASHES}")
    return folder / user_path(text)


def _methods(tables: Any) -> list[MethodChoice]:
    if not isinstance(tables, list) or not tables or not all(isinstance(t, dict) for t in tables):
        raise InputError("method: add at least one [[method]] table, with a name")
    choices: dict[str, MethodChoice] = {}
    for number, table in enumerate(tables, 1):
        try:
            for choice in _expand(dict(table)):
                choice.make()
                if choices.setdefault(choice.label, choice) is not choice:
                    raise InputError(f"{choice.label} comes twice: give one of them a label")
        except InputError as error:
            raise InputError(f"method {number}: {error}") from None
    return list(choices.values())


def _expand(table: dict[str, Any]) -> list[MethodChoice]:
    """One method for each point of its grid. TOML has no null, so "none" stands for it."""
    name, grid = table.pop("name", None), table.pop("grid", {})
    label = table.pop("label", name)
    if not isinstance(name, str) or not isinstance(label, str):
        raise InputError("name (and label, if given) must be text")
    if not isinstance(grid, dict):
        raise InputError("grid must be a table, such as { n_sets = [1, 3] }")
    for key, values in grid.items():
        if not isinstance(values, list) or not values:
            raise InputError(f"grid.{key} must be a list of values")
        if key in table:
            raise InputError(f"{key} is both set and in the grid")
    if (size := prod(map(len, grid.values()))) > MOST_METHODS:
        raise InputError(f"grid has {size:,} points, and the limit is {MOST_METHODS:,}")
    choices = []
    for values in product(*grid.values()):
        swept = dict(zip(grid, values, strict=True))
        point = ", ".join(f"{key}={shown(value)}" for key, value in swept.items())
        title = f"{label} ({point})" if swept else label
        choices.append(MethodChoice(name, title, _with_none(table), _with_none(swept)))
    return choices


def _with_none(params: dict[str, Any]) -> dict[str, Any]:
    return {key: None if value == "none" else value for key, value in params.items()}
