"""Runs batches side by side on a CPU.

A step of search or training is many small operations. Threads that share each operation mostly wait for
one another, and stall altogether when another program takes a core; threads with a batch each do not.
"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from threading import Barrier
from typing import TypeVar

import torch

Job = TypeVar("Job")
Result = TypeVar("Result")

_MOST_WORKERS = 4  # more would queue for the interpreter


def run_all(work: Callable[[Job], Result], jobs: Sequence[Job], device: torch.device) -> list[Result]:
    if device.type != "cpu":
        return list(map(work, jobs))
    futures = [_pool().submit(work, job) for job in jobs]
    try:
        return [future.result() for future in futures]
    finally:  # after an error or Ctrl-C, nothing may go on behind the caller's back
        wait([future for future in futures if not future.cancel()])


def worker_count(device: torch.device) -> int:
    return min(torch.get_num_threads(), _MOST_WORKERS) if device.type == "cpu" else 1


@cache
def _pool() -> ThreadPoolExecutor:
    # oneDNN keeps a kernel for each shape. Batch shapes seldom recur, and by default its 1,024 kernels
    # pin gigabytes of freed memory.
    for setting in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(setting, "96")
    threads = torch.get_num_threads()
    workers = worker_count(torch.device("cpu"))
    pool, all_started = ThreadPoolExecutor(workers, "termnmt"), Barrier(workers)

    def configure(_: int) -> None:
        torch.get_num_threads()  # the first call in a thread resets its count
        torch.set_num_threads(threads // workers)
        all_started.wait()

    list(pool.map(configure, range(workers)))
    torch.set_num_threads(threads)  # each thread has its own count, but new ones take the last that was set
    return pool


if hasattr(os, "register_at_fork"):  # threads do not survive a fork
    os.register_at_fork(after_in_child=_pool.cache_clear)
