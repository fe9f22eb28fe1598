"""How much of a run's minutes, epochs and steps is spent."""

import math
import time

from termnmt.config import TrainConfig
from termnmt.training.checkpoint import Counters

_EXIT_SECONDS = 1.0
_EXIT_SHARE = 0.005  # a longer run has a larger model to save
_VALIDATIONS = 5
_SHORTEST_ROUND = 12  # seconds
_CLOSING_VALIDATIONS = 20  # the last validations and the calibration take about as long as this many
_MOST_CLOSING_SHARE = 0.1


class Budget:
    """Keeps the share and the times of `counters` up to date, for a command that began at `started`."""

    def __init__(self, config: TrainConfig, counters: Counters, started: float) -> None:
        self._config, self._counters = config, counters
        # Both lie as far back as they would had the run never stopped.
        self._command_start = started - counters.command_seconds
        self._training_start = time.monotonic() - counters.training_seconds
        self.deadline = (
            self._command_start + (config.minutes or math.inf) * 60 * (1 - _EXIT_SHARE) - _EXIT_SECONDS
        )

    def note_step(self) -> None:
        self._counters.training_seconds = time.monotonic() - self._training_start
        self._counters.share = max(self._counters.share, self.share())

    def note_command_time(self) -> None:
        self._counters.command_seconds = time.monotonic() - self._command_start

    def share(self) -> float:
        config, counters = self._config, self._counters
        seconds = self.deadline - self._training_start
        seconds -= min(_CLOSING_VALIDATIONS * counters.validation_seconds, _MOST_CLOSING_SHARE * seconds)
        shares = (
            counters.training_seconds / seconds if seconds > 0 else 1,
            counters.epoch / (config.epochs or math.inf),
            counters.step / (config.steps or math.inf),
        )
        return min(1, max(shares))

    def round(self) -> int:
        """The number of the validation interval that the run is in: an epoch, or a part of the budget."""
        rounds = max(2, min(_VALIDATIONS, (self._config.minutes or math.inf) * 60 // _SHORTEST_ROUND))
        return int(self._counters.epoch if self._config.patience else self._counters.share * rounds)
