"""Runs the pipeline in several processes, one for each device. Threads would queue for the interpreter."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, wait

from termnmt.config import TranslateOptions
from termnmt.engines.protocol import Engine
from termnmt.errors import TermnmtError
from termnmt.memory.store import Match
from termnmt.pipeline.annotate import Line
from termnmt.pipeline.run import translate_lines
from termnmt.results import Translation
from termnmt.runtime import tune_process

_POLL_SECONDS = 0.05

_engine: Engine  # in a worker process


class WorkerProcesses:
    def __init__(self, loaders: Sequence[Callable[[], Engine]]) -> None:
        """Each of the picklable `loaders` makes the engine of one process."""
        context = multiprocessing.get_context("spawn")
        self._workers = [ProcessPoolExecutor(1, context, _start, (load,)) for load in loaders]

    def __len__(self) -> int:
        return len(self._workers)

    def translate(
        self,
        lines: Sequence[Line],
        options: TranslateOptions,
        check_cancelled: Callable[[], None],
        similar: Sequence[Sequence[Match]] = (),
    ) -> list[Translation]:
        """Lines are dealt out in turn, so that each process gets long and short ones alike."""
        size = len(self)
        try:
            shares = [
                w.submit(_translate, lines[place::size], options, similar[place::size])
                for place, w in enumerate(self._workers)
            ]
            while wait(shares, _POLL_SECONDS).not_done:
                check_cancelled()
            check_cancelled()
            results = [share.result() for share in shares]
        except BrokenExecutor:
            raise TermnmtError(
                "a process for one of the devices has ended: memory ran out, or the script that named "
                'several devices lacks `if __name__ == "__main__":`'
            ) from None
        return [results[number % size][number // size] for number in range(len(lines))]

    def close(self) -> None:
        """Each process ends once it has finished the lines that it is working on."""
        for worker in self._workers:
            worker.shutdown(wait=False, cancel_futures=True)


def _start(load: Callable[[], Engine]) -> None:
    global _engine
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    threading.Thread(target=_end_with_parent, daemon=True).start()
    tune_process()
    _engine = load()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _translate(
    lines: Sequence[Line], options: TranslateOptions, similar: Sequence[Sequence[Match]]
) -> list[Translation]:
    return translate_lines(lines, _engine, options, similar=similar)
