"""What a study can be told, the same on the command line, in workflow files and in Python."""

from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StrictInt, ValidationError

from die1va_dask.errors import InputError

Settings = TypeVar("Settings", bound=BaseModel)


def _at_commas(value: Any) -> Any:
    if isinstance(value, str):
        return [name.strip() for name in value.split(",") if name.strip()]
    return value


Names = Annotated[tuple[str, ...], BeforeValidator(_at_commas)]
Texts = Annotated[tuple[str, ...], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]
Whole = Annotated[StrictInt, BeforeValidator(lambda v: v.item() if hasattr(v, "item") else v)]


class CohortOptions(BaseModel):
    """Which trees and features take part, and which trees belong together."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    min_trees: Annotated[Whole, Field(ge=1)] = 5
    min_height: float | None = None
    min_branches: Whole | None = None
    exclude: Texts = ()
    exclude_features: Texts = ()
    group_pattern: str | None = None
    block: Annotated[float, Field(gt=0)] | None = None
    position: Names = ()
    size: Names = ()


class Design(BaseModel):
    """The outer cross-validation, and how its results are broken down."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    folds: Annotated[Whole, Field(ge=2)] = 5
    split: Literal["stratified", "group", "leave-one-group-out"] = "stratified"
    repeats: Annotated[Whole, Field(ge=1, le=100_000)] = 1
    seed: Annotated[Whole, Field(ge=0, lt=2**32)] = 0
    by: Texts = ()


def parse(kind: type[Settings], values: dict[str, Any]) -> Settings:
    """Settings from those of `values` that are its own. An error names the key."""
    own = {key: values[key] for key in kind.model_fields if values.get(key) is not None}
    try:
        return kind(**own)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        shown = key if first["type"] == "missing" else f"{key} = {first['input']!r}"
        raise InputError(f"{shown}: {first['msg'].removeprefix('Value error, ')}") from None
