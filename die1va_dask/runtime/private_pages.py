"""Web pages that only their owner can open, although every user of a machine shares loopback.

The token is the first part of each path. A cookie would not do: a browser sends it to every port
of the host, and so to other users' servers.
"""

import secrets
from typing import Any

from tornado.httputil import HTTPMessageDelegate, HTTPServerRequest
from tornado.routing import Router
from tornado.web import Application, RequestHandler

_TOKEN_BYTES = 16
"""128 bits cannot be guessed, and the address still fits on a terminal's line."""


def new_token() -> str:
    return secrets.token_hex(_TOKEN_BYTES)


class TokenGate(Router):
    """Passes requests under `/TOKEN/` to `pages`, websockets included, and refuses all others."""

    def __init__(self, pages: Router, token: str) -> None:
        self._pages, self._token = pages, token.encode()
        self._refusal = Application(default_handler_class=_Refusal, log_function=lambda _: None)

    def find_handler(self, request: HTTPServerRequest, **kwargs: Any) -> HTTPMessageDelegate | None:
        offered = request.path.removeprefix("/").partition("/")[0].encode()
        router = self._pages if secrets.compare_digest(offered, self._token) else self._refusal
        return router.find_handler(request, **kwargs)


class _Refusal(RequestHandler):
    def prepare(self) -> None:
        if self.request.path == "/favicon.ico":  # browsers ask for it at the root by themselves
            self.set_status(204)
            self.finish()
            return
        self.set_status(403)
        self.finish("Open the whole address that die1va printed, with its token.")
