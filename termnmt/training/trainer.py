"""The training loop: when to report, validate, save and stop."""

import logging
import math
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import torch

from termnmt.errors import StrPath, TermnmtError
from termnmt.presets import TransformerShape
from termnmt.store import LogRecord, SavedModel, Weights
from termnmt.training.batches import batches
from termnmt.training.budget import Budget
from termnmt.training.checkpoint import Checkpoint, flattened, restore
from termnmt.training.marking import Marker
from termnmt.training.memory import is_out_of_memory
from termnmt.training.optimiser import rate_factor
from termnmt.training.preparation import Lessons
from termnmt.training.selection import Selector
from termnmt.training.step import Stepper
from termnmt.training.stopping import Stop
from termnmt.training.team import Team
from termnmt.wording import counted

logger = logging.getLogger(__name__)

_REPORT_SECONDS = 1.0
_SAVE_SECONDS = 45.0  # between saves that take up to a second, and longer in proportion: about 2% at most
_LONGEST_UNVALIDATED = 300  # seconds


class Progress(NamedTuple):
    share: float = 0  # of the run, from 0 to 1
    step: int = 0
    epoch: float = 0
    loss: float = math.nan
    tokens_per_second: float = 0  # target tokens
    seconds_left: float = math.inf


class Trainer:
    """Takes a run from `checkpoint` to its end. `started` is when the command began."""

    def __init__(
        self,
        model: SavedModel,
        checkpoint: Checkpoint,
        lessons: Lessons,
        folder: StrPath,
        team: Team,
        started: float,
    ) -> None:
        self._model, self._lessons, self._folder, self._team = model, lessons, folder, team
        self._state = state = checkpoint.state
        self._config, self._standing = config, standing = state.config, state.standing
        assert config.batch_tokens and config.dropout is not None
        model.network.train().dropout.rate = config.dropout
        self._stepper = Stepper(model.network, config, team)
        self._selector = Selector(model, state, lessons.dev)
        if standing.step:
            self._selector.restore(checkpoint.tensors, folder)
            restore(self._learnt(), checkpoint.tensors, folder)
        marker = Marker(
            lessons.sources, lessons.targets, lessons.links, lessons.numbers, model.vocabulary, config
        )
        batch_tokens = config.batch_tokens // team.batches_per_step
        # A recurrent state would leak from one example into the next, and the others mark no example's edges.
        packing = isinstance(config.model, TransformerShape) and not (
            model.info.pretrained or config.reads_own_guesses
        )
        self._batches = batches(marker, batch_tokens, config.seed, standing.epoch, packing=packing)
        self._budget = Budget(config, standing, started)
        self._loss, self._loss_tokens = torch.zeros((), device=team.device), 0  # since the last report
        self._reported = self._validated = time.monotonic()
        self._next_save = self._reported + _SAVE_SECONDS

    def run(self, stop: Stop, on_progress: Callable[[Progress], None] | None) -> None:
        try:
            stop.heeded = True
            if not self._train(stop, on_progress):
                stop.requested = True  # perhaps in another process
                self._team.from_leader(self._save_interrupted)
                raise KeyboardInterrupt
        except KeyboardInterrupt:
            if self._team.leads and not stop.requested:  # Python's own, which can come at any point
                self._save_interrupted()
            raise
        except (MemoryError, RuntimeError) as error:
            if self._team.leads and self._standing.step and is_out_of_memory(error):
                error.__traceback__ = None  # frees the tensors of the step that failed
                with suppress(MemoryError, RuntimeError):  # the last save then stands
                    self._save()
            raise
        finally:
            stop.heeded = False
        if self._team.leads:
            self._selector.conclude(self._lessons.calibration, self._budget.deadline)
            self._standing.finished = True
            self._save()

    def _train(self, stop: Stop, on_progress: Callable[[Progress], None] | None) -> bool:
        """Whether the run came to its end. The leader's clock and validations decide for all."""
        standing, team = self._standing, self._team
        while True:
            if team.leads and standing.step:
                self._attend(on_progress)
            standing.share, is_over, is_stopped = team.highest(
                standing.share, team.leads and self._is_over(), stop.requested
            )
            if is_over or is_stopped:
                return not is_stopped
            self._step()

    def _step(self) -> None:
        standing = self._standing
        groups = list(islice(self._batches, self._team.batches_per_step))
        step = standing.step + 1
        rate = rate_factor(step - standing.warmup_from, standing.share, self._config.warmup_steps or 1)
        loss, own_tokens = self._stepper.step(groups, step, standing.share, rate)
        self._loss += loss
        self._loss_tokens += own_tokens
        standing.step, standing.epoch = step, groups[-1].epoch
        standing.tokens += sum(group.tokens for group in groups)
        if self._team.leads:
            self._budget.note_step()
            self._selector.note_step()

    def _is_over(self) -> bool:
        return self._standing.share == 1 or self._standing.stale >= (self._config.patience or math.inf)

    def _attend(self, on_progress: Callable[[Progress], None] | None) -> None:
        """Between steps. Nothing here waits for the device unless it is due."""
        standing, now = self._standing, time.monotonic()
        scheduled = standing.validated_step < standing.step and (
            standing.share == 1 or self._budget.round() > standing.round
        )
        validating = scheduled or now > self._validated + _LONGEST_UNVALIDATED
        saving = now > self._next_save
        if not (validating or saving or now > self._reported + _REPORT_SECONDS):
            return
        self._record()
        if validating:
            self._check_finite()
            saving |= self._selector.validate(scheduled=scheduled)
            standing.round, self._validated = self._budget.round(), time.monotonic()
            if standing.share < 1 and self._is_over():
                logger.info(
                    "Stopped early: dev BLEU has not risen in %s.", counted(standing.stale, "validation")
                )
        if saving or self._is_over():
            self._save()
        if on_progress:
            seconds_left = standing.training_seconds * (1 / (standing.share or 1) - 1)
            loss, speed = standing.loss, standing.tokens_per_second
            on_progress(Progress(standing.share, standing.step, standing.epoch, loss, speed, seconds_left))

    def _record(self) -> None:
        """Log the loss of the steps since the last record."""
        if not self._loss_tokens:
            return
        loss, standing = self._loss.item() / self._loss_tokens, self._standing
        if not math.isfinite(loss):
            raise self._diverged()
        standing.loss = loss
        self._model.log.append(
            LogRecord(
                round(standing.training_seconds, 1),
                standing.step,
                round(standing.epoch, 3),
                round(loss, 4),
                round(standing.tokens_per_second),
            )
        )
        self._loss.zero_()
        self._reported, self._loss_tokens = time.monotonic(), 0

    def _learnt(self) -> dict[str, Weights]:
        return {"network": self._model.network.state_dict(), "optimiser": self._stepper.optimiser.state()}

    def _check_finite(self) -> None:
        if not torch.stack([tensor.sum() for tensor in flattened(self._learnt()).values()]).isfinite().all():
            raise self._diverged()

    def _diverged(self) -> TermnmtError:
        return TermnmtError(
            f"training diverged by step {self._standing.step:,}, and no weights that are NaN were saved; "
            f"lower matrix_rate (now {self._config.matrix_rate:g}) and embedding_rate "
            f"(now {self._config.embedding_rate:g}) in a --config file, and --resume from the last good save"
        )

    def _save(self) -> None:
        started = time.monotonic()
        self._record()
        self._check_finite()
        self._budget.note_command_time()
        tensors = flattened(self._learnt() | self._selector.state())
        Checkpoint(self._state, self._model.files(self._selector.published), tensors).save(self._folder)
        self._next_save = started + _SAVE_SECONDS * max(1, time.monotonic() - started)

    def _save_interrupted(self) -> None:
        if not self._standing.step:
            return
        self._save()  # first, in case there is no time for more
        is_outdated = self._selector.published and self._standing.validated_step < self._standing.step
        if is_outdated and self._selector.validate(scheduled=False):
            self._save()
        logger.warning(
            f"interrupted at step {self._standing.step:,} and saved in {self._folder}; --resume continues."
        )
