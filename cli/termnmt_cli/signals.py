"""What Ctrl-C and SIGTERM do to a command."""

import signal
import threading
from collections.abc import Callable, Iterable, Iterator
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

    with _handling([signal.SIGINT, signal.SIGTERM], handle):
        yield stop


@contextmanager
def exit_on_signals() -> Iterator[None]:
    """SIGTERM and a closed terminal end the command by an exception, so that its temporary files go."""

    def handle(number: int, frame: object) -> None:
        raise SystemExit(128 + number)

    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    numbers = [n for n in numbers if signal.getsignal(n) == signal.SIG_DFL]  # nohup ignores one
    with _handling(numbers, handle):
        yield


@contextmanager
def _handling(numbers: Iterable[int], handle: Callable[[int, object], None]) -> Iterator[None]:
    may_handle = threading.current_thread() is threading.main_thread()
    earlier = {number: signal.signal(number, handle) for number in numbers if may_handle}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
