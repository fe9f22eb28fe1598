"""Validating weights, and choosing those that become the model."""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from torch.optim.swa_utils import AveragedModel

from termnmt.errors import StrPath
from termnmt.models.folder import SavedModel, Weights
from termnmt.models.training_log import LogRecord
from termnmt.text.parallel import Pair
from termnmt.training.checkpoint import RunState, StartingModel, restore
from termnmt.training.fine_tuning import taught
from termnmt.training.validation import calibrated, dev_loss, score

logger = logging.getLogger(__name__)

_AVERAGE_EVERY = 10  # steps
_CLEARLY_WORSE = 0.95  # of the best BLEU; dev is noisy, and from scratch later weights are better as a rule


class Selector:
    """Chooses among the weights that `model` passes through, by their BLEU on `dev`.

    The kept weights are the result so far, and only the validations that the budget schedules change them.
    The published weights are those that a save writes. Validations that the clock or an interruption brings
    about change only these, so that they cannot change a seeded run's result.
    """

    def __init__(self, model: SavedModel, state: RunState, dev: Sequence[Pair]) -> None:
        self._model, self._config, self._counters, self._dev = model, state.config, state.counters, dev
        self._state, self._average = state, AveragedModel(model.network)
        self._kept = self._copy() if state.counters.validated_step or state.start else {}
        self.published = self._kept  # while there are none, a save writes the latest weights
        if state.start:
            model.info = taught(model.info, state.config)

    def score_start(self) -> None:
        """Before the first step of fine-tuning: the starting model sets the score to reach."""
        model, counters = self._model, self._counters
        counters.best_bleu = counters.kept_bleu = bleu = self._bleu()
        self._kept = self.published = self._copy()
        self._state.start, model.info = StartingModel(model.info), taught(model.info, self._config)
        model.log.append(LogRecord(seconds=0, step=0, epoch=0))
        self._log_validation(bleu)
        logger.info(f"starting model: greedy dev BLEU {bleu:.1f}")

    def files(self) -> dict[str, bytes]:
        """The contents of the model folder, with the published weights."""
        start = self._state.start
        model = replace(self._model, info=start.info) if start and start.is_published else self._model
        return model.files(self.published)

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

    def validate(self, *, scheduled: bool, save: Callable[[], None]) -> None:
        """Score the latest weights, and call `save` if they are good enough to be published."""
        counters, start, started = self._counters, self._state.start, time.monotonic()
        bleu = self._bleu()
        counters.validation_seconds = time.monotonic() - started
        if is_good := bleu >= (1 if self._config.patience or start else _CLEARLY_WORSE) * counters.best_bleu:
            self.published = self._copy()
            if start:
                start.is_published, start.is_kept = False, start.is_kept and not scheduled
        if scheduled:
            if is_good:
                self._kept, counters.kept_bleu = self.published, bleu
            counters.stale = 0 if bleu > counters.best_bleu or not bleu else counters.stale + 1
            counters.best_bleu, counters.validated_step = max(bleu, counters.best_bleu), counters.step
        if self._model.log:
            self._log_validation(bleu)
        if is_good:
            save()
        logger.info(
            f"step {counters.step:,}, epoch {counters.epoch:.1f}: loss {counters.loss:.2f}, "
            f"{counters.tokens_per_second:,.0f} tokens/s, greedy dev BLEU {bleu:.1f}{', saved' * is_good}"
        )

    def conclude(self, calibration: Sequence[Pair], deadline: float, save: Callable[[], None]) -> None:
        """Publish the kept or the averaged weights and `save` them. The network keeps the latest.

        Decoding is calibrated for them on the pairs of `calibration`, until the monotonic time `deadline`.
        """
        network, counters, start, latest = (
            self._model.network,
            self._counters,
            self._state.start,
            self._copy(),
        )
        is_averaged = False
        if counters.share == 1 and self._average.n_averaged > 1:
            network.load_state_dict(self._average.module.state_dict())
            if is_averaged := (bleu := self._bleu()) > counters.kept_bleu:
                self._kept, counters.kept_bleu = self._copy(), bleu
        self.published = self._kept
        if start:
            start.is_published = start.is_kept = start.is_kept and not is_averaged
        if not (start and start.is_kept):
            network.load_state_dict(self._kept)
            self._model.info = calibrated(self._model, calibration, deadline).info
        network.load_state_dict(latest)
        self._average.n_averaged.zero_()
        counters.finished = True
        save()
        if is_averaged:
            logger.info(f"averaged weights: greedy dev BLEU {counters.kept_bleu:.1f}, saved")
        if start and start.is_kept:
            logger.warning(
                f"fine-tuning never reached the starting model's dev BLEU of {counters.kept_bleu:.1f}, so "
                "the folder holds the starting weights. More pairs, a longer run or a lower matrix_rate may "
                "help; check also that the starting model was not trained on the dev set."
            )

    def _log_validation(self, bleu: float) -> None:
        record = self._model.log[-1]
        record.dev_bleu, record.dev_loss = round(bleu, 2), dev_loss(self._model, self._dev, self._config)

    def _is_averaging(self) -> bool:
        return self._counters.share > 1 - self._config.average_share

    def _bleu(self) -> float:
        return score(self._model, self._dev, beam=1).score

    def _copy(self) -> Weights:
        return {name: weight.clone() for name, weight in self._model.network.state_dict().items()}
