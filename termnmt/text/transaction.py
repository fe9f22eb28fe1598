"""Files in one folder that change together or not at all.

A save writes them into one hidden subfolder, commits by renaming that, and then moves them into place.
Readers prefer a committed file that has not been moved yet.
"""

import os
import shutil
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TypeVar

from termnmt.errors import StrPath, TermnmtError
from termnmt.text.outputs import staging, status, writing

UNCOMMITTED, _COMMITTED = ".termnmt-writing", ".termnmt-written"
_ATTEMPTS = 100

Found = TypeVar("Found")


def holds_file(folder: StrPath, name: str) -> bool:
    """Whether the latest save in `folder` has the file `name`."""
    return _newest(folder, name, os.stat) is not None


def read_files(folder: StrPath, names: Iterable[str]) -> dict[str, bytes]:
    """Those of `names` that exist, all from one save even if another is under way."""
    names = list(names)
    for _ in range(_ATTEMPTS):
        with ExitStack() as stack:
            opened = {
                name: _newest(folder, name, lambda path: stack.enter_context(path.open("rb")))
                for name in names
            }
            before = [file and os.fstat(file.fileno()).st_ino for file in opened.values()]
            if before == [_newest(folder, name, lambda path: path.stat().st_ino) for name in names]:
                return {name: file.read() for name, file in opened.items() if file}
    raise TermnmtError("keeps changing while it is read; try again", folder)


def _newest(folder: StrPath, name: str, use: Callable[[Path], Found]) -> Found | None:
    for path in (Path(folder, _COMMITTED, name), Path(folder, name)):
        try:
            return use(path)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            raise TermnmtError(f"cannot be read ({error.strerror})", Path(folder, name)) from None
    return None


def write_files(folder: StrPath, files: Mapping[str, bytes]) -> None:
    """Replace all of `files`, given by name, or none if the process dies or the disk is full."""
    staged = Path(folder, UNCOMMITTED)
    try:
        settle(folder)
        for name, content in files.items():
            (staged / name).parent.mkdir(parents=True, exist_ok=True)
            with staging(staged / name, Path(folder, name)):
                (staged / name).write_bytes(content)
        _move(staged, Path(folder, _COMMITTED))
        settle(folder)
    except OSError as error:
        intact = "; the earlier save is intact" * any(os.path.isfile(Path(folder, name)) for name in files)
        raise TermnmtError(f"cannot be written ({error.strerror}){intact}", folder) from None
    finally:
        shutil.rmtree(staged, ignore_errors=True)


def check_new_folder(folder: StrPath) -> None:
    """Refuse, before any work is done, a `folder` that is neither new nor empty."""
    with writing(folder):
        if status(folder) and (not os.path.isdir(folder) or set(os.listdir(folder)) - {UNCOMMITTED}):
            raise TermnmtError("already exists; choose a new or empty folder", folder)


def write_new_folder(folder: StrPath, files: Mapping[str, bytes]) -> None:
    """`write_files` into a new or empty `folder`, for programs that know nothing of the hidden subfolders."""
    check_new_folder(folder)
    is_new = not os.path.exists(folder)
    try:
        write_files(folder, files)
    except BaseException:
        with suppress(OSError):
            settle(folder)
            if is_new:
                os.rmdir(folder)
        raise


def settle(folder: StrPath) -> None:
    """Complete a save that was committed, and discard one that was not."""
    committed = Path(folder, _COMMITTED)
    for path in [path for path in committed.rglob("*") if path.is_file()]:
        target = Path(folder, path.relative_to(committed))
        target.parent.mkdir(exist_ok=True)
        _move(path, target)
    for leftover in (committed, Path(folder, UNCOMMITTED)):
        shutil.rmtree(leftover, ignore_errors=True)


def _move(source: Path, target: Path) -> None:
    for _ in range(_ATTEMPTS):
        with suppress(PermissionError):  # on Windows, for as long as a reader has the file open
            return os.replace(source, target)
        time.sleep(0.05)
    os.replace(source, target)
