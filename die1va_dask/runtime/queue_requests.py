"""What dask-jobqueue leaves out of a job's header: added, or refused with the key that is needed.

Its SLURM, LSF and HTCondor jobs ask for their memory, cores and log folder as they are.
"""

import re
from math import ceil
from typing import Any

import dask
from dask.utils import parse_bytes

from die1va_dask.errors import InputError

_MEBIBYTE = 2**20
# A resource in a header, such as mem=4GB, h_vmem=4G, m_mem_free=4G or ppn=8.
_MEMORY = re.compile(r"(mem\w*|h_data|h_rss)=")
_PBS_CORES = re.compile(r"(ncpus|ppn|procs)=")


def with_every_request(system: str, options: dict[str, Any]) -> dict[str, Any]:
    """The options of a job class, such that its jobs ask the queue for all that they name."""
    job = _Job(system, options)
    match system:
        case "sge":
            added = _sge_directives(job)
        case "oar":
            added = _oar_directives(job)
        case "pbs" | "moab":
            _check_pbs_resources(job)
            return options
        case _:
            return options
    # The user's come last, and so count where a queue takes the last of two.
    return options | {"job_extra_directives": [*added, *job.directives]}


class _Job:
    """A job's settings: those of the cluster file, else those of Dask's configuration."""

    def __init__(self, system: str, options: dict[str, Any]) -> None:
        self._system, self._options = system, options
        self.cores, self.memory = options["cores"], parse_bytes(options["memory"])
        self.directives = self.setting("job_extra_directives") or []
        self.resource_spec = self.setting("resource_spec")
        self.own_requests = f"{self.resource_spec or ''} {' '.join(self.directives)}"

    def setting(self, key: str) -> Any:
        return self._options.get(key, dask.config.get(f"jobqueue.{self._system}.{key}", None))

    def lacks_memory(self) -> bool:
        """Some sites forbid asking for memory, and the file then skips "mem"."""
        skipped = self.setting("job_directives_skip") or []
        return "mem" not in skipped and not _MEMORY.search(self.own_requests)


def _sge_directives(job: _Job) -> list[str]:
    if job.cores > 1 and "-pe" not in job.own_requests.split():
        raise InputError(
            f"cores = {job.cores} needs a parallel environment on SGE: add job_extra_directives = "
            f'["-pe NAME {job.cores}"], with a name from `qconf -spl`'
        )
    # SGE counts memory by the core. Every site has mem_free, which unlike h_vmem kills no job.
    per_core = ceil(job.memory / job.cores / _MEBIBYTE)
    return [f"-l mem_free={per_core}M"] if job.lacks_memory() else []


def _oar_directives(job: _Job) -> list[str]:
    if job.setting("memory_per_core_property_name") is None:
        raise InputError(
            "memory needs memory_per_core_property_name on OAR: give your site's name for it, "
            'such as "memcore", or "not_applicable" if it has none'
        )
    if job.resource_spec and job.cores > 1 and "core=" not in job.resource_spec:
        raise InputError(f"resource_spec replaces the request for cores: add /core={job.cores}")
    log = f"{job.setting('log_directory')}/{job.setting('job_name')}-%jobid%"
    return [f"-O {log}.out", f"-E {log}.err"]


def _check_pbs_resources(job: _Job) -> None:
    if job.resource_spec is None:
        return
    if job.cores > 1 and not _PBS_CORES.search(job.own_requests):
        raise InputError(
            f"resource_spec replaces the request for cores: add ncpus={job.cores}, or on Torque "
            f"ppn={job.cores}"
        )
    if job.lacks_memory():
        raise InputError(
            "resource_spec replaces the request for memory: add "
            f'mem={ceil(job.memory / _MEBIBYTE)}MB, or job_directives_skip = ["mem"] if your site '
            "takes none"
        )
