"""Writing files whole or not at all."""

import os
import shutil
import stat
import sys
import tempfile
import uuid
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from termnmt.errors import StrPath, TermnmtError

_STREAMS = {1: "standard output", 2: "standard error"}


def check_outputs(paths: Iterable[StrPath | None], inputs: Iterable[StrPath | None] = ()) -> None:
    """Refuse, before any work is done, outputs that cannot be written or would destroy another file.

    `paths` are all that one job writes, and `inputs` all that it reads. None in either is passed over.
    """
    read = {_file_id(path) for path in inputs if path and os.path.exists(path)}
    streams = {_file_id(number): name for number, name in _STREAMS.items()}
    written: dict[Hashable, StrPath] = {}
    for path in filter(None, paths):
        _check_writable(path)
        if (file := _file_id(path)) is None:
            continue
        if file in read:
            raise TermnmtError("is also an input; choose another output file", path)
        if file in written:
            raise TermnmtError(f"is the same file as {written[file]}; each output needs its own", path)
        if file in streams and _descriptor(path) is None:
            raise TermnmtError(f"is also where {streams[file]} goes; each output needs its own file", path)
        written[file] = path


def check_output(path: StrPath, inputs: Iterable[StrPath | None] = ()) -> None:
    """`check_outputs` for a job that writes only `path`."""
    check_outputs([path], inputs)


@contextmanager
def writing(path: StrPath) -> Iterator[None]:
    """Report an OSError of the block as a failure to write `path`."""
    try:
        yield
    except OSError as error:
        raise TermnmtError(f"cannot be written ({error.strerror})", path) from None


def status(path: StrPath | int) -> os.stat_result | None:
    """None if there is no such file. Unlike `Path.exists`, it raises on a loop of symbolic links."""
    try:
        return os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None


def _check_writable(path: StrPath) -> None:
    with writing(path):
        found = status(path)
    if found and stat.S_ISDIR(found.st_mode):
        raise TermnmtError("is a folder, not a file to write", path)
    folder = Path(os.path.realpath(path) if os.path.islink(path) else path).parent
    if not found and not folder.is_dir():
        raise TermnmtError(f"the folder {folder} does not exist", path)
    if _descriptor(path) is None and not os.access(path if found else folder, os.W_OK):
        raise TermnmtError("cannot be written (Permission denied)", path)


def _file_id(path: StrPath | int) -> Hashable | None:
    """Equal for all names of one file, even before it exists. None for a device or pipe: it can be shared."""
    try:
        found = os.stat(path)
    except OSError:
        if isinstance(path, int):
            return None
        name = os.path.realpath(path)
        return name.casefold() if sys.platform in ("darwin", "win32") else name
    return (found.st_dev, found.st_ino) if stat.S_ISREG(found.st_mode) else None


def _descriptor(path: StrPath) -> int | None:
    """The file descriptor that a name such as /dev/stdout or /dev/fd/3 stands for. `path` is no loop."""
    path = Path(path)
    while not (path.name.isdecimal() and os.path.realpath(path.parent) == os.path.realpath("/dev/fd")):
        if not path.is_symlink():
            return None
        path = path.parent / path.readlink()
    return int(path.name)


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """A temporary file that takes the place of `path` once the block has ended without an error.

    A device or pipe is written directly. A file that the shell opened, as /dev/stdout, is added to.
    """
    with writing(path):
        found = status(path)
    if found and not stat.S_ISREG(found.st_mode):
        yield Path(path)
    elif (descriptor := _descriptor(path)) is not None:
        with writing(path), tempfile.TemporaryDirectory() as folder:
            yield (temporary := Path(folder, Path(path).name))
            with temporary.open("rb") as content, open(descriptor, "wb", closefd=False) as stream:
                shutil.copyfileobj(content, stream)
    else:
        target = Path(os.path.realpath(path))
        temporary = target.with_name(f".{uuid.uuid4().hex[:8]}.{target.name[-60:]}")
        try:
            with writing(path):
                with staging(temporary, target):
                    yield temporary
                os.replace(temporary, target)
        finally:
            with suppress(OSError):
                temporary.unlink()


@contextmanager
def staging(temporary: Path, target: Path) -> Iterator[None]:
    """Create `temporary` for the block to fill, then flush it to disk with the permissions of `target`.

    Where `target` exists, nobody else can read `temporary` until then.
    """
    old = status(target)
    temporary.touch(0o600 if old else 0o666, exist_ok=False)
    yield
    with temporary.open("rb+") as file:  # some file systems report a full disk only now
        os.fsync(file.fileno())
    if not old:
        return
    if hasattr(os, "chown"):
        with suppress(OSError):
            os.chown(temporary, -1, old.st_gid)
            os.chown(temporary, old.st_uid, -1)  # only root may
    if temporary.stat().st_gid == old.st_gid:
        shutil.copystat(target, temporary)  # with any access control list
        os.utime(temporary)
    else:  # the new group gets only what everyone had
        temporary.chmod(old.st_mode & 0o707 | old.st_mode & (old.st_mode & 0o007) << 3)


def write_lines(path: StrPath, lines: Iterable[str]) -> None:
    """Replace `path` by `lines`, which have no line ends, in UTF-8."""
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(line + "\n" for line in lines)
