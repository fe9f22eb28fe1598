"""Fetching a file over HTTP, within limits of time and size."""

from collections.abc import Callable
from http.client import HTTPException
from urllib.error import URLError
from urllib.request import Request, urlopen

from termnmt import __version__
from termnmt.errors import TermnmtError

OnProgress = Callable[[int, int | None], None]  # bytes so far, and in all if the server says

# manythings.org is reported to answer 406 to an agent that does not look like a browser's.
_HEADERS = {"User-Agent": f"Mozilla/5.0 (compatible; termnmt/{__version__})", "Accept": "*/*"}


def download(url: str, timeout: float, max_bytes: int, on_progress: OnProgress | None = None) -> bytes:
    """The file at `url`, of at most `max_bytes`. `timeout` is the longest wait for data, in seconds."""
    if not url.lower().startswith(("http://", "https://")):
        raise TermnmtError("an address must begin with http:// or https://", url)
    content = bytearray()
    try:
        with urlopen(Request(url, headers=_HEADERS), timeout=timeout) as response:
            total = response.length
            while chunk := response.read1(1 << 16):
                content += chunk
                if max(len(content), total or 0) > max_bytes:
                    raise TermnmtError(f"is larger than {max_bytes / 1e6:g} MB; see `max_megabytes=`", url)
                if on_progress:
                    on_progress(len(content), total)
    except (OSError, HTTPException, ValueError) as error:
        reason = error.reason if type(error) is URLError else error
        raise TermnmtError(f"cannot be downloaded ({reason}); `mirror=` names another address", url) from None
    if total and len(content) < total:
        raise TermnmtError(f"the download broke off after {len(content):,} of {total:,} bytes", url)
    return bytes(content)
