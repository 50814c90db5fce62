"""Refusing, before it starts, a job that this machine cannot hold."""

from die1va_dask.errors import InputError

_ALWAYS_FITS = 2**30


def refuse_beyond_memory(needed: float, work: str, remedy: str) -> None:
    if needed > _ALWAYS_FITS:
        from distributed import system  # knows the limits of containers and batch jobs

        if needed > system.MEMORY_LIMIT:
            raise InputError(
                f"{work} needs about {needed / 1e9:.1f} GB of memory, and this machine gives "
                f"{system.MEMORY_LIMIT / 1e9:.1f} GB: {remedy}"
            )
