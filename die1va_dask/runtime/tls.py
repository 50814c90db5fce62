"""TLS for a local cluster, on which one broken connection does not break the others.

With a recent OpenSSL, some Pythons leave a reset connection's error in the thread's queue. Every
other socket that the thread reads then seems reset too, and the scheduler drops sound workers.
Windows resets connections in the ordinary course of closing them.
"""

import ssl
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from distributed import Security


def _leaving_no_error(method: Callable[..., Any]) -> Callable[..., Any]:
    def call(*arguments: Any, **options: Any) -> Any:
        try:
            return method(*arguments, **options)
        except OSError as error:
            if not isinstance(error, ssl.SSLError):  # with those, Python empties the queue
                _empty_error_queue()
            raise

    return call


def _empty_error_queue() -> None:
    """Python has no call for it, but does so when it refuses a cipher."""
    with suppress(ssl.SSLError):
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).set_ciphers("no such cipher")


class _Socket(ssl.SSLSocket):
    do_handshake = _leaving_no_error(ssl.SSLSocket.do_handshake)
    read = _leaving_no_error(ssl.SSLSocket.read)
    send = _leaving_no_error(ssl.SSLSocket.send)


class LocalSecurity(Security):
    def get_connection_args(self, role: str) -> dict[str, Any]:
        return _with_our_sockets(super().get_connection_args(role))

    def get_listen_args(self, role: str) -> dict[str, Any]:
        return _with_our_sockets(super().get_listen_args(role))


def _with_our_sockets(arguments: dict[str, Any]) -> dict[str, Any]:
    arguments["ssl_context"].sslsocket_class = _Socket
    return arguments
