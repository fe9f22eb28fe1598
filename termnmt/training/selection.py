"""Validating weights, and choosing those that become the model."""

import logging
import time
from collections.abc import Sequence

from torch.optim.swa_utils import AveragedModel

from termnmt.errors import StrPath
from termnmt.models.folder import SavedModel, Weights
from termnmt.text.parallel import Pair
from termnmt.training.checkpoint import RunState, restore
from termnmt.training.validation import calibrated, score

logger = logging.getLogger(__name__)

_AVERAGE_EVERY = 10  # steps
_CLEARLY_WORSE = 0.95  # a dev set is noisy, and later weights are better as a rule


class Selector:
    """The model starts with the weights of its folder.

    Only the validations that the budget schedules decide the final weights. Those that the clock or an
    interruption brings about only refresh the folder, so that they cannot change a seeded run's result.
    """

    def __init__(self, model: SavedModel, state: RunState, dev: Sequence[Pair]) -> None:
        self._model, self._config, self._counters, self._dev = model, state.config, state.counters, dev
        self._average = AveragedModel(model.network)
        self._kept = self._copy() if state.counters.validated_step else {}
        self.published = self._kept  # for the folder; while there are none, the latest weights go there

    def state(self) -> dict[str, Weights]:
        """What resuming needs besides the model's own weights."""
        return {
            "kept": {} if self._kept is self.published else self._kept,
            "average": self._average.state_dict() if self._average.n_averaged else {},
        }

    def restore(self, saved: Weights, folder: StrPath) -> None:
        groups = {name.partition("/")[0] for name in saved}
        if "kept" in groups:
            self._kept = self._copy()
            restore({"kept": self._kept}, saved, folder)
        if "average" in groups and self._is_averaging():  # a larger budget puts the averaging off
            restore({"average": self._average.state_dict()}, saved, folder)

    def note_step(self) -> None:
        if self._is_averaging() and self._counters.step % _AVERAGE_EVERY == 0:
            self._average.update_parameters(self._model.network)

    def validate(self, *, scheduled: bool) -> bool:
        """Whether the latest weights are good enough to be published."""
        counters, started = self._counters, time.monotonic()
        bleu = self._bleu()
        counters.validation_seconds = time.monotonic() - started
        if is_good := bleu >= (1 if self._config.patience else _CLEARLY_WORSE) * counters.best_bleu:
            self.published = self._copy()
        if scheduled:
            if is_good:
                self._kept, counters.kept_bleu = self.published, bleu
            counters.stale = 0 if bleu > counters.best_bleu or not bleu else counters.stale + 1
            counters.best_bleu, counters.validated_step = max(bleu, counters.best_bleu), counters.step
        if self._model.log:
            self._model.log[-1].dev_bleu = round(bleu, 2)
        logger.info(
            f"step {counters.step:,}, epoch {counters.epoch:.1f}: loss {counters.loss:.2f}, "
            f"{counters.tokens_per_second:,.0f} tokens/s, greedy dev BLEU {bleu:.1f}{', saved' * is_good}"
        )
        return is_good

    def conclude(self, calibration: Sequence[Pair], deadline: float) -> None:
        """Publish the kept or the averaged weights, and calibrate for them. The network keeps the latest."""
        network, counters, latest = self._model.network, self._counters, self._copy()
        if counters.share == 1 and self._average.n_averaged > 1:
            network.load_state_dict(self._average.module.state_dict())
            if (bleu := self._bleu()) > counters.kept_bleu:
                self._kept, counters.kept_bleu = self._copy(), bleu
                logger.info(f"averaged weights: greedy dev BLEU {bleu:.1f}, saved")
        self.published = self._kept
        network.load_state_dict(self._kept)
        self._model.info = calibrated(self._model, calibration, deadline).info
        network.load_state_dict(latest)
        self._average.n_averaged.zero_()

    def _is_averaging(self) -> bool:
        return self._counters.share > 1 - self._config.average_share

    def _bleu(self) -> float:
        return score(self._model, self._dev, beam=1).score

    def _copy(self) -> Weights:
        return {name: weight.clone() for name, weight in self._model.network.state_dict().items()}
