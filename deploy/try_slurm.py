"""Try --cluster on a real SLURM of one node, which this starts on loopback and removes again.

    python deploy/try_slurm.py

Needs Linux with Debian's slurm-wlm and munge, and die1va-dask with its `cluster` extra.
"""

import getpass
import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, chdir, contextmanager
from ipaddress import ip_address
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import xarray as xr

from die1va_dask import open_results

SLURM_CONF = """
ClusterName=trial
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
ReturnToService=2
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=4000
PartitionName=trial Nodes=localhost Default=YES MaxTime=INFINITE State=UP
"""

CLUSTER = """
system = "slurm"
memory = "1500MB"
walltime = "00:30:00"
minimum_jobs = 1
maximum_jobs = 2
interface = "lo"
credentials_directory = "."
"""

WORKFLOW = """
data = { generate = "waveform", samples = 600 }
folds = 5
repeats = 10

[[method]]
name = "die1va"

[[method]]
name = "die1va-published"
"""


def require(condition: object, problem: str) -> None:
    if not condition:
        sys.exit(f"Failed: {problem}")


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + 300
    while not condition():
        require(time.monotonic() < deadline, f"gave up waiting for {what}")
        time.sleep(0.2)


def output(*command: str) -> list[str]:
    return subprocess.run(command, capture_output=True, text=True).stdout.split()


def jobs(states: str = "PENDING,RUNNING,COMPLETING") -> list[str]:
    return output("squeue", "--noheader", "--format=%i", f"--states={states}")


def listeners(*pids: int) -> list[str]:
    """Where these processes and their descendants listen."""
    processes = [psutil.Process(pid) for pid in pids]
    processes += [child for each in processes for child in each.children(recursive=True)]
    sockets = (connection for each in processes for connection in each.net_connections())
    return [each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN]


def require_loopback(hosts: list[str], what: str) -> None:
    only_loopback = hosts and all(ip_address(host).is_loopback for host in hosts)
    require(only_loopback, f"{what} must be on loopback only, not on {hosts}")


def free_ports() -> list[int]:
    with (
        socket.create_server(("127.0.0.1", 0)) as one,
        socket.create_server(("127.0.0.1", 0)) as two,
    ):
        return [one.getsockname()[1], two.getsockname()[1]]


@contextmanager
def running(*command: str, quiet: bool = True) -> Iterator[subprocess.Popen[bytes]]:
    sink = subprocess.DEVNULL if quiet else None
    # In a session of its own it is spared Ctrl-C, so that everything ends in order.
    with subprocess.Popen(command, stdout=sink, stderr=sink, start_new_session=True) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def one_node_slurm(folder: Path) -> Iterator[None]:
    own_addresses = socket.gethostbyname_ex(socket.gethostname())[2]
    require_loopback(own_addresses, "this machine's name, to which SLURM's daemons bind,")
    conf = SLURM_CONF.format(folder=folder, user=getpass.getuser(), ports=free_ports())
    (folder / "slurm.conf").write_text(conf)
    os.environ["SLURM_CONF"] = str(folder / "slurm.conf")
    os.environ["PATH"] += f"{os.pathsep}/usr/sbin"
    for name in ("state", "spool"):
        (folder / name).mkdir()
    subprocess.run(["mungekey", "--create", f"--keyfile={folder}/munge.key-file"], check=True)
    names = ("key-file", "socket", "pid-file", "seed-file")
    files = [f"--{name}={folder}/munge.{name}" for name in names]
    with ExitStack() as stack:
        # Unforced, munged refuses a socket in a folder that other users cannot enter.
        stack.enter_context(running("munged", "--foreground", "--force", *files))
        wait_until((folder / "munge.socket").exists, "munged")
        daemons = [
            stack.enter_context(running(*command)).pid
            for command in (("slurmctld", "-D"), ("slurmd", "-D", "-N", "localhost"))
        ]
        wait_until(lambda: output("sinfo", "--noheader", "--format=%t") == ["idle"], "the node")
        require_loopback(listeners(*daemons), "SLURM")
        try:
            yield
        finally:
            output("scancel", "--partition=trial")
            wait_until(lambda: not jobs(), "the jobs to end")


def main(folder: Path) -> None:
    Path("cluster.toml").write_text(CLUSTER)
    Path("workflow.toml").write_text(WORKFLOW)
    die1va = (sys.executable, "-m", "die1va_dask", "run", "workflow.toml", "--output")
    print("Running the workflow on threads", flush=True)
    subprocess.run([*die1va, "local"], check=True, stdout=subprocess.DEVNULL)
    local = open_results("local")

    def share_done() -> float:
        return len(list(folder.glob("queued/fits/*/*.npz"))) / local.attrs["fits"]

    print("Running it through SLURM", flush=True)
    with (
        one_node_slurm(folder),
        running(*die1va, "queued", "--cluster", "cluster.toml", quiet=False) as run,
    ):
        wait_until(lambda: share_done() >= 0.5 or run.poll() is not None, "half of the fits")
        require(run.poll() is None, "the run ended before a job could be cancelled")
        job = min(jobs("RUNNING"), key=int)
        steps = [int(pid) for pid in output("scontrol", "listpids", job)[5::5]]
        require_loopback(listeners(run.pid, *steps), "Dask")
        subprocess.run(["scancel", job], check=True)
        require(share_done() < 1, "the job was cancelled too late")
        print(f"Cancelled job {job} with {share_done():.0%} of the fits done", flush=True)
        require(run.wait() == 0, "the run failed")
        require(not jobs("PENDING,RUNNING"), "the run left jobs behind")
        require(not list(folder.glob(".die1va_tls_*")), "the run left its credentials behind")
    unlike = ["seconds", "mean_seconds", "source"]
    xr.testing.assert_equal(open_results("queued").drop_vars(unlike), local.drop_vars(unlike))
    print("Passed: the cube from SLURM is that of the local run.")


if __name__ == "__main__":
    with TemporaryDirectory(prefix="die1va-slurm-") as scratch, chdir(scratch):
        main(Path(scratch))
