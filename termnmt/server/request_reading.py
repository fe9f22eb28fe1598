"""A request's parameters, whether they come as JSON, a form or the query string."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncGenerator, Iterable
from typing import Any
from urllib.parse import parse_qsl

import msgspec
from starlette.datastructures import Headers
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request

from termnmt.errors import TermnmtError
from termnmt.server import limits
from termnmt.server.refusal import Refusal

_MAY_BE_EMPTY = ("text", "q")  # any other empty parameter counts as absent


def too_large(most_bytes: int) -> Refusal:
    return Refusal(413, f"this request may have at most {most_bytes >> 20} MB")


async def read_parameters(request: Request, most_bytes: int) -> dict[str, Any]:
    """A field that a form repeats becomes a list, and a file becomes its bytes and `filename`."""
    body = await _read_body(request, most_bytes)
    try:
        given = _form(request.scope["query_string"])
        if request.headers.get("content-type", "").lower().startswith("multipart/"):
            given |= await _multipart(request.headers, body)
        elif body.lstrip().startswith((b"{", b"[")):
            given |= msgspec.json.decode(body, type=dict)
        else:
            given |= _form(body)
    except UnicodeError:
        raise TermnmtError("the request is not in UTF-8") from None
    except (ValueError, RecursionError, msgspec.DecodeError, MultiPartException) as error:
        raise TermnmtError(f"the request cannot be read: {error}") from None
    given = {name: v for name, v in given.items() if v is not None and (v != "" or name in _MAY_BE_EMPTY)}
    return given | request.path_params


async def _read_body(request: Request, most_bytes: int) -> bytes:
    body = bytearray()
    try:
        async with asyncio.timeout(limits.BODY_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > most_bytes:
                    raise too_large(most_bytes)
    except TimeoutError:
        raise Refusal(408, f"the request did not arrive within {limits.BODY_SECONDS} s") from None
    return bytes(body).removeprefix(b"\xef\xbb\xbf")


def _form(data: bytes) -> dict[str, Any]:
    return _grouped(parse_qsl(data.decode(), True, errors="strict", max_num_fields=limits.FORM_FIELDS))


class _InMemoryParser(MultiPartParser):
    spool_max_size = limits.DOCUMENT_BYTES


async def _multipart(headers: Headers, body: bytes) -> dict[str, Any]:
    async def stream() -> AsyncGenerator[bytes, None]:
        yield body

    form = await _InMemoryParser(headers, stream(), max_files=1, max_part_size=limits.GLOSSARY_BYTES).parse()
    fields = _grouped((name, value) for name, value in form.multi_items() if isinstance(value, str))
    if (file := form.get("file")) is not None and not isinstance(file, str):
        fields = {"filename": file.filename} | fields | {"file": await file.read()}
    await form.close()
    return fields


def _grouped(fields: Iterable[tuple[str, str]]) -> dict[str, Any]:
    values = defaultdict(list)
    for name, value in fields:
        values[name].append(value)
    return {name: found if found[1:] else found[0] for name, found in values.items()}
