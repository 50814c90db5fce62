"""How to read the data: the same options on the command line and in workflow files."""

import re
from pathlib import Path

from pydantic import BaseModel, ConfigDict, field_validator


class InputOptions(BaseModel):
    """`label`, `id` and `group` name columns of the labels table or, without one, of the data."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    labels: Path | None = None
    label: str | None = None
    id: str | None = None
    group: str | None = None
    id_pattern: str | None = None
    ignore: tuple[str, ...] = ()
    ratios: bool = False
    sheet: str | None = None

    @field_validator("ignore", mode="before")
    @classmethod
    def _split_at_commas(cls, value: object) -> object:
        return re.findall(r"[^,\s](?:[^,]*[^,\s])?", value) if isinstance(value, str) else value
