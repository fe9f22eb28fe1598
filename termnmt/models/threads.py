"""Runs batches side by side on a CPU.

A step of search or training is many small operations. Threads that share each operation mostly wait for
one another, and stall altogether when another program takes a core; threads with a batch each do not.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from queue import LifoQueue
from threading import Barrier, Lock
from typing import TypeVar

import torch

Job = TypeVar("Job")
Result = TypeVar("Result")

_MOST_WORKERS = 4  # more would queue for the interpreter
_MOST_CALLERS = 4  # each has a pool to itself, so that a short call does not wait for a long one
_starting = Lock()


def run_all(work: Callable[[Job], Result], jobs: Sequence[Job], device: torch.device) -> list[Result]:
    """`work` for each of `jobs`: on a CPU in worker threads, and for other devices in turn."""
    if device.type != "cpu":
        return list(map(work, jobs))
    with _borrowed_pool() as pool:
        futures = [pool.submit(work, job) for job in jobs]
        try:
            return [future.result() for future in futures]
        finally:  # after an error or Ctrl-C, nothing may go on behind the caller's back
            wait([future for future in futures if not future.cancel()])


def worker_count(device: torch.device) -> int:
    return min(torch.get_num_threads(), _MOST_WORKERS) if device.type == "cpu" else 1


@contextmanager
def _borrowed_pool() -> Iterator[ThreadPoolExecutor]:
    """The pool that was used last, so that a lone caller never starts a second."""
    idle = _idle_pools()
    pool = idle.get()
    try:
        pool = pool or _new_pool()
        yield pool
    finally:
        idle.put(pool)


@cache
def _idle_pools() -> LifoQueue[ThreadPoolExecutor | None]:
    idle = LifoQueue[ThreadPoolExecutor | None]()
    for _ in range(_MOST_CALLERS):
        idle.put(None)  # not started yet
    return idle


def _new_pool() -> ThreadPoolExecutor:
    with _starting:
        threads, workers = torch.get_num_threads(), worker_count(torch.device("cpu"))
        pool, all_started = ThreadPoolExecutor(workers, "termnmt"), Barrier(workers)

        def configure(_: int) -> None:
            torch.get_num_threads()  # the first call in a thread resets its count
            torch.set_num_threads(threads // workers)
            all_started.wait()

        list(pool.map(configure, range(workers)))
        torch.set_num_threads(threads)  # each thread has its own count, but new ones take the last one set
    return pool


if hasattr(os, "register_at_fork"):  # threads do not survive a fork
    os.register_at_fork(after_in_child=_idle_pools.cache_clear)
