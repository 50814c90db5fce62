"""Workers as jobs of a batch queue, through dask-jobqueue and over TLS."""

import asyncio
import logging
import shutil
import signal
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import copy_context
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import dask
from distributed import Client, Security, Status

from die1va_dask.errors import InputError
from die1va_dask.runtime.dashboard import PrivateScheduler, dashboard_token
from die1va_dask.runtime.events import Notice, emit
from die1va_dask.runtime.queue_file import read_queue_file
from die1va_dask.runtime.schedulers import EXPECTED_WORKERS
from die1va_dask.runtime.signals import signals_as_interrupts

RETRY_SECONDS = 60.0

_ADAPTING = {
    # Only a window of short tasks is ever submitted, so each of them must count for a worker.
    "target_duration": "10ms",
    # A job that was given up must queue again, so give up none that has idled under a minute.
    "interval": "1s",
    "wait_count": 60,
}


@contextmanager
def queue_cluster(file: Path, workers: int | None) -> Iterator[Client]:
    """A client whose workers are the jobs that `file` describes. They end with the context."""
    jobqueue = import_jobqueue()
    try:
        queue = read_queue_file(file)
        job_class = job_class_of(queue.system)
        options = queue.cluster_options(job_class)
        if not shutil.which(command := job_class.submit_command):
            raise InputError(f"{command} was not found: run this where {queue.system} takes jobs")
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    least, most = queue.job_range(workers)
    refusals = _Refusals()
    with ExitStack() as stack:
        stack.enter_context(signals_as_interrupts())
        stack.enter_context(dask.config.set({EXPECTED_WORKERS: most * queue.cores}))
        security = stack.enter_context(_credentials(queue.credentials_directory))
        options["scheduler_options"]["token"] = stack.enter_context(dashboard_token())
        try:
            cluster = jobqueue.JobQueueCluster(
                job_cls=_retrying(job_class, refusals.add),
                scheduler_cls=PrivateScheduler,
                security=security,
                silence_logs=logging.CRITICAL,
                **options,
            )
        except (AttributeError, TypeError, ValueError, RuntimeError) as error:
            raise InputError(f"{file}: {error}") from error
        stack.enter_context(cluster)
        cluster.scale(jobs=least)
        cluster.sync(asyncio.wait_for, cluster, None)
        if not any(job.job_id for job in cluster.workers.values()):
            raise InputError(f"{file}: {command} refused the job: {refusals.cause}")
        refusals.tell_next = True
        cluster.adapt(minimum_jobs=least, maximum_jobs=most, **_ADAPTING)
        yield stack.enter_context(Client(cluster))


def import_jobqueue() -> Any:
    interrupt = signal.getsignal(signal.SIGINT)
    try:
        return import_module("dask_jobqueue")
    except ImportError as error:
        raise InputError(
            f"--cluster needs {error.name}: in the folder of die1va-dask, run "
            'pip install ".[cluster]"'
        ) from None
    finally:  # dask-jobqueue makes Ctrl-C exit with status 0
        signal.signal(signal.SIGINT, interrupt)


def job_class_of(system: str) -> Any:
    clusters = {name.lower(): kind for name, kind in vars(import_jobqueue()).items()}
    return clusters[f"{system}cluster"].job_cls


@contextmanager
def _credentials(parent: str) -> Iterator[Security]:
    """A new key and certificate, in a folder that only this user can open."""
    fresh = Security.temporary()
    with TemporaryDirectory(prefix=".die1va_tls_", dir=parent) as folder:
        files: dict[str, str] = {}
        for part, text in (("key", fresh.tls_worker_key), ("cert", fresh.tls_worker_cert)):
            path = Path(folder, f"{part}.pem")
            path.touch(0o600)
            path.write_text(text, encoding="ascii")
            files |= {f"tls_{role}_{part}": str(path) for role in ("client", "scheduler", "worker")}
        yield Security(require_encryption=True, tls_ca_file=files["tls_worker_cert"], **files)


class _Refusals:
    """Why the queue last refused a job. The cluster's thread reports it here."""

    def __init__(self) -> None:
        self.cause, self.tell_next = "", False
        self._context = copy_context()  # holds the listeners

    def add(self, error: Exception) -> None:
        self.cause = " ".join(str(error).rpartition("stderr:")[2].split())
        if self.tell_next:
            self.tell_next = False
            notice = Notice(f"The queue refused a job, which will be offered again: {self.cause}")
            self._context.run(emit, notice)


def _retrying(job_class: Any, refused: Callable[[Exception], None]) -> type:
    """A job that is offered again if it is refused, as at a limit on jobs or in an outage."""

    class RetryingJob(job_class):
        _retry: asyncio.Task[None] | None = None

        async def start(self) -> None:
            try:
                await super().start()
            except (OSError, RuntimeError, ValueError) as error:
                refused(error)
                self.status, self._retry = Status.running, asyncio.create_task(self._start_later())

        async def _start_later(self) -> None:
            await asyncio.sleep(RETRY_SECONDS)
            await self.start()

        async def close(self) -> None:
            if self._retry:
                self._retry.cancel()
            await super().close()
            self.status = Status.closed

    return RetryingJob
