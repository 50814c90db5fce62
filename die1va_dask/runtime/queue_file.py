"""Cluster files: what to ask of a batch queue, checked and turned into dask-jobqueue's options."""

import inspect
import re
import shlex
import sys
import tomllib
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import psutil
from dask.utils import parse_bytes
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from die1va_dask.errors import InputError
from die1va_dask.paths import user_path
from die1va_dask.runtime import nanny, worker
from die1va_dask.runtime.queue_requests import with_every_request
from die1va_dask.runtime.schedulers import LOOPBACK

_Count = Annotated[int, Field(ge=1)]

_WALLTIME = re.compile(r"(?:(\d+)-)?(\d+):([0-5]\d):([0-5]\d)")

_RESERVED = {
    *("self", "scheduler", "name", "config_name", "protocol", "security", "nanny", "processes"),
    *("worker_command", "worker_extra_args", "extra", "job_extra", "env_extra", "header_skip"),
}
"""Options of dask-jobqueue that are deprecated, or on which safety and resubmission rest."""

_ALLOWED_DEATHS = 20
"""Dask fails a task that was on this many dying workers. Queues kill the innocent too."""


class QueueFile(BaseModel):
    """Other keys go to dask-jobqueue's job class as they are."""

    model_config = ConfigDict(frozen=True, strict=True, extra="allow", validate_default=True)

    system: Literal["slurm", "pbs", "sge", "lsf", "oar", "moab", "htcondor"]
    memory: str
    walltime: str = "01:00:00"
    cores: _Count = 1
    minimum_jobs: _Count = 1
    maximum_jobs: _Count = 8
    interface: str | None = None
    scheduler_interface: str | None = None
    credentials_directory: str = "~"
    log_directory: str = "die1va-logs"
    python: str = sys.executable
    job_script_prologue: list[str] | None = None
    job_extra_directives: list[str] | dict[str, str] | None = None
    job_directives_skip: list[str] | None = None

    @field_validator("memory")
    @classmethod
    def _is_memory(cls, memory: str) -> str:
        if parse_bytes(memory) < 10**8:
            raise ValueError('write the memory of one job with its unit, such as "4GB"')
        return memory

    @field_validator("walltime")
    @classmethod
    def _is_walltime(cls, walltime: str) -> str:
        if not _WALLTIME.fullmatch(walltime) or _seconds(walltime) < 60:
            raise ValueError("write a minute or more, as HH:MM:SS or D-HH:MM:SS")
        return walltime

    @field_validator("credentials_directory", "log_directory")
    @classmethod
    def _fits_a_job_script(cls, directory: str) -> str:
        path = str(user_path(directory).absolute())
        if re.search(r"""[\s'"`$&;|<>()]""", path):
            raise ValueError(f"a job script cannot hold the spaces or signs in {path}")
        return path

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.minimum_jobs > self.maximum_jobs:
            raise ValueError(f"minimum_jobs is above maximum_jobs, which is {self.maximum_jobs}")
        if not Path(self.credentials_directory).is_dir():
            raise ValueError(f"credentials_directory: {self.credentials_directory} is no folder")
        directives = self.job_extra_directives
        if directives and isinstance(directives, dict) != (self.system == "htcondor"):
            raise ValueError("job_extra_directives: write a table for htcondor, else a list")
        key = "scheduler_interface" if self.scheduler_interface else "interface"
        if (name := getattr(self, key)) and name not in (known := psutil.net_if_addrs()):
            raise ValueError(f"{key} = {name!r}: this machine has {', '.join(known)}")
        return self

    def job_range(self, workers: int | None) -> tuple[int, int]:
        """The least and most jobs. `workers` counts threads, and replaces `maximum_jobs`."""
        most = -(-workers // self.cores) if workers else self.maximum_jobs
        return min(self.minimum_jobs, most), most

    def cluster_options(self, job_class: type) -> dict[str, Any]:
        """The keywords of `JobQueueCluster`, but for the job class and the credentials."""
        accepted = _options_of(job_class)
        for key in (self.model_extra or {}).keys() - accepted:
            if key in _RESERVED:
                raise InputError(f"{key} cannot be set in a cluster file")
            close = get_close_matches(key, accepted | type(self).model_fields.keys(), 1)
            hint = f": did you mean {close[0]!r}?" if close else ""
            raise InputError(f"unknown key {key!r} for {self.system}{hint}")
        seconds = _seconds(self.walltime)
        if self.system == "lsf":  # it counts whole minutes, and the lifetime must fit in them
            seconds -= seconds % 60
        clock = f"{seconds // 3600:02}:{seconds // 60 % 60:02}"
        # A lifetime counts from the worker's start, and ends with handing its data over.
        margin = min(600, seconds // 5)
        stagger = margin // 4
        given = self.model_dump(exclude_none=True) | {
            "walltime": clock if self.system == "lsf" else f"{clock}:{seconds % 60:02}",
            "python": shlex.quote(self.python),
        }
        options = {
            "job_name": "die1va",
            **{key: value for key, value in given.items() if key in accepted},
            "processes": 1,  # dask-jobqueue does not replace a job that held several
            "worker_extra_args": [
                *("--lifetime", f"{seconds - margin - stagger}s"),
                *("--lifetime-stagger", f"{stagger}s"),
                *("--dashboard-address", f"{LOOPBACK}:0", "--no-dashboard"),
                *("--preload-nanny", nanny.__name__, "--preload", worker.__name__),
            ],
            "scheduler_options": {
                "interface": self.scheduler_interface or self.interface,
                "allowed_failures": _ALLOWED_DEATHS,
            },
        }
        return with_every_request(self.system, options)


def read_queue_file(path: Path) -> QueueFile:
    try:
        return QueueFile(**tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except ValidationError as error:
        problem = error.errors()[0]
        where = "".join(f"{key}: " for key in problem["loc"][:1])
        raise InputError(where + problem["msg"].removeprefix("Value error, ")) from None
    except OSError as error:
        raise InputError(error.strerror) from None
    except ValueError as error:
        raise InputError(str(error)) from None


def _seconds(walltime: str) -> int:
    days, hours, minutes, seconds = (int(part or 0) for part in _WALLTIME.findall(walltime)[0])
    return ((24 * days + hours) * 60 + minutes) * 60 + seconds


def _options_of(job_class: type) -> set[str]:
    parameters = (
        parameter
        for kind in job_class.__mro__
        if kind.__module__.startswith("dask_jobqueue")
        for parameter in inspect.signature(kind.__init__).parameters.values()  # type: ignore[misc]
    )
    return {each.name for each in parameters if each.kind is not each.VAR_KEYWORD} - _RESERVED
