"""Processes that translate side by side, one for each device. Threads would queue for the interpreter."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from typing import Any

import torch

from termnmt.errors import TermnmtError

Work = Callable[..., list[Any]]  # takes lines first, and returns one result for each

_work: Work  # in a member's process


class Crew:
    def __init__(self, prepare: Callable[[str], Work], devices: Sequence[str]) -> None:
        """Each process calls `prepare` with its device, so that must be picklable."""
        context, threads = (
            multiprocessing.get_context("spawn"),
            max(1, torch.get_num_threads() // len(devices)),
        )
        self._members = [
            ProcessPoolExecutor(1, context, _join, (prepare, device, threads)) for device in devices
        ]

    def __len__(self) -> int:
        return len(self._members)

    def __call__(self, lines: Sequence[Any], **options: Any) -> list[Any]:
        """Lines are dealt out in turn, so that each process gets long and short ones alike."""
        size, results = len(self), list(lines)
        try:
            shares = [m.submit(_do, lines[place::size], options) for place, m in enumerate(self._members)]
            for place, share in enumerate(shares):
                results[place::size] = share.result()
        except BrokenExecutor:
            raise TermnmtError(
                "a process for one of the devices has ended: memory ran out, or the script that named "
                'several devices lacks `if __name__ == "__main__":`'
            ) from None
        return results


def _join(prepare: Callable[[str], Work], device: str, threads: int) -> None:
    global _work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    threading.Thread(target=_end_with_parent, daemon=True).start()
    torch.set_num_threads(threads)
    _work = prepare(device)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _do(lines: Sequence[Any], options: dict[str, Any]) -> list[Any]:
    return _work(lines, **options)
