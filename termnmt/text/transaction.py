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

UNCOMMITTED, _COMMITTED = ".termnmt-writing", ".termnmt-written"
_ATTEMPTS = 100

Found = TypeVar("Found")


def holds_file(folder: StrPath, name: str) -> bool:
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
    """Replace all of `files` or, if the process dies or the disk is full, none."""
    staged = Path(folder, UNCOMMITTED)
    try:
        settle(folder)
        for name, content in files.items():
            (staged / name).parent.mkdir(parents=True, exist_ok=True)
            with (staged / name).open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        _move(staged, Path(folder, _COMMITTED))
        settle(folder)
    except OSError as error:
        raise TermnmtError(
            f"cannot be written ({error.strerror}); any earlier save is intact", folder
        ) from None
    finally:
        shutil.rmtree(staged, ignore_errors=True)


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
