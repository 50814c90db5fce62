"""Dask's dashboard behind a token. A cluster's key guards its ports for tasks, but not HTTP."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import dask
from distributed import Scheduler

from die1va_dask.runtime.private_pages import TokenGate, new_token
from die1va_dask.runtime.schedulers import LOOPBACK


class PrivateScheduler(Scheduler):
    """A scheduler whose pages are on loopback, and open only with `token`."""

    def __init__(self, *, token: str, **options: Any) -> None:
        options["dashboard_address"] = f"{LOOPBACK}:0"  # Dask's default is every interface
        super().__init__(http_prefix=f"/{token}", **options)
        # The prefix alone is no secret: Dask gives it away at / and /sitemap.json.
        self.http_server.request_callback = TokenGate(self.http_application, token)


@contextmanager
def dashboard_token() -> Iterator[str]:
    """A new token for a `PrivateScheduler`. Meanwhile, Dask's links to a dashboard hold it."""
    token = new_token()
    with dask.config.set(
        {"distributed.dashboard.link": f"{{scheme}}://{LOOPBACK}:{{port}}/{token}/status"}
    ):
        yield token
