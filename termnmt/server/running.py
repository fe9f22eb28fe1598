"""Listens on a socket, and stops without losing work."""

import asyncio
import socket
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn

from termnmt.errors import TermnmtError
from termnmt.server import limits
from termnmt.server.access import Access
from termnmt.server.app import App
from termnmt.server.service import Service


def listen(host: str, port: int) -> socket.socket:
    """Port 0 takes a free one. Connections wait until a `Server` runs."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        reason = (error.strerror or str(error)).partition(" (")[0]
        raise TermnmtError(
            f"cannot listen on {host}, port {port} ({reason}); see `host=` and `port=`"
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # else each answer waits 40 ms for an ACK
    return listener


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class Server(uvicorn.Server):
    """Set `should_exit` to stop once all work is done, and `force_exit` as well not to wait for it."""

    def __init__(self, service: Service, access: Access) -> None:
        self._service, self._app = service, App(service, access)
        # The access log would hold the texts that come in a query string.
        config = uvicorn.Config(
            self._app, lifespan="off", ws="none", access_log=False, log_config=None, proxy_headers=False
        )
        super().__init__(config)

    def serve_on(self, listener: socket.socket) -> None:
        """Blocks until the server has stopped, and closes its service."""
        try:
            self.run([listener])
        finally:
            self._service.close()
            self._app.close()

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # they are the caller's to handle

    async def on_tick(self, counter: int) -> bool:
        self._service.documents.remove_older(limits.DOCUMENT_SECONDS)
        return await super().on_tick(counter)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """The port stays open while there are documents to finish and to fetch."""
        self._app.is_stopping = True
        while self._service.documents.remove_older(limits.LAST_FETCH_SECONDS) and not self.force_exit:
            await asyncio.sleep(0.1)
        await super().shutdown(sockets)
