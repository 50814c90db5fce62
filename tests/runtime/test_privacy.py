"""A local cluster is closed to whoever lacks its key and token."""

import stat
import sys
from pathlib import Path

import dask
import pytest
from distributed import Security
from distributed.comm import connect

from die1va_dask.runtime.computing import active_client, scheduling
from tests.runtime.web import handshake, status_of, without_token


@pytest.fixture(scope="module")
def client():
    """The cluster that Python's setting starts, which is also that of `--scheduler processes`."""
    with dask.config.set(scheduler="processes", num_workers=1), scheduling():
        yield active_client()


def answers(client, address, **connection):
    async def ask():
        comm = await connect(address, timeout=2, **connection)
        try:
            await comm.write({"op": "echo", "data": "hello"})
            return await comm.read() == "hello"
        finally:
            comm.abort()

    try:
        return client.sync(ask)
    except OSError:
        return False


@pytest.mark.parametrize("part", ["scheduler", "nanny", "worker"])
def test_only_a_holder_of_the_key_is_answered(part, client):
    [nanny] = client.cluster.workers.values()
    address = {
        "scheduler": client.scheduler.address,
        "nanny": nanny.address,
        "worker": nanny.worker_address,
    }[part]
    assert address.startswith("tls://127.0.0.1:")
    assert answers(client, address, **client.security.get_connection_args("client"))
    assert not answers(client, address.replace("tls://", "tcp://"))
    # This client trusts the cluster, so it is the cluster that refuses.
    other_key = Security.temporary()
    other_key.tls_ca_file = client.security.tls_ca_file
    assert not answers(client, address, **other_key.get_connection_args("client"))


@pytest.mark.parametrize("path", ["status", "info/main/logs.html", "json/identity.json", "health"])
def test_dasks_pages_need_the_token(path, client):
    link = client.dashboard_link
    assert status_of(link.removesuffix("status") + path) == 200
    assert status_of(without_token(link) + path) == 403


def test_nothing_gives_the_token_away_and_websockets_need_it(client):
    root = without_token(client.dashboard_link)
    assert (status_of(root), status_of(f"{root}sitemap.json")) == (403, 403)
    assert (handshake(f"{client.dashboard_link}/ws"), handshake(f"{root}status/ws")) == (101, 403)


def test_a_worker_serves_no_http(client):
    [port] = client.run(lambda dask_worker: dask_worker.http_server.port).values()
    with pytest.raises(ConnectionRefusedError):
        status_of(f"http://127.0.0.1:{port}/metrics")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such modes")
def test_workers_import_from_a_private_folder(client):
    [folder] = client.run(lambda dask_worker: dask_worker.local_directory).values()
    assert stat.S_IMODE(Path(folder).parents[1].stat().st_mode) == 0o700
