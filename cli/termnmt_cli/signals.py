"""Turning Ctrl-C and SIGTERM into a request that training stop."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from termnmt.training.stopping import Stop


@contextmanager
def stop_on_signals() -> Iterator[Stop]:
    """Ctrl-C and SIGTERM let the run end its step and save. A second Ctrl-C does not wait."""
    stop = Stop()

    def handle(number: int, frame: object) -> None:
        insists = stop.requested and number == signal.SIGINT
        stop.requested = True
        if insists or not stop.heeded:
            raise KeyboardInterrupt

    may_handle = threading.current_thread() is threading.main_thread()
    earlier = {
        number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGTERM) if may_handle
    }
    try:
        yield stop
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
