"""The training loop: its budget, validation, and the weights that are kept."""

import logging
import math
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import count, islice
from typing import NamedTuple

import torch
from torch.optim.swa_utils import AveragedModel

from termnmt.config import TrainConfig
from termnmt.errors import StrPath, TermnmtError
from termnmt.models.workers import worker_count
from termnmt.store import LogRecord, SavedModel
from termnmt.text.parallel import Pair
from termnmt.training.batches import Batch
from termnmt.training.step import Stepper
from termnmt.training.validation import score

logger = logging.getLogger(__name__)

_VALIDATIONS = 5
_LONGEST_UNSAVED = 300  # seconds
_REPORT_SECONDS = 1.0
_CLOSING_VALIDATIONS = 20  # the last validations and the calibration take about as long as this many
_MOST_CLOSING_SHARE = 0.1
_AVERAGE_EVERY = 10  # steps
_CLEARLY_WORSE = 0.95  # a dev set is noisy, and later weights are better as a rule


class Progress(NamedTuple):
    share: float = 0  # of the run, from 0 to 1
    step: int = 0
    epoch: float = 0
    loss: float = math.nan
    tokens_per_second: float = 0  # target tokens
    seconds_left: float = math.inf


class Trainer:
    """Trains until the config's limits or `deadline`, and keeps the best weights in `folder`."""

    def __init__(
        self, model: SavedModel, config: TrainConfig, dev: Sequence[Pair], folder: StrPath, deadline: float
    ) -> None:
        self._model, self._config, self._dev, self._folder = model, config, dev, folder
        self._deadline, self._started = deadline, time.monotonic()
        self._closing_seconds = 0.0
        self._best_weights: dict[str, torch.Tensor] = {}
        self._best_bleu = 0.0
        self._stale = 0  # validations since the best
        self.dev_bleu = 0.0  # of the weights kept
        self.progress = Progress()

    def run(
        self,
        batches: Iterator[Batch],
        dtype: torch.dtype,
        on_progress: Callable[[Progress], None] | None = None,
    ) -> None:
        """Leaves the best weights in the model."""
        try:
            self._train(batches, Stepper(self._model.network, self._config, dtype), on_progress)
        except KeyboardInterrupt:
            self._validate()
            logger.warning("interrupted; the best weights so far are in %s.", self._folder)
            raise
        except torch.OutOfMemoryError:
            raise TermnmtError("out of memory; lower batch_tokens or take a smaller --preset") from None
        self._model.network.load_state_dict(self._best_weights)
        self._model.network.eval()

    def _train(
        self, batches: Iterator[Batch], stepper: Stepper, on_progress: Callable[[Progress], None] | None
    ) -> None:
        network = self._model.network
        average = AveragedModel(network)
        reported = validated = self._started
        share, last_round, tokens, all_tokens = 0.0, 0, 0, 0
        loss = torch.zeros((), device=network.device)
        for step in count(1):
            group = list(islice(batches, worker_count(network.device)))
            loss += stepper.step(group, step, share)
            tokens += sum(len(batch.labels) for batch in group)
            epoch, now = group[-1].epoch, time.monotonic()
            share = max(share, self._share_done(step, epoch))
            if share > 1 - self._config.average_share and step % _AVERAGE_EVERY == 0:
                average.update_parameters(network)

            this_round = int(epoch) if self._config.patience else int(share * _VALIDATIONS)
            due = share == 1 or this_round > last_round or now > validated + _LONGEST_UNSAVED
            if due or now > reported + _REPORT_SECONDS:
                all_tokens, spent = all_tokens + tokens, now - self._started
                self._report(
                    Progress(
                        share, step, epoch, loss.item() / tokens, all_tokens / spent, spent / share - spent
                    )
                )
                if on_progress:
                    on_progress(self.progress)
                loss.zero_()
                reported, tokens = now, 0
            if due:
                self._validate()
                validated, last_round = time.monotonic(), this_round
            if self._stale == self._config.patience:
                logger.info("Stopped early: dev BLEU has not risen in %d validations.", self._stale)
                return
            if share == 1:
                if average.n_averaged > 1:
                    self._try_average(average.module.state_dict())
                return

    def _share_done(self, step: int, epoch: float) -> float:
        seconds = max(1e-3, self._deadline - self._closing_seconds - self._started)
        return min(
            1,
            max(
                (time.monotonic() - self._started) / seconds,
                epoch / (self._config.epochs or math.inf),
                step / (self._config.steps or math.inf),
            ),
        )

    def _report(self, progress: Progress) -> None:
        if not math.isfinite(progress.loss):
            raise TermnmtError("training diverged; lower matrix_rate and embedding_rate")
        self.progress = progress
        _, step, epoch, loss, speed, _ = progress
        seconds = time.monotonic() - self._started
        self._model.log.append(
            LogRecord(round(seconds, 1), step, round(epoch, 3), round(loss, 4), round(speed))
        )

    def _validate(self) -> None:
        started = time.monotonic()
        bleu = score(self._model, self._dev, beam=1).score
        closing = _CLOSING_VALIDATIONS * (time.monotonic() - started)
        self._closing_seconds = min(closing, _MOST_CLOSING_SHARE * (self._deadline - self._started))
        if self._model.log:
            self._model.log[-1].dev_bleu = round(bleu, 2)
        self._stale = 0 if bleu > self._best_bleu or not bleu else self._stale + 1
        self._best_bleu = max(bleu, self._best_bleu)
        if keep := bleu >= (1 if self._config.patience else _CLEARLY_WORSE) * self._best_bleu:
            self._keep(bleu)
        _, step, epoch, loss, speed, _ = self.progress
        logger.info(
            f"step {step:,}, epoch {epoch:.1f}: loss {loss:.2f}, {speed:,.0f} tokens/s, "
            f"greedy dev BLEU {bleu:.1f}{', saved' * keep}"
        )

    def _try_average(self, weights: dict[str, torch.Tensor]) -> None:
        self._model.network.load_state_dict(weights)
        if (bleu := score(self._model, self._dev, beam=1).score) > self.dev_bleu:
            self._keep(bleu)
            logger.info(f"averaged weights: greedy dev BLEU {bleu:.1f}, saved")

    def _keep(self, bleu: float) -> None:
        self.dev_bleu = bleu
        self._best_weights = {
            name: weight.clone() for name, weight in self._model.network.state_dict().items()
        }
        self._model.save(self._folder)
