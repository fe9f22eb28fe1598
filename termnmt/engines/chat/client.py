"""Requests to one chat endpoint, and to no other address."""

import asyncio
import os
import re
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Any, NamedTuple

import httpx2
import msgspec
import openai

from termnmt.errors import TermnmtError

KEY_VARIABLE = "TERMNMT_API_KEY"

_RETRIES = 6  # of 429, 5xx and timeouts; without Retry-After, their waits add up to about 20 seconds
_MOST_TIMEOUTS = 3  # a request ends, with all its retries, after this many times the timeout
_CONNECT_SECONDS = 10
_OPTIONAL = ("max_tokens", "temperature")  # some reasoning models refuse these

Message = dict[str, str]


class Reply(NamedTuple):
    text: str
    is_complete: bool  # the model ended it, and no limit or filter did
    has_reasoning: bool


class _Part(msgspec.Struct):
    type: str
    text: str = ""


class _Message(msgspec.Struct):
    content: str | list[_Part] | None = None
    reasoning: Any = None
    reasoning_content: Any = None


class _Choice(msgspec.Struct):
    message: _Message
    finish_reason: str | None = None


class _Completion(msgspec.Struct):
    choices: list[_Choice]


class _Unreachable(openai.OpenAIError):
    """The client does not retry errors of this base class."""


class Endpoint:
    def __init__(self, url: str, model: str, timeout: float) -> None:
        """`url` is the base address, as in http://localhost:8080/v1. `timeout` is in seconds."""
        self.url, self.model, self.timeout = _checked_url(url), model, timeout
        self.has_answered = False
        self.refused_parameters: set[str] = set()
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not re.fullmatch("[!-~]*", self._key):
            raise TermnmtError(f"{KEY_VARIABLE} holds a space or another character that no key has")

    @asynccontextmanager
    async def connect(self) -> AsyncIterator["Connection"]:
        async with _HttpClient(self) as http:
            yield Connection(self, http)

    def headers(self) -> dict[str, str]:
        headers = {"Accept": "application/json", "Content-Type": "application/json", "User-Agent": "termnmt"}
        return headers | ({"Authorization": f"Bearer {self._key}"} if self._key else {})

    def error(self, message: str, detail: object = "") -> TermnmtError:
        """`detail` is the server's text, which may quote the key."""
        quoted = str(detail).replace(self._key, "***") if self._key else str(detail)
        quoted = " ".join(quoted.split())[:300]
        return TermnmtError(f"{message} ({quoted})" if quoted else message, self.url)


class _HttpClient(httpx2.AsyncClient):
    """Sends only our headers: the OpenAI client would add those of the OPENAI_* variables."""

    def __init__(self, endpoint: Endpoint) -> None:
        # A proxy could read plain HTTP, so one is used only for HTTPS, which it passes on encrypted.
        uses_proxy = endpoint.url.startswith("https:")
        limits = httpx2.Limits(max_connections=None, max_keepalive_connections=None)
        super().__init__(trust_env=uses_proxy, limits=limits)
        self._endpoint = endpoint

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        own = httpx2.Request(
            request.method,
            request.url,
            headers=self._endpoint.headers(),
            content=request.content,
            extensions=request.extensions,
        )
        try:
            response = await super().send(own, follow_redirects=False)
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            if self._endpoint.has_answered:  # it may be restarting
                raise
            raise _Unreachable(str(error) or "timed out") from None
        self._endpoint.has_answered = True
        return response


class Connection:
    def __init__(self, endpoint: Endpoint, http: httpx2.AsyncClient) -> None:
        self._endpoint = endpoint
        self._client = openai.AsyncOpenAI(
            base_url=endpoint.url,
            api_key="unused",
            http_client=http,
            max_retries=_RETRIES,
            timeout=httpx2.Timeout(endpoint.timeout, connect=_CONNECT_SECONDS),
        )

    async def complete(
        self, messages: Sequence[Message], temperature: float, max_tokens: int | None
    ) -> Reply:
        """The model's next message. A fault of the endpoint that outlasts the retries is a `TermnmtError`."""
        endpoint = self._endpoint
        wanted = {"temperature": temperature, "max_tokens": max_tokens}
        sent = {k: v for k, v in wanted.items() if v is not None and k not in endpoint.refused_parameters}
        body = {"model": endpoint.model, "messages": messages, "stream": False, **sent}
        try:
            async with asyncio.timeout(_MOST_TIMEOUTS * endpoint.timeout):
                response = await self._client.post("/chat/completions", body=body, cast_to=httpx2.Response)
        except openai.APIStatusError as error:
            if error.status_code == 400 and error.param in _OPTIONAL and error.param in sent:
                endpoint.refused_parameters.add(error.param)
                return await self.complete(messages, temperature, max_tokens)
            raise self._refusal(error) from None
        except (TimeoutError, openai.APITimeoutError):
            raise endpoint.error(
                f"gave no answer within {endpoint.timeout:g} s; raise `timeout=` or lower `concurrency=`"
            ) from None
        except openai.OpenAIError as error:
            raise endpoint.error(
                "cannot be reached; check that the server is running at this address",
                error.__cause__ or error,
            ) from None
        return self._decoded(response)

    def _decoded(self, response: httpx2.Response) -> Reply:
        try:
            choices = msgspec.json.decode(response.text, type=_Completion).choices
        except msgspec.DecodeError:
            raise self._endpoint.error("did not answer as a chat endpoint does", response.text) from None
        if not choices:
            return Reply("", True, False)
        message, content = choices[0].message, choices[0].message.content or ""
        text = content if isinstance(content, str) else "".join(p.text for p in content if p.type == "text")
        is_complete = choices[0].finish_reason in (None, "", "stop", "eos", "eos_token", "end_turn")
        return Reply(text, is_complete, bool(message.reasoning or message.reasoning_content))

    def _refusal(self, error: openai.APIStatusError) -> TermnmtError:
        status = error.status_code
        detail = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
        advice = ""
        if 300 <= status < 400:
            advice, detail = "; redirects are not followed", error.response.headers.get("Location")
        elif status in (401, 403):
            advice = f"; set {KEY_VARIABLE} to a key that it accepts"
        elif status == 404:
            advice = (
                f"; check that it has the model {self._endpoint.model!r}, and that the address ends in /v1"
            )
        elif status == 429:
            advice = "; try later, or lower `concurrency=`"
        return self._endpoint.error(f"answered with status {status}{advice}", detail or "")


def _checked_url(url: str) -> str:
    """No error quotes `url`, which may hold a password."""
    try:
        parsed = httpx2.URL(url.strip())
    except httpx2.InvalidURL:
        parsed = httpx2.URL()
    if parsed.scheme not in ("http", "https") or not parsed.host or (parsed.port or 0) > 65535:
        raise TermnmtError("`endpoint=` takes an address such as http://localhost:11434/v1")
    if parsed.userinfo or parsed.query or parsed.fragment:
        raise TermnmtError(f"`endpoint=` takes no password or query; a key belongs in {KEY_VARIABLE}")
    return str(parsed).rstrip("/").removesuffix("/chat/completions")
