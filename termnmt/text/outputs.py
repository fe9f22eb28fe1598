"""Writing files whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from termnmt.errors import StrPath, TermnmtError


def check_output(path: StrPath, inputs: Iterable[StrPath | None] = ()) -> None:
    """Refuse, before any work is done, an output that cannot be written or is one of the inputs."""
    path = Path(path)
    if path.is_dir():
        raise TermnmtError("is a folder, not a file to write", path)
    if not path.parent.is_dir():
        raise TermnmtError(f"the folder {path.parent} does not exist", path)
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise TermnmtError("cannot be written (Permission denied)", path)
    if path.is_file() and any(other and Path(other).exists() and path.samefile(other) for other in inputs):
        raise TermnmtError("is also an input; choose another output file", path)


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """A temporary path that takes the place of `path` once the block has ended without an error."""
    if Path(path).exists() and not Path(path).is_file():  # a device or pipe cannot be replaced
        yield Path(path)
        return
    target = Path(path).resolve()
    temporary = target.with_name(f".{uuid.uuid4().hex[:8]}.{target.name[-60:]}")
    try:
        yield temporary
        with temporary.open("rb+") as file:  # some file systems report a full disk only now
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, temporary)
        os.replace(temporary, target)
    except OSError as error:
        raise TermnmtError(f"cannot be written ({error.strerror})", path) from None
    finally:
        with suppress(OSError):
            temporary.unlink()


def write_lines(path: StrPath, lines: Iterable[str]) -> None:
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(line + "\n" for line in lines)
