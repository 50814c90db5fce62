"""Serving the live page on loopback and behind a token, from a thread of its own."""

import asyncio
import socket
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from bokeh.application import Application
from bokeh.application.handlers import FunctionHandler
from bokeh.document import Document
from bokeh.resources import Resources
from bokeh.server.server import BaseServer
from bokeh.server.tornado import BokehTornado
from tornado.httpserver import HTTPServer
from tornado.ioloop import IOLoop

from die1va_dask.errors import InputError
from die1va_dask.report.live.following import Follower
from die1va_dask.report.live.page import LivePage
from die1va_dask.runtime.private_pages import TokenGate, new_token
from die1va_dask.runtime.schedulers import LOOPBACK

THREAD_NAME = "die1va live page"
# Any port, since an SSH tunnel may have another at its near end.
_ORIGINS = [f"{LOOPBACK}:*", "localhost:*"]
_FAREWELL_SECONDS = 10


class _Tornado(BokehTornado):
    """Bokeh leaves its websockets open when it stops, and the last update could then be lost."""

    def __init__(self, open_page: Callable[[Document], None], token: str) -> None:
        application = Application(FunctionHandler(open_page))
        super().__init__({"/": application}, prefix=token, extra_websocket_origins=_ORIGINS)
        self.websockets: dict[Any, Any] = {}

    def resources(self, absolute_url: str | bool | None = None) -> Resources:
        """Without the parts of bokeh that the page does not use, such as MathJax."""
        return super().resources(absolute_url).clone(components=["bokeh", "bokeh-widgets"])

    def new_connection(self, protocol: Any, socket: Any, *args: Any, **kwargs: Any) -> Any:
        connection = super().new_connection(protocol, socket, *args, **kwargs)
        self.websockets[connection] = socket
        return connection

    def client_lost(self, connection: Any) -> None:
        self.websockets.pop(connection, None)
        super().client_lost(connection)


@contextmanager
def serving(log: Path, port: int = 0) -> Iterator[str]:
    """Serve a page that follows the events in `log`, and yield its address, token and all."""
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise InputError(
            f"cannot serve on port {port}, so choose another: {error.strerror}"
        ) from None
    token = new_token()
    started: Future[None] = Future()
    stop: Future[None] = Future()

    def serve() -> None:
        try:
            asyncio.run(_serve(Follower(log), listener, token, started, stop))
        except Exception as error:
            if started.done():
                raise
            started.set_exception(error)

    thread = threading.Thread(target=serve, name=THREAD_NAME, daemon=True)
    with listener:
        address = f"http://{LOOPBACK}:{listener.getsockname()[1]}/{token}/"
        thread.start()
        try:
            started.result()
            yield address
        finally:
            stop.set_result(None)
            thread.join()


async def _serve(
    follower: Follower,
    listener: socket.socket,
    token: str,
    started: Future[None],
    stop: Future[None],
) -> None:
    pages: dict[Document, LivePage] = {}

    def open_page(document: Document) -> None:
        pages[document] = LivePage(document, follower)

        def forget(context: object) -> None:
            del pages[document]

        document.on_session_destroyed(forget)

    application = _Tornado(open_page, token)
    http = HTTPServer(TokenGate(application, token))
    listener.setblocking(False)
    http.add_socket(listener)
    server = BaseServer(IOLoop.current(), application, http)
    server.start()
    started.set_result(None)
    await asyncio.wrap_future(stop)

    # Open pages get the final state, but one that does not listen may not hold up the command.
    with suppress(TimeoutError):
        async with asyncio.timeout(_FAREWELL_SECONDS):
            for connection, websocket in list(application.websockets.items()):
                if connection in application.websockets:
                    session = connection.session
                    await session.with_document_locked(pages[session.document].close)
                    websocket.close()
            while application.websockets:
                await asyncio.sleep(0.01)
    server.stop()
    await http.close_all_connections()
