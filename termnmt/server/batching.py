"""Translates the lines of concurrent requests together."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import NamedTuple

from termnmt.config import TranslateOptions
from termnmt.errors import Cancelled
from termnmt.pipeline.annotate import Line
from termnmt.results import Translation

Translate = Callable[[Sequence[Line], TranslateOptions, threading.Event], list[Translation]]

_BATCH_LINES = 256
_ARRIVAL_SECONDS = 0.005
_PAUSE_SECONDS = 0.3


class _Job(NamedTuple):
    lines: Sequence[Line]
    options: TranslateOptions
    cancel: threading.Event
    result: Future[list[Translation]]


class _PausingCancel(threading.Event):
    """A search checks its `cancel` event at every step, which is where it can pause until `idle` is set.

    After a pause it runs for half as long, so that it keeps a third of the time under any load.
    """

    def __init__(self, cancel: threading.Event, idle: threading.Event) -> None:
        super().__init__()
        self._cancel, self._idle, self._runs_until = cancel, idle, 0.0

    def is_set(self) -> bool:
        if (start := time.monotonic()) >= self._runs_until and not self._idle.is_set():
            self._idle.wait(_PAUSE_SECONDS)
            self._runs_until = start + 1.5 * (time.monotonic() - start)
        return self._cancel.is_set()


class Batcher:
    """Runs one batch at a time. What arrives meanwhile forms the next, and a lone request never waits."""

    def __init__(self, translate: Translate, yields_to: "Batcher | None" = None) -> None:
        """Its batches pause while `yields_to` runs one."""
        self._translate, self._yields_to = translate, yields_to
        self.idle = threading.Event()
        self.idle.set()
        self._waiting: list[_Job] = []
        self._arrival = threading.Condition()
        self._expected = 1  # jobs that were open when the last batch ended
        self._thread = ThreadPoolExecutor(1, "termnmt-batcher")

    def translate(
        self, lines: Sequence[Line], options: TranslateOptions, cancel: threading.Event
    ) -> list[Translation]:
        """Blocks until `lines` are translated. Raises `Cancelled` if `cancel` is set before their turn."""
        job = _Job(lines, options, cancel, Future())
        with self._arrival:
            self._waiting.append(job)
            self._arrival.notify()
        self._thread.submit(self._run_next)
        return job.result.result()

    def _run_next(self) -> None:
        with self._arrival:
            # Clients that were just answered tend to ask again at once, and one large batch beats two small.
            while 0 < len(self._waiting) < self._expected and self._arrival.wait(_ARRIVAL_SECONDS):
                pass
            batch = self._take_batch()
        if batch:
            self.idle.clear()
            self._run(batch)
            self.idle.set()

    def _take_batch(self) -> list[_Job]:
        """The oldest job, and those that can go with it."""
        batch: list[_Job] = []
        left, room = [], _BATCH_LINES
        for job in self._waiting:
            fits = batch and job.options == batch[0].options and len(job.lines) <= room
            if job.cancel.is_set():
                job.result.set_exception(Cancelled("the translation was cancelled"))
            elif not batch or (fits and not job.options.consistent):  # that option ties lines to each other
                batch.append(job)
                room -= len(job.lines)
            else:
                left.append(job)
        self._waiting = left
        return batch

    def _run(self, batch: list[_Job]) -> None:
        cancel = threading.Event() if batch[1:] else batch[0].cancel
        if self._yields_to:
            cancel = _PausingCancel(cancel, self._yields_to.idle)
        try:
            lines = [line for job in batch for line in job.lines]
            results = iter(self._translate(lines, batch[0].options, cancel))
        except Exception as error:
            if not batch[1:]:
                batch[0].result.set_exception(error)
                return
            for job in batch:  # so that only the request at fault fails
                self._run([job])
            return
        self._expected = len(batch) + len(self._waiting)
        for job in batch:
            job.result.set_result(list(islice(results, len(job.lines))))
