"""From `--method`, `--set` and `--favour` to checked methods."""

import tomllib
from contextlib import suppress
from difflib import get_close_matches
from typing import Any

from die1va_dask.errors import InputError
from die1va_dask.estimators.registry import make_method, parameter_names
from die1va_dask.study.study import MethodChoice

_WORDS = {"none": None, "true": True, "false": False}


def choose_methods(names: list[str], assignments: list[str], favour: str) -> list[MethodChoice]:
    """`NAME=VALUE` goes to every method that has it. `METHOD.NAME=VALUE` goes to one, and wins."""
    known = {name: parameter_names(name) for name in names}
    params: dict[str, dict[str, Any]] = {name: {} for name in known}
    values = _parse(assignments)
    for target in sorted(values, key=lambda target: "." in target):
        method, _, key = target.rpartition(".")
        for name in _takers(method, key, known):
            params[name][key] = values[target]
    for name, own in params.items():
        if favour == "balanced" and own.setdefault("class_weight", "balanced") != "balanced":
            raise InputError("--favour balanced and --set class_weight disagree: give one of them")
        try:
            make_method(name, **own)
        except InputError as error:
            raise InputError(f"--set, for {name}: {error}") from None
    return [MethodChoice(name, name, own) for name, own in params.items()]


def _parse(assignments: list[str]) -> dict[str, Any]:
    values = {}
    for assignment in assignments:
        target, _, text = map(str.strip, assignment.partition("="))
        if not target or not text:
            raise InputError(f"--set {assignment}: write NAME=VALUE, such as n_features=20")
        if target in values:
            raise InputError(f"--set gives {target} twice: to compare values, use a workflow")
        values[target] = _value(text)
    return values


def _value(text: str) -> Any:
    """A number, none, true or false; a list, table or quoted text as in TOML; or plain text."""
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    for number in (int, float):
        with suppress(ValueError):
            return number(text)
    if text[0] not in "[{\"'":
        return text
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        examples = """["a", "b"] and a table as {oak = 2, ash = 1}"""
        raise InputError(f"--set cannot read {text}: write a list as {examples}") from None


def _takers(method: str, key: str, known: dict[str, set[str]]) -> list[str]:
    """The methods that an assignment is for: the one that it names, or all with that parameter."""
    if method and method not in known:
        raise InputError(f"--set {method}.{key}: {method!r} is not among {', '.join(known)}")
    meant = [method] if method else list(known)
    if takers := [name for name in meant if key in known[name]]:
        return takers
    keys = sorted(set().union(*(known[name] for name in meant)))
    advice = ", ".join(get_close_matches(key, keys, 1, cutoff=0.8) or keys)
    raise InputError(f"--set: {key!r} is no parameter of {' or '.join(meant)}: try {advice}")
