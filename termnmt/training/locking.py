"""Claiming the model folder for one run."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from termnmt.errors import StrPath, TermnmtError
from termnmt.models.folder import holds_model
from termnmt.text.transaction import UNCOMMITTED, settle
from termnmt.training.checkpoint import holds_run

_LOCK = ".termnmt-lock"


@contextmanager
def claimed(folder: StrPath, *, overwrite: bool, resume: bool) -> Iterator[None]:
    """Refuse a folder that cannot be written, is in use, or holds what the run was not told to replace.

    `overwrite` allows any contents, and `resume` a saved run. The folder is locked until the block ends.
    """
    folder = Path(folder)
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise TermnmtError(
            f"cannot be a model folder, since {nearest} is no folder that can be written", folder
        )
    if not (folder / _LOCK).exists():  # not even a lock goes into a folder that is refused
        _check_contents(folder, overwrite, resume)
    with ExitStack() as stack:
        try:
            if not folder.exists():
                folder.mkdir(parents=True, exist_ok=True)
                stack.callback(_remove_if_unused, folder)
            stack.enter_context(FileLock(folder / _LOCK, timeout=0))
            _check_contents(folder, overwrite, resume)
            settle(folder)
        except Timeout:
            stack.pop_all()
            raise TermnmtError(
                "another run is training here; wait for it, or choose another `model=`", folder
            ) from None
        except OSError as error:
            raise TermnmtError(f"cannot be written ({error.strerror})", folder) from None
        yield


def _is_unused(folder: Path) -> bool:
    return not folder.exists() or all(path.name in (_LOCK, UNCOMMITTED) for path in folder.iterdir())


def _remove_if_unused(folder: Path) -> None:
    with suppress(OSError):
        with FileLock(folder / _LOCK, timeout=0):
            if not _is_unused(folder):
                return
            with suppress(PermissionError):  # on Windows it goes only when it is released
                (folder / _LOCK).unlink()
        folder.rmdir()


def _check_contents(folder: Path, overwrite: bool, resume: bool) -> None:
    if overwrite or _is_unused(folder) or (resume and holds_run(folder)):
        return
    if holds_run(folder):
        problem = (
            "already holds a model; pass `resume=True` to continue its run or `overwrite=True` to replace it"
        )
    elif holds_model(folder) and resume:
        problem = (
            "holds a model but no run to resume; "
            "pass `start_from=` to fine-tune it or `overwrite=True` to replace it"
        )
    elif holds_model(folder):
        problem = "already holds a model; pass `overwrite=True` to replace it"
    else:
        problem = "is not empty; pass `overwrite=True` to write a model into it"
    raise TermnmtError(f"{problem}, or choose another `model=`", folder)
