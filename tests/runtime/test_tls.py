import select
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from die1va_dask.runtime.schedulers import LOOPBACK
from die1va_dask.runtime.tls import LocalSecurity


def connected(security):
    """The scheduler's end of a new connection, which does not block, and the worker's."""
    server = security.get_listen_args("scheduler")["ssl_context"]
    client = security.get_connection_args("worker")["ssl_context"]
    with socket.create_server((LOOPBACK, 0)) as listener, ThreadPoolExecutor(1) as pool:
        far = pool.submit(client.wrap_socket, socket.create_connection(listener.getsockname()))
        near = server.wrap_socket(listener.accept()[0], server_side=True)
        near.setblocking(False)
        return near, far.result()


@pytest.mark.parametrize(("method", "argument"), [("recv", 1), ("send", b"?")])
def test_a_reset_connection_breaks_no_other(method, argument):
    security = LocalSecurity.temporary()
    (broken, leaving), (sound, staying) = connected(security), connected(security)
    with broken, sound, staying:
        broken.send(b"unread, so that closing resets")
        select.select([leaving], [], [], 10)
        leaving.close()
        select.select([broken], [], [], 10)
        with suppress(OSError):  # whether it raises depends on OpenSSL's version
            getattr(broken, method)(argument)
        with pytest.raises(ssl.SSLWantReadError):
            sound.recv(1)
