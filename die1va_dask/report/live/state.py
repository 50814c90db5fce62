"""What has become of a run, from its log and, on its own machine, from its process."""

import socket
from typing import Literal

import psutil

from die1va_dask.report.live.following import Follower
from die1va_dask.report.live.progress import Progress
from die1va_dask.runtime.events import HEARTBEAT_SECONDS
from die1va_dask.store.results import CUBE_NAME

State = Literal["waiting", "unlogged", "going", "silent", "killed", "stopped", "failed", "finished"]

_MISSED_BEAT_SECONDS = 1.5 * HEARTBEAT_SECONDS
_SILENT_SECONDS = 60.0  # a shared disk may hold new lines back for half a minute


def state_of(follower: Follower) -> State:
    progress, silence = follower.progress, follower.silence()
    if not progress.events:
        return "unlogged" if follower.log.with_name(CUBE_NAME).exists() else "waiting"
    if progress.ended:
        if progress.every_method_failed or (progress.halted and not progress.halted.signal):
            return "failed"
        return "finished" if progress.ended.complete else "stopped"
    # A container can share our machine's name and hide its processes, so the log must agree.
    if silence > _MISSED_BEAT_SECONDS and _process_is_gone(progress):
        return "killed"
    return "silent" if silence > _SILENT_SECONDS else "going"


def _process_is_gone(progress: Progress) -> bool:
    """False if that cannot be known, as from another machine."""
    if progress.command.host != socket.gethostname():
        return False
    try:
        return psutil.Process(progress.command.pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
    except psutil.AccessDenied:
        return False
