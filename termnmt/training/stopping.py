"""Asking a run to stop at a point from which it resumes exactly."""

from dataclasses import dataclass


@dataclass
class Stop:
    """Set `requested`, from a signal handler or another thread.

    The run then ends its step, saves, and raises KeyboardInterrupt.
    """

    requested: bool = False
    heeded: bool = False  # the run is taking steps; before and after, it has nothing to save
