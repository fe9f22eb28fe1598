"""Settings of the whole process. The library changes none of them for longer than a call."""

import atexit
import gc
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

# oneDNN keeps a kernel for each shape. Training's shapes seldom recur, and by default its 1,024 kernels
# pin gigabytes of freed memory.
_KERNEL_CACHES = dict.fromkeys(("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"), "320")
_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD = -1, -2, -3
_MALLOC_SETTINGS = {_M_TRIM_THRESHOLD: 128 << 20, _M_TOP_PAD: 16 << 20, _M_MMAP_THRESHOLD: 32 << 20}
_collector_lock = threading.Lock()


def tune_process() -> None:
    """Set this process up for termnmt's work, as the command does. Call it before the first translation.

    glibc then keeps up to 128 MB of freed memory, oneDNN keeps fewer kernels, and Python looks for cycles
    less often.
    """
    for name, size in _KERNEL_CACHES.items():
        os.environ.setdefault(name, size)
    if glibc := _glibc():
        # Otherwise search spends a tenth of its time in page faults.
        for setting, value in _MALLOC_SETTINGS.items():
            glibc.mallopt(setting, value)
    # Collections would walk torch's many objects again and again while it loads, and once more at the end.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


def release_free_memory() -> None:
    """Give back what glibc keeps between blocks that are in use. Filling it again takes time."""
    if glibc := _glibc():
        glibc.malloc_trim(0)


def _glibc() -> Any:
    import ctypes

    return (
        ctypes.CDLL(None) if sys.platform == "linux" and "CS_GNU_LIBC_VERSION" in os.confstr_names else None
    )


@contextmanager
def small_kernel_caches() -> Iterator[None]:
    """oneDNN reads the sizes of its caches from the environment, when it first uses them."""
    added = {name: value for name, value in _KERNEL_CACHES.items() if name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            os.environ.pop(name, None)


@contextmanager
def without_garbage_collection() -> Iterator[None]:
    """For work that makes many objects and no cycles: the collector would scan them all, and find nothing."""
    with _collector_lock:
        is_first = gc.isenabled()  # of overlapping calls, the one that found it on turns it on again
        gc.disable()
    try:
        yield
    finally:
        if is_first:
            with _collector_lock:
                gc.enable()
