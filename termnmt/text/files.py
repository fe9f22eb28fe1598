"""Reading text files, and writing files whole or not at all."""

import codecs
import logging
import os
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import chardet

from termnmt.errors import StrPath, TermnmtError

logger = logging.getLogger(__name__)

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "big5hkscs", "cp1252"]
_LINE_END = re.compile(r"\r*\n|\r")  # not str.splitlines, which also breaks at U+2028 and form feed


def read_bytes(path: StrPath) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise TermnmtError(f"cannot be read ({error.strerror})", path) from None


def decode(data: bytes, name: StrPath, encoding: str | None = None) -> str:
    """The text of the file `name`, in `encoding` or else the one that chardet finds."""
    if encoding is None:
        found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)
        encoding = found["encoding"] or "utf-8"
        if not (data.isascii() or encoding.lower().startswith("utf")):
            logger.info("%s: read as %s", name, encoding)
    try:
        text = data.decode(encoding)
    except LookupError:
        raise TermnmtError(f"unknown encoding {encoding!r}") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise TermnmtError(f"not {encoding} text; save it as UTF-8 plain text", name, line) from None
    if "\0" in text:
        raise TermnmtError("not a text file; save it as UTF-8 plain text", name)
    return text.removeprefix("\ufeff")


def read_text(path: StrPath, encoding: str | None = None) -> str:
    return decode(read_bytes(path), path, encoding)


def split_lines(text: str) -> list[str]:
    lines = _LINE_END.split(text) if "\r" in text else text.split("\n")
    return lines if lines[-1] else lines[:-1]


def read_lines(path: StrPath, encoding: str | None = None) -> list[str]:
    return split_lines(read_text(path, encoding))


def stream_lines(stream: Any, name: str, encoding: str | None = None) -> Iterator[list[str]]:
    """The lines of a binary pipe, as many at a time as have arrived. It is UTF-8 unless told otherwise."""
    rest, count = "", 0
    try:
        for text in codecs.iterdecode(iter(lambda: stream.read1(1 << 20), b""), encoding or "utf-8-sig"):
            whole, line_end, rest = (rest + text).rpartition("\n")
            lines = split_lines(whole + line_end)
            count += len(lines)
            yield lines
    except LookupError:
        raise TermnmtError(f"unknown encoding {encoding!r}") from None
    except UnicodeDecodeError as error:
        line = count + error.object.count(b"\n", 0, error.start) + 1
        raise TermnmtError(f"not {error.encoding} text; name its --encoding", name, line) from None
    yield split_lines(rest)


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
