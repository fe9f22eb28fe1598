"""The training loop."""

import logging
import math
import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import torch

from termnmt.config import TrainConfig
from termnmt.errors import StrPath, TermnmtError
from termnmt.store import SavedModel
from termnmt.text.parallel import Pair
from termnmt.training.batches import Batch
from termnmt.training.loss import output_loss
from termnmt.training.optimiser import Optimiser, rate_factor
from termnmt.training.validation import score

logger = logging.getLogger(__name__)

_VALIDATIONS = 5
_LONGEST_UNSAVED = 300  # seconds
_REPORT_SECONDS = 1.0
_CLOSING_VALIDATIONS = 8  # the last validation and the calibration take as long as this many


class Progress(NamedTuple):
    share: float  # of the run, from 0 to 1
    step: int
    epoch: float
    loss: float
    tokens_per_second: float  # target tokens
    seconds_left: float


class Trainer:
    """Trains `model` until the config's epochs or steps, or `deadline`, and keeps its best weights in `folder`."""

    def __init__(
        self,
        model: SavedModel,
        config: TrainConfig,
        dtype: torch.dtype,
        dev: Sequence[Pair],
        folder: StrPath,
        deadline: float,
    ) -> None:
        self._model, self._config, self._dtype, self._dev, self._folder = model, config, dtype, dev, folder
        self._deadline = deadline
        self._optimiser = Optimiser(model.network, config, dtype)
        self._best_weights: dict[str, torch.Tensor] = {}
        self._closing_seconds = 0.0
        self._most_closing_seconds = 0.2 * (deadline - time.monotonic())
        self._best_bleu = 0.0
        self.dev_bleu = 0.0  # of the weights kept
        self.progress = Progress(0, 0, 0, math.nan, 0, math.inf)

    def run(self, batches: Iterator[Batch], on_progress: Callable[[Progress], None] | None = None) -> None:
        """Leaves the best weights in the model."""
        try:
            self._train(batches, on_progress)
        except KeyboardInterrupt:
            self._validate()
            logger.warning("Interrupted. The best weights so far are in %s.", self._folder)
            raise
        except torch.OutOfMemoryError:
            raise TermnmtError(
                "the device ran out of memory; lower batch_tokens or take a smaller --preset"
            ) from None
        self._model.network.load_state_dict(self._best_weights)
        self._model.network.eval()

    def _train(self, batches: Iterator[Batch], on_progress: Callable[[Progress], None] | None) -> None:
        config = self._config
        started = reported = validated = time.monotonic()
        share, validated_share, tokens, all_tokens = 0.0, 0.0, 0, 0
        loss = torch.zeros((), device=self._model.network.embedding.device)
        for step, batch in enumerate(batches, 1):
            loss += self._step(batch, rate_factor(step - 1, share, config.warmup_steps))
            tokens += len(batch.labels)
            now = time.monotonic()
            by_time = (now - started) / max(1e-3, self._deadline - self._closing_seconds - started)
            share = min(
                1,
                max(
                    share,
                    by_time,
                    batch.epoch / (config.epochs or math.inf),
                    step / (config.steps or math.inf),
                ),
            )
            due = share == 1 or now > validated + _LONGEST_UNSAVED
            due |= int(share * _VALIDATIONS) > int(validated_share * _VALIDATIONS)
            if due or now > reported + _REPORT_SECONDS:
                all_tokens += tokens
                left = (now - started) * (1 - share) / share
                self.progress = Progress(
                    share, step, batch.epoch, loss.item() / tokens, all_tokens / (now - started), left
                )
                if not math.isfinite(self.progress.loss):
                    raise TermnmtError("training diverged; lower matrix_rate and embedding_rate")
                if on_progress:
                    on_progress(self.progress)
                loss.zero_()
                reported, tokens = now, 0
            if due:
                self._validate()
                validated, validated_share = time.monotonic(), share
            if share == 1:
                return

    def _step(self, batch: Batch, rate: float) -> torch.Tensor:
        network = self._model.network
        device = network.embedding.device
        source, previous, real, labels = (
            tensor.to(device, non_blocking=True)
            for tensor in (batch.source, batch.previous, batch.real, batch.labels)
        )
        with torch.autocast(device.type, torch.bfloat16, enabled=self._dtype == torch.bfloat16):
            hidden = network(source, previous)
        hidden = hidden.flatten(0, 1).index_select(0, real).to(self._dtype)
        loss = output_loss(hidden, network.output_weight, labels, self._config.label_smoothing)
        (loss / len(labels)).backward()
        self._optimiser.step(rate)
        return loss.detach()

    def _validate(self) -> None:
        started = time.monotonic()
        bleu = score(self._model, self._dev, beam=1).score
        self._closing_seconds = min(
            _CLOSING_VALIDATIONS * (time.monotonic() - started), self._most_closing_seconds
        )
        # A small dev set is noisy, and later weights are better as a rule: earlier ones must win clearly.
        keep = bleu >= 0.97 * self._best_bleu
        if keep:
            self._best_bleu = max(bleu, self._best_bleu)
            self.dev_bleu = bleu
            self._best_weights = {name: w.clone() for name, w in self._model.network.state_dict().items()}
            self._model.save(self._folder)
        _, step, epoch, loss, speed, _ = self.progress
        logger.info(
            f"step {step:,}, epoch {epoch:.1f}: loss {loss:.2f}, {speed:,.0f} tokens/s, "
            f"greedy dev BLEU {bleu:.1f}{', saved' * keep}"
        )
