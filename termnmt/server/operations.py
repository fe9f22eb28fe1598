"""How a route is declared, and the OpenAPI description that follows from the declarations."""

import inspect
import re
import threading
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, get_type_hints

import msgspec

from termnmt import __version__
from termnmt.server import limits
from termnmt.server.service import Service


class Call(NamedTuple):
    service: Service
    cancel: threading.Event  # is set once the client has gone


class Parameters(msgspec.Struct, kw_only=True):
    """A request's parameters, from its path, query string and body together."""


class Reply(NamedTuple):
    """An answer that is not JSON."""

    content: bytes
    media_type: str


# Runs in a worker thread, and returns a `Reply`, None, or what is sent as JSON.
Handler = Callable[[Call, Any], Any]


class Operation(NamedTuple):
    method: str
    path: str
    handler: Handler
    parameters: type[Parameters]
    status: int
    body_bytes: int
    needs_key: bool
    while_stopping: bool


class Operations(list[Operation]):
    def route(
        self,
        route: str,
        *,
        status: int = 200,
        body_bytes: int = limits.TEXT_BYTES,
        needs_key: bool = True,
        while_stopping: bool = False,
    ) -> Callable[[Handler], Handler]:
        """Declare a handler for a `route` such as "GET /health". Its annotation names its parameters."""

        def add(handler: Handler) -> Handler:
            method, path = route.split()
            given = get_type_hints(handler)["given"]
            self.append(
                Operation(method, path, handler, given, status, body_bytes, needs_key, while_stopping)
            )
            return handler

        return add


def openapi(operations: Sequence[Operation]) -> dict[str, Any]:
    paths: dict[str, dict[str, Any]] = {}
    schemas: dict[str, Any] = {}
    for operation in operations:
        _, parts = msgspec.json.schema_components(
            [operation.parameters], ref_template="#/components/schemas/{name}"
        )
        own = parts.pop(operation.parameters.__name__)
        paths.setdefault(operation.path, {})[operation.method.lower()] = _described(operation, own)
        schemas |= parts
    return {
        "openapi": "3.1.0",
        "info": {"title": "termnmt", "version": __version__},
        "paths": paths,
        "components": {"schemas": schemas, "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}},
    }


def _described(operation: Operation, schema: dict[str, Any]) -> dict[str, Any]:
    fields, required = schema["properties"], schema["required"]
    in_path, has_body = re.findall(r"\{(\w+)\}", operation.path), operation.method not in ("GET", "DELETE")
    described: dict[str, Any] = {
        "description": inspect.getdoc(operation.handler),
        "tags": [operation.handler.__module__.rpartition(".")[2]],
        "security": [{"key": []}] if operation.needs_key else [],
        "parameters": [
            {"name": name, "in": "path" if name in in_path else "query", "required": name in required}
            | {"schema": fields.pop(name)}
            for name in (in_path if has_body else list(fields))
        ],
        "responses": {
            str(operation.status): {"description": "Success."},
            "4XX": {"description": "A JSON object with the reason, as both `message` and `error`."},
        },
    }
    if has_body:
        schema["required"] = [name for name in required if name in fields]
        if "file" in fields:
            fields["file"] = {"type": "string", "format": "binary"}
        kind = "multipart/form-data" if "file" in fields else "application/json"
        described["requestBody"] = {"required": True, "content": {kind: {"schema": schema}}}
    return described
