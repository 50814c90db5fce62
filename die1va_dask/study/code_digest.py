"""A digest of the code behind an estimator, so that no result outlives a change to it."""

import dis
import hashlib
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, partial
from importlib.machinery import PathFinder
from pathlib import Path
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
from dask.base import tokenize

_PACKAGE_FOLDERS = {"site-packages", "dist-packages"}
_OURS = __name__.partition(".")[0]
# Python and scikit-learn keep these on a class. They are no part of what it does.
_BOOKKEEPING = {"__dict__", "__weakref__", "__doc__", "__firstlineno__", "__slotnames__"}
_BOOKKEEPING |= {"__dataclass_fields__", "__annotations__"}


def code_digest(estimator: Any) -> str:
    """Covers the user's own code that the estimator reaches, and the versions of libraries."""
    parts = _Walk().parts(estimator)
    return hashlib.sha256("\n".join(parts).encode(errors="replace")).hexdigest()


def _is_installed(module_name: str | None) -> bool:
    package = (module_name or "builtins").partition(".")[0]
    if package == _OURS or package in sys.stdlib_module_names:
        return True
    file = getattr(sys.modules.get(package), "__file__", None)
    return bool(file) and _in_library(Path(file or ""))


def _in_library(file: Path) -> bool:
    in_python = file.is_relative_to(sysconfig.get_path("stdlib"))
    return in_python or bool(_PACKAGE_FOLDERS.intersection(file.parts))


class _Walk:
    """Follows objects, classes and functions to all that they refer to, each once."""

    def __init__(self) -> None:
        self._seen: dict[int, Any] = {}

    def parts(self, value: Any) -> Iterator[str]:
        if value is None or isinstance(value, str | bytes | int | float | np.generic):
            yield repr(value)
        elif id(value) not in self._seen:
            self._seen[id(value)] = value  # held, so that no later object gets its id
            for part in self._contents(value):
                yield from self.parts(part)

    def _contents(self, value: Any) -> Iterator[Any]:
        if isinstance(value, type | FunctionType | ModuleType):
            yield from _definition(value)
        elif isinstance(value, CodeType):
            yield from (value.co_code, *value.co_names, *value.co_consts)
        elif isinstance(value, dict):
            yield from (each for pair in list(value.items()) for each in pair)
        elif isinstance(value, list | tuple):
            yield from value
        elif isinstance(value, set | frozenset):
            yield from sorted(map(repr, value))
        elif isinstance(value, partial):
            yield from (value.func, value.args, value.keywords)
        elif isinstance(value, property):
            yield value.fget
        elif isinstance(value, cached_property):
            yield value.func
        elif isinstance(value, MethodType):
            yield from (value.__func__, value.__self__)
        elif hasattr(value, "get_params"):
            yield from (type(value), value.get_params(deep=False))
        elif hasattr(value, "__array__"):
            yield tokenize(value)
        elif hasattr(value, "__wrapped__"):  # a static method, a cached or a compiled function
            yield value.__wrapped__
        else:
            yield type(value)
            with suppress(Exception):  # such as a lock or an open file, which holds no settings
                recipe = value.__reduce_ex__(2)  # the state that pickle would save
                yield [list(part) if isinstance(part, Iterator) else part for part in recipe]


def _definition(thing: Any) -> Iterator[Any]:
    module = thing.__name__ if isinstance(thing, ModuleType) else thing.__module__
    yield thing.__name__
    if isinstance(thing, FunctionType):
        yield getattr(thing, "__wrapped__", None)
    if _is_installed(module):
        package = sys.modules.get((module or "builtins").partition(".")[0])
        yield str(getattr(package, "__dict__", {}).get("__version__"))
    elif isinstance(thing, type):
        yield from thing.__bases__
        yield {name: each for name, each in vars(thing).items() if name not in _BOOKKEEPING}
    elif isinstance(thing, FunctionType):
        yield from _function(thing)


def _function(function: FunctionType) -> Iterator[Any]:
    """Its code and defaults, and the variables and modules that it reads."""
    codes = list(_codes_within(function.__code__))
    names = dict.fromkeys(name for code in codes for name in code.co_names)
    yield from (function.__code__, function.__defaults__, function.__kwdefaults__)
    for cell in function.__closure__ or ():
        yield cell.cell_contents if cell != CellType() else None
    spaces, visited = [function.__globals__], set()
    for space in spaces:
        for value in (space[name] for name in names if name in space):
            yield value
            own_module = isinstance(value, ModuleType) and not _is_installed(value.__name__)
            if own_module and value not in visited:
                visited.add(value)
                spaces.append(vars(value))
    for step in (step for code in codes for step in dis.get_instructions(code)):
        if step.opname == "IMPORT_NAME":  # it may not have been imported yet
            yield from _own_sources(step.argval or function.__module__)


def _codes_within(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes_within(constant)


def _own_sources(module: str) -> Iterator[bytes]:
    spec = PathFinder.find_spec(package := module.partition(".")[0])
    if package != _OURS and spec and spec.origin and not _in_library(file := Path(spec.origin)):
        files = sorted(file.parent.rglob("*.py")) if spec.submodule_search_locations else [file]
        yield from (each.read_bytes() for each in files)
