"""Runs batches side by side on a CPU.

A step of search or training is many small operations. Threads that share each operation mostly wait for
one another, and stall altogether when another program takes a core; threads with a batch each do not.
"""

import ctypes
import os
import platform
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from threading import Barrier
from typing import TypeVar

import torch

Job = TypeVar("Job")
Result = TypeVar("Result")

_MOST_WORKERS = 4  # more would queue for the interpreter
_MALLOC_SETTINGS = {
    -1: 128 << 20,
    -2: 16 << 20,
    -3: 32 << 20,
}  # M_TRIM_THRESHOLD, M_TOP_PAD, M_MMAP_THRESHOLD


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
    # oneDNN keeps a kernel for each shape. Training's shapes seldom recur, and by default its 1,024 kernels
    # pin gigabytes of freed memory.
    for setting in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(setting, "320")
    _keep_freed_memory()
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


def _keep_freed_memory() -> None:
    """By default glibc hands large tensors' pages back at once, and a step spends a tenth in page faults."""
    if platform.libc_ver()[0] == "glibc":
        for setting, value in _MALLOC_SETTINGS.items():
            ctypes.CDLL(None).mallopt(setting, value)


if hasattr(os, "register_at_fork"):  # threads do not survive a fork
    os.register_at_fork(after_in_child=_pool.cache_clear)
