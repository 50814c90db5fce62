"""Cluster files, and a queue whose commands start real workers on loopback."""

import os
import re
import signal
import stat
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
import yaml
from dask.config import get as dask_setting

from die1va_dask import InputError, open_results
from die1va_dask.runtime import queues
from die1va_dask.runtime.events import Notice
from die1va_dask.runtime.queue_file import read_queue_file
from die1va_dask.runtime.schedulers import EXPECTED_WORKERS, LOOPBACK
from tests.runtime.support import (
    ROOT,
    all_loopback,
    assert_same,
    command,
    listening_hosts,
    recorded,
    run,
    wait_for,
)

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="queues run shell scripts")

MINIMAL = 'system = "slurm"\nmemory = "2GB"\n'

SBATCH = """#!/bin/sh
cd "$(dirname "$0")"
if [ -e refuse ]; then echo "sbatch: error: invalid partition" >&2; exit 1; fi
if [ -e hold ]; then job="sleep 600"; else job=$(grep dask_worker "$1"); fi
sh -c "exec $job" >/dev/null 2>&1 &
echo $! | tee -a submitted
"""
SCANCEL = """#!/bin/sh
echo "$1" >> "$(dirname "$0")/cancelled"
kill "$1"
"""


class Queue:
    """SLURM's two commands, in a folder. A job's id is that of its process."""

    def __init__(self, folder):
        self.folder, self.file = folder, folder / "cluster.toml"
        for name, script in (("sbatch", SBATCH), ("scancel", SCANCEL)):
            (folder / name).write_text(script)
            (folder / name).chmod(0o700)
        [loopback] = [
            name
            for name, addresses in psutil.net_if_addrs().items()
            if any(each.address == LOOPBACK for each in addresses)
        ]
        self.file.write_text(
            f'{MINIMAL}maximum_jobs = 1\ninterface = "{loopback}"\n'
            f'credentials_directory = "{folder}"\nlog_directory = "{folder}"\n'
        )

    def jobs(self, which):
        path = self.folder / which
        return sorted(map(int, path.read_text().split())) if path.exists() else []

    def credentials(self):
        return list(self.folder.glob(".die1va*"))


@pytest.fixture
def queue(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    return Queue(tmp_path)


def job_of(file):
    """The options of the cluster and one of its jobs, with nothing started."""
    queue = read_queue_file(file)
    job_class = queues.job_class_of(queue.system)
    options = queue.cluster_options(job_class)
    scheduler_options = options.pop("scheduler_options")
    return scheduler_options, job_class("tls://scheduler:1", name="job", **options)


def test_a_study_runs_over_tls_and_leaves_nothing_behind(queue, workflow, expected):
    with queues.queue_cluster(queue.file, None) as client:
        cube = run(workflow, queue.folder / "run")
        [job], [credentials] = queue.jobs("submitted"), queue.credentials()
        assert all(a.startswith("tls://") for a in (client.scheduler.address, *client.nthreads()))
        assert client.security.require_encryption
        assert client.submit(os.getenv, "MALLOC_TRIM_THRESHOLD_").result() is None
        assert stat.S_IMODE(credentials.stat().st_mode) == 0o700
        for process in (psutil.Process(), psutil.Process(job)):
            assert len(hosts := listening_hosts(process)) >= 2
            assert all_loopback(hosts)
    assert_same(cube, expected)
    assert (queue.jobs("cancelled"), queue.credentials()) == ([job], [])


@pytest.mark.parametrize("ending", ["SIGINT", "SIGTERM"])
def test_an_interruption_cancels_the_jobs(ending, queue, workflow):
    (queue.folder / "hold").touch()
    arguments = "run", workflow, "-o", queue.folder / "run", "--cluster", queue.file
    ended = command(*arguments, when=("Planned", 1), do=ending)
    assert (ended.returncode, ended.stderr) == (130, "")
    assert queue.jobs("cancelled") == queue.jobs("submitted") != []
    assert not queue.credentials()
    assert open_results(queue.folder / "run").attrs["fits_done"] == 0


def test_jobs_grow_with_the_tasks_and_a_refused_one_is_offered_again(queue, monkeypatch):
    monkeypatch.setattr(queues, "RETRY_SECONDS", 0.05)
    (queue.folder / "hold").touch()
    with recorded(Notice) as notices, queues.queue_cluster(queue.file, workers=3) as client:
        assert (len(queue.jobs("submitted")), dask_setting(EXPECTED_WORKERS)) == (1, 3)
        (queue.folder / "refuse").touch()
        _waiting = client.map(abs, range(6))
        wait_for(lambda: notices)
        (queue.folder / "refuse").unlink()
        wait_for(lambda: sum(bool(job.job_id) for job in client.cluster.workers.values()) == 3)
    assert [notice.text.endswith("invalid partition") for notice in notices] == [True]
    assert queue.jobs("cancelled") == queue.jobs("submitted")


def test_a_refused_submission_is_an_error_that_says_why(queue):
    (queue.folder / "refuse").touch()
    handler = signal.getsignal(signal.SIGTERM)
    message = "sbatch refused the job: sbatch: error: invalid partition$"
    with pytest.raises(InputError, match=message), queues.queue_cluster(queue.file, None):
        pass
    assert not queue.credentials()
    assert signal.getsignal(signal.SIGTERM) == handler


def test_a_missing_command_or_package_is_named(queue, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(InputError, match="sbatch was not"), queues.queue_cluster(queue.file, 1):
        pass
    monkeypatch.setitem(sys.modules, "dask_jobqueue", None)
    with pytest.raises(InputError, match=r"\[cluster\]"), queues.queue_cluster(queue.file, 1):
        pass


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('system = "slurm"', "memory: Field required"),
        ('system = "torque"\nmemory = "2GB"', "system: Input should be 'slurm'"),
        ('system = "slurm"\nmemory = "4"', "memory: write the memory"),
        ('system = "slurm"\nmemory = "much"', "memory: "),
        (MINIMAL + 'walltime = "30"', "walltime: write a minute or more"),
        (MINIMAL + "cores = 0", "cores: "),
        (MINIMAL + "minimum_jobs = 9", "minimum_jobs is above maximum_jobs"),
        (MINIMAL + "maximum_job = 9", "unknown key 'maximum_job' .* mean 'maximum_jobs'"),
        (MINIMAL + 'protocol = "tcp://"', "protocol cannot be set"),
        (MINIMAL + "scheduler_options = {}", "unknown key 'scheduler_options'"),
        (MINIMAL + 'interface = "none0"', "interface = 'none0': this machine has"),
        (MINIMAL + 'job_script_prologue = "module load"', "job_script_prologue: "),
        (MINIMAL + 'credentials_directory = "a b"', "credentials_directory: .* spaces"),
        (MINIMAL + "cores =", "line 3|end of document"),
    ],
)
def test_a_wrong_file_is_refused_by_its_key(text, message, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")  # so that a file which passed could start nothing
    (file := tmp_path / "cluster.toml").write_text(text)
    with pytest.raises(InputError, match=message) as error, queues.queue_cluster(file, None):
        pass
    assert str(error.value).startswith(f"{file}: ")


@pytest.mark.filterwarnings("ignore:OAR Job memory")
@pytest.mark.parametrize(
    ("system", "directive"),
    [
        ("slurm", "-t 26:00:00"),
        ("pbs", "walltime=26:00:00"),
        ("moab", "walltime=26:00:00"),
        ("oar", "walltime=26:00:00"),
        ("sge", "h_rt=26:00:00"),
        ("lsf", "-W 26:00\n"),
        ("htcondor", "RequestDisk"),
    ],
)
def test_every_queue_gets_a_safe_job_script(system, directive, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    own = {"htcondor": 'disk = "1GB"', "lsf": "use_stdin = true"}.get(system, "")
    Path("queue.toml").write_text(
        f'system = "{system}"\nmemory = "2GB"\nwalltime = "1-02:00:00"\n{own}'
    )
    scheduler_options, job = job_of(Path("queue.toml"))
    script = job.job_script()
    assert directive in script
    assert "--nthreads 1 " in script
    assert "--nworkers" not in script
    assert f"--dashboard-address {scheduler_options['dashboard_address']} " in script
    assert scheduler_options["dashboard_address"] == "127.0.0.1:0"
    lifetime, stagger = map(int, re.findall(r"--lifetime\S* (\d+)s", script))
    assert 25 * 3600 < lifetime + stagger < 26 * 3600 - 60


@pytest.mark.parametrize("name", ["slurm.toml", "pbs.toml"])
def test_the_examples_hold_with_their_comments_switched_on(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = (ROOT / "deploy" / name).read_text()
    Path(name).write_text(re.sub(r"(?m)^# (?!interface)(\w+ = )", r"\1", text))
    assert "-A project_123" in job_of(Path(name))[1].job_script()


@pytest.mark.parametrize(
    ("more", "passed"), [([], "--workers 4"), (["--cluster", "c.toml"], "--cluster c.toml")]
)
def test_the_batch_script_uses_its_cores_or_a_cluster(more, passed, queue, monkeypatch):
    (die1va := queue.folder / "die1va").write_text('#!/bin/sh\necho "$@"')
    die1va.chmod(0o700)
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "4")
    script = ["bash", ROOT / "deploy" / "study.sbatch", "w.toml", "out", *more]
    assert subprocess.check_output(script, text=True) == f"run w.toml --output out {passed}\n"


def test_the_kubernetes_study_is_closed_to_other_pods():
    policy, job = yaml.safe_load_all((ROOT / "deploy/kubernetes/study.yaml").read_text())
    ours = {"matchLabels": {"dask.org/cluster-name": job["metadata"]["name"]}}
    assert policy["spec"]["podSelector"] == ours
    assert policy["spec"]["ingress"] == [{"from": [{"podSelector": ours}]}]
    cluster = job["spec"]["cluster"]["spec"]
    assert cluster["scheduler"]["service"]["type"] == "ClusterIP"
    for part in ("scheduler", "worker"):
        [container] = cluster[part]["spec"]["containers"]
        assert re.search("--dashboard-address.127.0.0.1:", " ".join(container["args"]))
