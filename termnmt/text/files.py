"""Reading text files."""

import gzip
import io
import os
import re
import shutil
import tempfile
import zlib
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from typing import IO, Any

from termnmt.errors import StrPath, TermnmtError
from termnmt.language.wording import counted
from termnmt.text import limits
from termnmt.text.encodings import decode_blocks, detect_encoding

_GZIP = b"\x1f\x8b"
_CRLF = re.compile(r"(?<!\r)\r+\n")
_SAMPLE_BYTES = 2**16
_CHUNK_BYTES, _CHUNK_LINES = 2 * 2**20, 20_000


@contextmanager
def _reading(name: StrPath) -> Iterator[None]:
    try:
        yield
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise TermnmtError(f"is a damaged gzip file ({error})", name) from None
    except OSError as error:
        raise TermnmtError(f"cannot be read ({error.strerror})", name) from None


def _blocks(file: IO[bytes], name: StrPath, start: int = 0, size: int | None = None) -> Iterator[bytes]:
    """From `start` on, unpacked if it is gzip. A block ends with a line, unless that is very long."""
    file.seek(start)
    packed, size = file.read(2) == _GZIP, size or _CHUNK_BYTES
    file.seek(start)
    source = gzip.GzipFile(fileobj=file, mode="rb") if packed else file
    while block := source.read(size) + source.readline(size):
        if packed:
            limits.check_unpacked(source.tell(), name)
        yield block


def read_bytes(path: StrPath) -> bytes:
    """The contents of a file, unpacked if it is gzip."""
    with _reading(path):
        data = Path(path).read_bytes()
        return b"".join(_blocks(io.BytesIO(data), path)) if data.startswith(_GZIP) else data


def decode(data: bytes, name: StrPath, encoding: str | None = None) -> str:
    """The text of the file `name`, in `encoding` or else the one that is detected."""
    with _reading(name):
        file = io.BytesIO(data)
        encoding = encoding or detect_encoding(_blocks(file, name, size=_SAMPLE_BYTES), name)
        return "".join(decode_blocks(_blocks(file, name), name, encoding))


def read_text(path: StrPath, encoding: str | None = None) -> str:
    return decode(read_bytes(path), path, encoding)


def split_lines(text: str) -> list[str]:
    """Unlike str.splitlines, it does not break at U+2028 or form feed."""
    return list(chain.from_iterable(_line_chunks([text], _returns_end_lines([text]))))


def read_lines(path: StrPath, encoding: str | None = None) -> list[str]:
    lines = split_lines(read_text(path, encoding))
    limits.check_lines(lines, path)
    return lines


def read_chunks(
    name: StrPath, encoding: str | None = None, file: IO[bytes] | None = None
) -> Iterator[list[str]]:
    """`read_lines` in chunks, in constant memory. Whatever is wrong with the file is raised by this call.

    An open `file` is read in place of the one called `name`.
    """
    chunks = _checked_chunks(name, encoding, file)
    next(chunks)
    return chunks


def _checked_chunks(name: StrPath, encoding: str | None, given: IO[bytes] | None) -> Iterator[list[str]]:
    """An empty chunk once the whole file is checked, and then its lines."""
    with _reading(name), ExitStack() as stack:
        file = given or stack.enter_context(Path(name).open("rb"))
        if not file.seekable():  # a named pipe
            pipe, file = file, stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(pipe, file)
            file.seek(0)
        start = file.tell()
        encoding = encoding or detect_encoding(_blocks(file, name, start, _SAMPLE_BYTES), name)

        def texts() -> Iterator[str]:
            return decode_blocks(_blocks(file, name, start), name, encoding)

        returns_end_lines = _returns_end_lines(texts())

        def chunks() -> Iterator[list[str]]:
            return _line_chunks(texts(), returns_end_lines, name)

        deque(chunks(), maxlen=0)
        yield []
        yield from chunks()


def stream_lines(stream: Any, name: str, encoding: str | None = None) -> Iterator[list[str]]:
    """The lines of a binary pipe, as many at a time as have arrived. Its encoding is not detected."""
    blocks = iter(lambda: stream.read1(_CHUNK_BYTES), b"")
    return _line_chunks(decode_blocks(blocks, name, encoding), False, name)


def _without_crlf(texts: Iterable[str]) -> Iterator[str]:
    held, has_newline = 0, False  # `held` counts the carriage returns that a line feed may yet follow
    for text in texts:
        body = text.rstrip("\r")
        if body:
            has_newline = has_newline or "\n" in body
            yield _CRLF.sub("\n", "\r" * held + body) if held or "\r" in body else body
            held = 0
        held += len(text) - len(body)
    if held:
        yield "\n" if has_newline else "\r" * held


def _returns_end_lines(texts: Iterable[str]) -> bool:
    """A lone carriage return ends a line only where most lines end so; elsewhere it is read as a space."""
    return sum(text.count("\r") - text.count("\n") for text in _without_crlf(texts)) > 0


def _line_chunks(
    texts: Iterable[str], returns_end_lines: bool, name: StrPath | None = None
) -> Iterator[list[str]]:
    """The lines of a text that comes in pieces. With the file's `name`, their lengths are checked."""
    rest, count = "", 0
    for text in _without_crlf(texts):
        text = rest + (text.replace("\r", "\n") if returns_end_lines else text)
        *lines, last = text.replace("\r", " ").split("\n")
        rest = text[len(text) - len(last) :]
        if name is not None:
            limits.check_lines([*lines, rest], name, count + 1)
        count += len(lines)
        for first in range(0, len(lines), _CHUNK_LINES):
            yield lines[first : first + _CHUNK_LINES]
    if "\r" in rest and not count:  # a pipe that has ended without a line feed
        yield from _line_chunks([rest], True)
    elif rest:
        yield [rest.replace("\r", " ")]


def read_parallel(*paths: StrPath, encoding: str | None = None) -> list[list[str]]:
    """The lines of files that must correspond line by line."""
    files = [read_lines(path, encoding) for path in paths]
    for path, lines in zip(paths, files):
        if len(lines) != len(files[0]):
            raise TermnmtError(
                f"has {counted(len(lines), 'line')} but {paths[0]} has {len(files[0]):,}; "
                "the files must correspond line by line",
                path,
            )
    return files


def path_list(paths: StrPath | Sequence[StrPath]) -> list[StrPath]:
    """For an argument that takes one path or several."""
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)
