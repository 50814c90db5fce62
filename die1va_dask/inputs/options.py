"""How to read the data: the same options on the command line and in workflow files."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from pydantic import BaseModel, ConfigDict, field_validator

from die1va_dask.errors import InputError
from die1va_dask.inputs.fields.naming import Use, parse_uses
from die1va_dask.inputs.labels.reading import Labels, Roles, read_labels
from die1va_dask.paths import user_path
from die1va_dask.tables.text import option

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
_NOT_IN_PYTHON = ("ignore", "ratios")  # `extract_features` reads no table of features.


class InputOptions(BaseModel):
    """`label`, `id` and `group` name columns of the labels table or, without one, of the data."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    labels: Path | None = None
    label: str | None = None
    id: str | None = None
    group: str | None = None
    id_pattern: str | None = None
    tree_field: str | None = None
    families: tuple[str, ...] = ()
    exclude_features: tuple[str, ...] = ()
    """The study leaves these out. Here they only spare the work on shape families."""
    ignore: tuple[str, ...] = ()
    use: tuple[str, ...] = ()
    ratios: bool = False
    sheet: str | None = None
    encoding: str | None = None

    @field_validator("ignore", "use", "families", mode="before")
    @classmethod
    def _split_at_commas(cls, value: object) -> object:
        if isinstance(value, str):
            return [name.strip() for name in value.split(",") if name.strip()]
        return value

    @field_validator("exclude_features", mode="before")
    @classmethod
    def _one_pattern_as_list(cls, value: object) -> object:
        return [value] if isinstance(value, str) else value

    @field_validator("tree_field", mode="before")
    @classmethod
    def _column_number_as_text(cls, value: object) -> object:
        return str(value) if type(value) is int else value

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            "".encode(name or "utf-8")
        except LookupError:
            raise ValueError(f"{name!r} is not an encoding such as cp1250 or shift_jis") from None
        return name

    def input_paths(self, data: Iterable[Path]) -> list[Path]:
        """All that is read for `data`, which no output may replace."""
        return [*data] if self.labels is None else [*data, self.labels]

    def roles(self) -> Roles:
        return Roles(self.id, self.label, self.group)

    def uses(self) -> list[Use]:
        return parse_uses(self.use)

    def read_labels(self, uses: Sequence[Use] = (), need_species: bool = True) -> Labels | None:
        """A table that is given for the columns in `uses` has species only if they are needed."""
        if self.labels is None:
            return None
        path, columns = user_path(self.labels), [use.column for use in uses]
        need_species = need_species or not uses
        return read_labels(path, self.roles(), self.sheet, self.encoding, columns, need_species)

    def refuse(self, names: Iterable[str], reason: str) -> None:
        """An option that could have no effect is a mistake, and must not pass in silence."""
        for name in names:
            if getattr(self, name):
                spelt = f"--{name}" if name in _NOT_IN_PYTHON else option(name)
                raise InputError(f"{spelt} {reason}")

    def refuse_file_options(self) -> None:
        self.refuse(["id_pattern"], "applies to the names of files, not to a table")

    def refuse_cloud_options(self) -> None:
        self.refuse(["tree_field"], "applies to point cloud files, and these data are none")

    def refuse_table_options(self) -> None:
        self.refuse(
            ("ignore", "ratios"), "applies to tables, not to scans, QSMs or a feature store"
        )
        if self.labels is None:
            self.refuse(
                ("label", "id", "group", "sheet", "encoding"),
                f"needs a table: add {option('labels')}",
            )


def as_paths(paths: Paths) -> list[Path]:
    given = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if not given:
        raise InputError("no data was given")
    return [user_path(path) for path in given]
