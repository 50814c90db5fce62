"""Plain requests to the servers that the tests start."""

from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urljoin, urlsplit


def status_of(address, headers=None):
    server = urlsplit(address)
    with closing(HTTPConnection(server.netloc)) as connection:
        connection.request("GET", address.partition(server.netloc)[2], headers=headers or {})
        with connection.getresponse() as response:
            response.read()
            return response.status


def handshake(address, origin="http://localhost:9999"):
    """The status with which the server answers a page from `origin` that opens a websocket."""
    headers = {
        "Origin": origin,
        "Upgrade": "websocket",
        "Connection": "Upgrade",
        "Sec-WebSocket-Key": "dHJlZXMgdHJlZXMgdHJlZQ==",
        "Sec-WebSocket-Version": "13",
    }
    return status_of(address, headers)


def without_token(address):
    """The server's root, which is all that another user of the machine can find out."""
    return urljoin(address, "/")
