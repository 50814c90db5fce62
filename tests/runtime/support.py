"""A small study, and ways to run it and to compare what comes out."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from ipaddress import ip_address
from pathlib import Path
from unittest import mock

import numpy as np
import psutil
import xarray as xr
from distributed.comm.tcp import TCP
from sklearn.naive_bayes import GaussianNB

from die1va_dask.runtime.events import listening
from die1va_dask.store.features import FEATURE_STORE, field_arrays, write_features
from die1va_dask.study.folder import locked_folder
from die1va_dask.study.workflow import read_workflow
from die1va_dask.study.workflow_run import run_workflow

ROOT = Path(__file__).resolve().parents[2]
KILLED = signal.SIGTERM if sys.platform == "win32" else -signal.SIGKILL
"""The status of a command after `do="kill"`."""

DESIGN = 'data = { generate = "waveform", samples = 60 }\nfolds = 2\n'
PUBLISHED = '[[method]]\nname = "die1va-published"\nn_blocks = 2\nblock_size = 5\nn_sets = 2\n'
DEFAULT = '[[method]]\nname = "die1va"\nn_sets = 2\n'
COSTLY = """[[method]]
name = "die1va-published"
label = "bayes"
classifier = "GaussianNB"
n_sets = 1
n_blocks = 1
block_size = 3
n_leaders = 1
cv = 2
patience = 2
max_features = 3
"""


def write_workflow(folder, *parts):
    (path := folder / "workflow.toml").write_text("".join(parts))
    return path


def run(workflow, output, overwrite=False):
    with locked_folder(output) as folder:
        return run_workflow(read_workflow(workflow), folder, overwrite)


def command(*arguments, when=("Ended", 1), do="nothing"):
    """`die1va ARGUMENTS` in a process of its own, which acts at the nth matching event."""
    driver = [sys.executable, "-m", "tests.runtime.driver", *when, do, *arguments]
    return subprocess.run(list(map(str, driver)), cwd=ROOT, capture_output=True, encoding="utf-8")


def assert_same(cube, expected):
    """Timings aside, and the paths of generated files, which lie in each run's folder."""
    unlike = ["seconds", "mean_seconds", "source"]
    assert (expected["status"] == "complete").all()
    xr.testing.assert_equal(cube.drop_vars(unlike), expected.drop_vars(unlike))


@contextmanager
def recorded(kind):
    events = []
    with listening(lambda event: isinstance(event, kind) and events.append(event)):
        yield events


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return value


class NeedsCompany(GaussianNB):
    """Fits several features only once two processes have begun to."""

    def __init__(self, folder=None):
        super().__init__()
        self.folder = folder

    def fit(self, X, y):
        if X.shape[1] > 1:
            Path(self.folder, str(os.getpid())).touch()
            wait_for(lambda: len(list(Path(self.folder).iterdir())) > 1)
        return super().fit(X, y)


def listening_hosts(process):
    """The address of every socket on which a process or its descendants listen."""
    return [
        connection.laddr.ip
        for each in (process, *process.children(recursive=True))
        for connection in each.net_connections()
        if connection.status == psutil.CONN_LISTEN
    ]


def sockets_can_be_listed():
    """Under Wine they cannot."""
    with socket.create_server(("127.0.0.1", 0)):
        return bool(psutil.Process().net_connections())


def all_loopback(hosts):
    return all(ip_address(host).is_loopback for host in hosts)


def write_random_store(path, rows, features):
    """A feature store of three species, which differ a little in the first ten features."""
    labels = np.arange(rows) % 3
    arrays = {
        "feature": [f"f{column}" for column in range(features)],
        "family": ["column"] * features,
        "species": np.array(["ash", "elm", "oak"])[labels],
        **{name: [f"tree {row}" for row in range(rows)] for name in ("tree_id", "source")},
        **{name: [""] * rows for name in ("group", "name_in_file", "format")},
        **{name: np.full(rows, np.nan) for name in ("resolution", "height", "x", "y")},
        "model": np.zeros(rows, int),
        **field_arrays({}, rows),
    }

    def read_rows(band):
        values = np.random.default_rng(band.start).normal(size=(len(labels[band]), features))
        values[:, :10] += labels[band, None] / 2
        return values

    attrs = {"origin": "table", "notes": [], "failures": []}
    write_features(FEATURE_STORE.build(arrays, attrs), path, read_rows)


@contextmanager
def bytes_to_scheduler(client):
    """The size of each message that the client, which is in this process, writes to any socket."""
    sizes, write = [], TCP.write

    async def counting_write(comm, *args, **options):
        size = await write(comm, *args, **options)
        if comm is client.scheduler_comm.comm or comm in client.rpc._created:
            sizes.append(size)
        return size

    with mock.patch.object(TCP, "write", counting_write):
        yield sizes
