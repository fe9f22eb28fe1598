"""Who may use the server."""

import secrets
from collections.abc import Collection, Mapping
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from termnmt.errors import TermnmtError
from termnmt.server.refusal import Refusal

KEY_PARAMETERS = ("auth_key", "api_key")  # DeepL's and LibreTranslate's


class Access:
    def __init__(
        self,
        host: str = "127.0.0.1",
        key: str | None = None,
        allow_host: Collection[str] = (),
        allow_origin: Collection[str] = (),
    ) -> None:
        """
        Args:
            host: The address to listen on. Any but loopback needs a key.
            key: What clients must send. Without one, any key or none is taken.
            allow_host: Further names under which the server may be reached.
            allow_origin: Other web pages that may use it, as in "https://example.org".
        """
        self.host, self._key = host, (key or "").strip()
        self._is_local = _is_loopback(host)
        if not self._is_local and not self._key:
            raise TermnmtError(f"other computers can reach {host or 'every address'}, so it needs a `key=`")
        for name in allow_host:
            if not _host_name(name) or "*" in name:
                raise TermnmtError(f"`allow_host=` takes a name such as mt.example.org, not {name!r}")
        self._hosts = {host.lower(), *map(_host_name, allow_host)}
        self.origins = [origin.lower().rstrip("/") for origin in allow_origin]
        for origin in self.origins:
            if not _host_name(origin.partition("://")[2]) or "*" in origin:
                raise TermnmtError(
                    f"`allow_origin=` takes an origin such as https://example.org, not {origin!r}"
                )

    def check_sender(self, headers: Mapping[str, str], path: str) -> None:
        """Refuse what another web page made a browser send, also after it pointed its own name here."""
        host = headers.get("host", "").lower()
        name = _host_name(host)
        if not (
            name and (_is_loopback(name) or name in self._hosts or (not self._is_local and _is_address(name)))
        ):
            raise Refusal(403, "the server does not answer to this Host; whoever runs it can allow the name")
        if (origin := headers.get("origin")) is not None:
            is_allowed = origin.lower() in (f"http://{host}", f"https://{host}", *self.origins)
        else:  # a link to the page is harmless
            is_allowed = headers.get("sec-fetch-site") not in ("cross-site", "same-site") or path == "/"
        if not is_allowed:
            raise Refusal(403, "other web pages may not use this server; whoever runs it can allow an Origin")

    def check_key(self, headers: Mapping[str, str], parameters: Mapping[str, Any]) -> None:
        sent = [headers.get("authorization", "").partition(" ")[2], *map(parameters.get, KEY_PARAMETERS)]
        keys = [key.strip().encode() for key in sent if isinstance(key, str)]
        if self._key and not any(secrets.compare_digest(key, self._key.encode()) for key in keys):
            raise Refusal(403, "the key is missing or wrong")


def _host_name(host: str) -> str | None:
    """Without its port. None unless `host` is only a name and a port."""
    try:
        parts = urlsplit(f"//{host}")
    except ValueError:
        return None
    return parts.hostname if parts.netloc == host and "@" not in host else None


def _is_address(name: str) -> bool:
    try:
        return ip_address(name) is not None
    except ValueError:
        return False


def _is_loopback(name: str) -> bool:
    return name.lower() == "localhost" or (_is_address(name) and ip_address(name).is_loopback)
