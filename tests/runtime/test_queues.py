"""Cluster files, and a queue whose commands start real workers on loopback."""

import os
import re
import signal
import stat
import subprocess
import sys
from pathlib import Path

import dask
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
from tests.runtime.web import status_of, without_token

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="queues run shell scripts")

MINIMAL = 'system = "slurm"\nmemory = "2GB"\n'
SGE, PBS = (f'system = "{system}"\nmemory = "2GiB"\n' for system in ("sge", "pbs"))
OAR = 'system = "oar"\nmemory = "2GiB"\nmemory_per_core_property_name = "memcore"\n'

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


def job_script(text):
    """That of a cluster file with this text, written in the working folder. Nothing is started."""
    (file := Path("queue.toml")).write_text(text)
    queue = read_queue_file(file)
    job_class = queues.job_class_of(queue.system)
    options = queue.cluster_options(job_class)
    del options["scheduler_options"]
    return job_class("tls://scheduler:1", name="job", **options).job_script()


def test_a_study_runs_over_tls_and_leaves_nothing_behind(queue, workflow, expected):
    with queues.queue_cluster(queue.file, None) as client:
        cube = run(workflow, queue.folder / "run")
        [job], [credentials] = queue.jobs("submitted"), queue.credentials()
        assert all(a.startswith("tls://") for a in (client.scheduler.address, *client.nthreads()))
        assert client.security.require_encryption
        assert client.submit(os.getenv, "MALLOC_TRIM_THRESHOLD_").result() is None
        assert stat.S_IMODE(credentials.stat().st_mode) == 0o700
        link = client.dashboard_link
        assert (status_of(link), status_of(f"{without_token(link)}status")) == (200, 403)
        assert len(listening_hosts(psutil.Process(job))) == 2  # the nanny and worker, but no HTTP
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
        (MINIMAL + 'job_extra_directives = {qos = "short"}', "job_extra_directives: .* a list"),
        (SGE + "cores = 4", r'job_extra_directives = \["-pe NAME 4"\]'),
        ('system = "oar"\nmemory = "2GB"', "memory needs memory_per_core_property_name"),
        (OAR + 'cores = 4\nresource_spec = "/nodes=1"', "add /core=4"),
        (PBS + 'resource_spec = "select=1:ncpus=1"', "add mem=2048MB"),
        (PBS + 'cores = 4\nresource_spec = "select=1:mem=2GB"', "add ncpus=4"),
        (PBS.replace("pbs", "moab") + 'resource_spec = "nodes=1:ppn=1"', "add mem=2048MB"),
        (MINIMAL + "cores =", "line 3|end of document"),
    ],
)
def test_a_wrong_file_is_refused_by_its_key(text, message, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")  # so that a file which passed could start nothing
    (file := tmp_path / "cluster.toml").write_text(text)
    with pytest.raises(InputError, match=message) as error, queues.queue_cluster(file, None):
        pass
    assert str(error.value).startswith(f"{file}: ")


OWN_KEYS = {
    "sge": 'job_extra_directives = ["-pe smp 4"]',
    "oar": 'memory_per_core_property_name = "memcore"',
    "lsf": 'lsf_units = "mb"',
    "htcondor": 'disk = "1GB"',
}
PBS_REQUESTS = ["ncpus=4:mem=8192MB", "walltime=26:00:00", "-o {logs}/", "-e {logs}/"]
REQUESTS = {
    "slurm": ["--cpus-per-task=4", "--mem=8G", "-t 26:00:00", "-o {logs}/", "-e {logs}/"],
    "pbs": PBS_REQUESTS,
    "moab": PBS_REQUESTS,
    "oar": ["core=4,walltime=26:00:00", "-p memcore>=2048", "-O {logs}/", "-E {logs}/"],
    "sge": ["-pe smp 4", "-l mem_free=2048M", "h_rt=26:00:00", "-o {logs}/"],
    "lsf": ["-n 4\n", "-M 8590\n", "-W 26:00\n", "-o {logs}/", "-e {logs}/"],
    "htcondor": ["Cores = 4\n", f"Memory = {8 * 2**30}\n", "LogDirectory = {logs}\n"],
}


@pytest.mark.parametrize("system", REQUESTS)
def test_every_queue_gets_a_safe_script_that_asks_for_everything(system, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = job_script(
        f'system = "{system}"\nmemory = "8GiB"\ncores = 4\nwalltime = "1-02:00:00"\n'
        + OWN_KEYS.get(system, "")
    )
    for request in REQUESTS[system]:
        assert request.format(logs=Path("die1va-logs").absolute()) in script
    assert "--nthreads 4 " in script
    assert "--nworkers" not in script
    assert "--dashboard-address 127.0.0.1:0 " in script
    lifetime, stagger = map(int, re.findall(r"--lifetime\S* (\d+)s", script))
    assert 25 * 3600 < lifetime + stagger < 26 * 3600 - 60


@pytest.mark.parametrize(
    ("text", "requests"),
    [
        (SGE, ["h_rt=01:00:00", "mem_free=2048M"]),
        (SGE + 'resource_spec = "gpu=0"', ["gpu=0", "h_rt=01:00:00", "mem_free=2048M"]),
        (SGE + 'resource_spec = "h_vmem=3G"', ["h_vmem=3G", "h_rt=01:00:00"]),
        (SGE + 'job_extra_directives = ["-l h_data=3G"]', ["h_rt=01:00:00", "h_data=3G"]),
        (PBS + 'resource_spec = "nodes=1,pmem=2gb"', ["nodes=1,pmem=2gb", "walltime=01:00:00"]),
        (
            PBS + 'resource_spec = "select=1"\njob_directives_skip = ["mem"]',
            ["select=1", "walltime=01:00:00"],
        ),
    ],
)
def test_memory_is_asked_for_once_and_in_the_sites_words(text, requests, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert re.findall(r"(?m)^#\S+ -l (.*)", job_script(text)) == requests


def test_directives_in_dasks_configuration_are_kept(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    queues.import_jobqueue()
    with dask.config.set({"jobqueue.sge.job-extra-directives": ["-pe smp 2"]}):
        assert "#$ -l mem_free=1024M\n#$ -pe smp 2\n" in job_script(SGE + "cores = 2")


def test_a_worker_retires_within_the_whole_minutes_of_lsf(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = job_script('system = "lsf"\nmemory = "2GB"\nwalltime = "00:01:59"')
    assert "-W 00:01\n" in script
    assert sum(map(int, re.findall(r"--lifetime\S* (\d+)s", script))) == 48


@pytest.mark.parametrize("name", ["slurm.toml", "pbs.toml"])
def test_the_examples_hold_with_their_comments_switched_on(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = (ROOT / "deploy" / name).read_text()
    assert "-A project_123" in job_script(re.sub(r"(?m)^# (?!interface)(\w+ = )", r"\1", text))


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
    policy, settings, job = yaml.safe_load_all((ROOT / "deploy/kubernetes/study.yaml").read_text())
    ours = {"matchLabels": {"dask.org/cluster-name": job["metadata"]["name"]}}
    assert policy["spec"]["podSelector"] == ours
    assert policy["spec"]["ingress"] == [{"from": [{"podSelector": ours}]}]
    cluster = job["spec"]["cluster"]["spec"]
    assert cluster["scheduler"]["service"]["type"] == "ClusterIP"
    for part in ("scheduler", "worker"):
        [container] = cluster[part]["spec"]["containers"]
        assert re.search("--dashboard-address.127.0.0.1:", " ".join(container["args"]))
    for part in (job["spec"]["job"], cluster["scheduler"], cluster["worker"]):
        [container] = part["spec"]["containers"]
        assert "tls://" in " ".join(container["args"])
        assert container["envFrom"] == [{"configMapRef": {"name": settings["metadata"]["name"]}}]
    assert settings["data"]["DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION"] == "True"
