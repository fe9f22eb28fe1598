"""The ASGI application: it admits a request, reads it, and runs its handler in a thread."""

import asyncio
import threading
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from importlib.resources import files
from typing import Any

import msgspec
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from termnmt.errors import TermnmtError
from termnmt.server import limits
from termnmt.server.access import KEY_PARAMETERS, Access
from termnmt.server.operations import Call, Operation, Reply, openapi
from termnmt.server.refusal import Refusal, as_refusal
from termnmt.server.request_reading import read_parameters, too_large
from termnmt.server.routes import deepl_documents, deepl_glossaries, deepl_text, libretranslate, native
from termnmt.server.service import Service

OPERATIONS = [
    operation
    for module in (native, deepl_text, deepl_glossaries, deepl_documents, libretranslate)
    for operation in module.operations
]

_PAGE = {
    "/": ("index.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    "/page.js": ("page.js", "text/javascript"),
    "/messages.js": ("messages.js", "text/javascript"),
}
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}


class App:
    def __init__(self, service: Service, access: Access) -> None:
        self.is_stopping = False
        self._service, self._access = service, access
        self._threads = ThreadPoolExecutor(limits.OPEN_REQUESTS, "termnmt-request")
        self._open_requests = self._open_bytes = 0
        folder = files("termnmt.server") / "page"
        fixed = {path: Reply((folder / name).read_bytes(), kind) for path, (name, kind) in _PAGE.items()}
        fixed |= {"/openapi.json": _json(openapi(OPERATIONS)), "/health": _json({"status": "ok"})}
        by_path: dict[str, dict[str, Operation]] = defaultdict(dict)
        for operation in OPERATIONS:
            by_path[operation.path][operation.method] = operation
        routes = [Route(path, partial(self._answer, found), methods=found) for path, found in by_path.items()]
        routes += [Route(path, partial(_send, reply)) for path, reply in fixed.items()]
        router = Starlette(routes=routes, exception_handlers={HTTPException: _no_route})
        self._app = CORSMiddleware(router, access.origins, allow_methods=["*"], allow_headers=["*"])

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            self._access.check_sender(Request(scope).headers, scope["path"])
        except Refusal as refusal:
            await _refuse(refusal)(scope, receive, send)
        else:
            await self._app(scope, receive, send)

    def close(self) -> None:
        self._threads.shutdown()

    async def _answer(self, by_method: dict[str, Operation], request: Request) -> Response:
        operation = by_method["GET" if request.method == "HEAD" else request.method]
        try:
            if self.is_stopping and not operation.while_stopping:
                raise Refusal(503, "the server is stopping")
            if (
                operation.needs_key and operation.body_bytes > limits.TEXT_BYTES
            ):  # before a large body is read
                self._access.check_key(request.headers, request.query_params)
            with self._admitted(request, operation.body_bytes):
                given = await read_parameters(request, operation.body_bytes)
                if operation.needs_key:
                    self._access.check_key(request.headers, given)
                return _response(await self._run(operation, given, request), operation.status)
        except ClientDisconnect:
            return Response(status_code=400)
        except Exception as error:
            return _refuse(as_refusal(error))

    @contextmanager
    def _admitted(self, request: Request, most_bytes: int) -> Iterator[None]:
        is_chunked = "transfer-encoding" in request.headers
        size = most_bytes if is_chunked else int(request.headers.get("content-length", 0))
        if size > most_bytes:
            raise too_large(most_bytes)
        if self._open_requests >= limits.OPEN_REQUESTS or self._open_bytes + size > limits.OPEN_BYTES:
            raise Refusal(429, "too many requests are waiting; try again later")
        self._open_requests += 1
        self._open_bytes += size
        try:
            yield
        finally:
            self._open_requests -= 1
            self._open_bytes -= size

    async def _run(self, operation: Operation, given: dict[str, Any], request: Request) -> Reply | None:
        call = Call(self._service, threading.Event())
        disconnection = asyncio.ensure_future(request.receive())  # all that can follow the body
        disconnection.add_done_callback(lambda _: call.cancel.set())
        try:
            return await asyncio.wrap_future(self._threads.submit(_handle, operation, call, given))
        finally:
            disconnection.cancel()


def _handle(operation: Operation, call: Call, given: dict[str, Any]) -> Reply | None:
    given = {name: value for name, value in given.items() if name not in KEY_PARAMETERS}
    try:
        parameters = msgspec.convert(given, operation.parameters, strict=False, builtin_types=[bytes])
    except msgspec.ValidationError as error:
        raise TermnmtError(f"bad parameter: {str(error)[:300]}") from None
    result = operation.handler(call, parameters)
    return result if result is None or isinstance(result, Reply) else _json(result)


def _json(value: object) -> Reply:
    return Reply(msgspec.json.encode(value), "application/json")


def _response(reply: Reply | None, status: int = 200) -> Response:
    content, media_type = reply or (None, None)
    return Response(content, status, _HEADERS | ({"Retry-After": "1"} if status == 429 else {}), media_type)


def _refuse(refusal: Refusal) -> Response:
    reason = str(refusal).encode(errors="replace").decode()
    return _response(_json({"message": reason, "error": reason}), refusal.status)  # DeepL's, LibreTranslate's


async def _send(reply: Reply, request: Request) -> Response:
    return _response(reply)


async def _no_route(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    response = _refuse(Refusal(error.status_code, f"{error.detail.lower()}; /openapi.json lists the routes"))
    response.headers.update(error.headers or {})
    return response
