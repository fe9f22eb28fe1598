"""How much of a run's minutes, epochs and steps is spent."""

import math
import time

from termnmt.config import TrainConfig
from termnmt.training.checkpoint import Standing

_EXIT_SECONDS = 1.0
_EXIT_SHARE = 0.005  # a longer run has a larger model to save
_VALIDATIONS = 5
_SHORTEST_ROUND = 12  # seconds
_CLOSING_VALIDATIONS = 20  # the last validations and the calibration take about as long as this many
_MOST_CLOSING_SHARE = 0.1


class Budget:
    """Keeps the share and the times of `standing` up to date, for a command that began at `started`."""

    def __init__(self, config: TrainConfig, standing: Standing, started: float) -> None:
        self._config, self._standing = config, standing
        # Both lie as far back as they would had the run never stopped.
        self._command_start = started - standing.command_seconds
        self._training_start = time.monotonic() - standing.training_seconds
        self.deadline = (
            self._command_start + (config.minutes or math.inf) * 60 * (1 - _EXIT_SHARE) - _EXIT_SECONDS
        )

    def note_step(self) -> None:
        self._standing.training_seconds = time.monotonic() - self._training_start
        self._standing.share = max(self._standing.share, self.share())

    def note_command_time(self) -> None:
        self._standing.command_seconds = time.monotonic() - self._command_start

    def share(self) -> float:
        config, standing = self._config, self._standing
        seconds = self.deadline - self._training_start
        seconds -= min(_CLOSING_VALIDATIONS * standing.validation_seconds, _MOST_CLOSING_SHARE * seconds)
        shares = (
            standing.training_seconds / seconds if seconds > 0 else 1,
            standing.epoch / (config.epochs or math.inf),
            standing.step / (config.steps or math.inf),
        )
        return min(1, max(shares))

    def round(self) -> int:
        """The model is validated once in each."""
        rounds = max(2, min(_VALIDATIONS, (self._config.minutes or math.inf) * 60 // _SHORTEST_ROUND))
        return int(self._standing.epoch if self._config.patience else self._standing.share * rounds)
