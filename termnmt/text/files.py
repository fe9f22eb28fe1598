"""Reading text files, and writing files whole or not at all."""

import codecs
import gzip
import io
import logging
import os
import re
import shutil
import uuid
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import chardet

from termnmt.errors import StrPath, TermnmtError

logger = logging.getLogger(__name__)

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "big5hkscs", "cp1252"]
_LINE_END = re.compile(r"(?<!\r)\r*\n")  # not str.splitlines, which also breaks at U+2028 and form feed
_NOT_ASCII = re.compile(r"[^\0-\x7f].{0,20}")
MAX_UNPACKED = 256 * 2**20


def read_bytes(path: StrPath) -> bytes:
    """The contents of a file, unpacked if it is gzip."""
    try:
        data = Path(path).read_bytes()
    except OSError as error:
        raise TermnmtError(f"cannot be read ({error.strerror})", path) from None
    if not data.startswith(b"\x1f\x8b"):
        return data
    try:
        data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_UNPACKED + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise TermnmtError(f"is a damaged gzip file ({error})", path) from None
    if len(data) > MAX_UNPACKED:
        raise TermnmtError(f"holds more than {MAX_UNPACKED >> 20} MB; unpack it first", path)
    return data


def decode(data: bytes, name: StrPath, encoding: str | None = None) -> str:
    """The text of the file `name`, in `encoding` or else the one that chardet finds."""
    guessed = encoding is None
    if encoding is None:
        found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)
        encoding = found["encoding"] or "utf-8"
    try:
        text = data.decode(encoding)
    except LookupError:
        raise TermnmtError(f"unknown encoding {encoding!r}") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise TermnmtError(f"not {encoding} text; save it as UTF-8 plain text", name, line) from None
    if "\0" in text:
        raise TermnmtError("not a text file; save it as UTF-8 plain text", name)
    if guessed and not encoding.lower().startswith("utf") and (sample := _NOT_ASCII.search(text)):
        # Damaged UTF-8 also comes out as a legacy encoding, so the reader is shown what became of it.
        message = "%s: read as %s, giving %r; if that is garbled, name its --encoding"
        logger.warning(message, name, encoding, sample[0])
    return text.removeprefix("\ufeff")


def read_text(path: StrPath, encoding: str | None = None) -> str:
    return decode(read_bytes(path), path, encoding)


def split_lines(text: str) -> list[str]:
    """A lone carriage return ends a line only where most lines end so; elsewhere it is read as a space."""
    if "\r" in text:
        text = _LINE_END.sub("\n", text + "\n" * text.endswith("\r") if "\n" in text else text)
        text = text.replace("\r", "\n" if text.count("\r") > text.count("\n") else " ")
    lines = text.split("\n")
    return lines if lines[-1] else lines[:-1]


def read_lines(path: StrPath, encoding: str | None = None) -> list[str]:
    return split_lines(read_text(path, encoding))


def stream_lines(stream: Any, name: str, encoding: str | None = None) -> Iterator[list[str]]:
    """The lines of a binary pipe, as many at a time as have arrived. It is UTF-8 unless told otherwise."""
    rest, count = "", 0
    try:
        for text in codecs.iterdecode(iter(lambda: stream.read1(1 << 20), b""), encoding or "utf-8-sig"):
            whole, line_end, rest = (rest + text).rpartition("\n")
            lines = split_lines(_LINE_END.sub("\n", whole + line_end).replace("\r", " "))
            count += len(lines)
            yield lines
    except LookupError:
        raise TermnmtError(f"unknown encoding {encoding!r}") from None
    except UnicodeDecodeError as error:
        line = count + error.object.count(b"\n", 0, error.start) + 1
        raise TermnmtError(f"not {error.encoding} text; name its --encoding", name, line) from None
    yield split_lines(rest.rstrip("\r").replace("\r", " ") if count else rest)


def read_parallel(*paths: StrPath, encoding: str | None = None) -> list[list[str]]:
    """The lines of files that must correspond line by line."""
    files = [read_lines(path, encoding) for path in paths]
    for path, lines in zip(paths, files):
        if len(lines) != len(files[0]):
            raise TermnmtError(
                f"has {len(lines):,} lines but {paths[0]} has {len(files[0]):,}; "
                "the files must correspond line by line",
                path,
            )
    return files


def check_output(path: StrPath, inputs: Iterable[StrPath | None] = ()) -> None:
    """Refuse, before any work is done, an output that cannot be written or is one of the inputs."""
    path = Path(path)
    if path.is_dir():
        raise TermnmtError("is a folder, not a file to write", path)
    if not path.parent.is_dir():
        raise TermnmtError(f"the folder {path.parent} does not exist", path)
    if path.is_file() and any(other and Path(other).exists() and path.samefile(other) for other in inputs):
        raise TermnmtError("is also an input; choose another output file", path)


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """A temporary path that takes the place of `path` once the block has ended without an error."""
    if Path(path).exists() and not Path(path).is_file():  # a device or pipe cannot be replaced
        yield Path(path)
        return
    target = Path(path).resolve()
    temporary = target.with_name(f".{uuid.uuid4().hex[:8]}.{target.name}")
    try:
        yield temporary
        if target.exists():
            shutil.copymode(target, temporary)
        os.replace(temporary, target)
    except OSError as error:
        raise TermnmtError(f"cannot be written ({error.strerror})", path) from None
    finally:
        temporary.unlink(missing_ok=True)


def write_lines(path: StrPath, lines: Iterable[str]) -> None:
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(line + "\n" for line in lines)
