"""The training loop: when to report, validate, save and stop."""

import logging
import math
import re
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import torch

from termnmt.errors import StrPath, TermnmtError
from termnmt.language.wording import counted
from termnmt.models.devices import without_cudnn_attention
from termnmt.models.folder import SavedModel, Weights, all_finite
from termnmt.models.presets import TransformerShape
from termnmt.models.training_log import LogRecord
from termnmt.runtime import release_free_memory
from termnmt.training.budget import Budget
from termnmt.training.checkpoint import BACK_TRANSLATED, Checkpoint, flattened, restore
from termnmt.training.data.batches import batches
from termnmt.training.data.marking import Marker
from termnmt.training.distributed import World
from termnmt.training.optimiser import rate_factor
from termnmt.training.preparation import TrainingData
from termnmt.training.selection import Selector
from termnmt.training.step import Stepper
from termnmt.training.stopping import Stop

logger = logging.getLogger(__name__)

_JOINING_WIDTH = 192  # a narrower model has too little time to gain from joined pairs
_REPORT_SECONDS = 1.0
_SAVE_SECONDS = 45.0  # between saves that take up to a second, and longer in proportion: about 2% at most
_LARGE_SAVE = 128 << 20  # bytes
_LONGEST_UNVALIDATED = 300  # seconds

_ALLOCATOR = re.compile(r"can't allocate memory|not enough memory|out of memory|bad_alloc|bad allocation")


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
        prepared: TrainingData,
        folder: StrPath,
        world: World,
        started: float,
    ) -> None:
        self._model, self._prepared, self._folder, self._world = model, prepared, folder, world
        self._state = state = checkpoint.state
        made = None if state.counters.step else checkpoint.model_files.get(BACK_TRANSLATED)
        self._unsaved = {BACK_TRANSLATED: made} if made else {}
        self._config, self._counters = config, counters = state.config, state.counters
        assert config.batch_tokens and config.dropout is not None
        model.network.train().dropout.rate = config.dropout
        self._stepper = Stepper(model.network, config, world)
        self._selector = Selector(model, state, prepared.dev)
        if counters.step:
            self._selector.restore(checkpoint.tensors, folder)
            restore(self._learnt(), checkpoint.tensors, folder)
        elif state.inputs.start_from and world.is_rank_zero:
            with without_cudnn_attention(world.device):
                self._selector.score_start()
        marker = Marker(
            prepared.sources, prepared.targets, prepared.links, prepared.numbers, model.vocabulary, config
        )
        batch_tokens = config.batch_tokens // world.batches_per_step
        # A recurrent state would leak from one example into the next, and the others mark no example's edges.
        packing = isinstance(config.model, TransformerShape) and not (
            model.info.pretrained or config.reads_own_guesses
        )
        joining = model.network.lexical_table is not None and model.network.width >= _JOINING_WIDTH
        self._batches = batches(
            marker, batch_tokens, config.seed, counters.epoch, packing=packing, joining=joining
        )
        self._budget = Budget(config, counters, started)
        release_free_memory()  # that of the preparation
        self._loss, self._loss_tokens = torch.zeros((), device=world.device), 0  # since the last report
        self._reported = self._validated = time.monotonic()
        self._next_save, self._saved_step = self._reported + _SAVE_SECONDS, 0

    def run(self, stop: Stop, on_progress: Callable[[Progress], None] | None) -> None:
        """Train until the budget is spent or `stop` is requested. `on_progress` is called every second."""
        with without_cudnn_attention(self._world.device):
            self._train_or_save(stop, on_progress)
            if self._world.is_rank_zero:
                self._selector.conclude(self._prepared.calibration, self._budget.deadline, self._save)

    def _train_or_save(self, stop: Stop, on_progress: Callable[[Progress], None] | None) -> None:
        try:
            stop.heeded = True
            if not self._train(stop, on_progress):
                stop.requested = True  # perhaps in another process
                self._world.from_rank_zero(self._save_interrupted)
                raise KeyboardInterrupt
        except KeyboardInterrupt:
            if self._world.is_rank_zero and not stop.requested:  # Python's own, which can come at any point
                self._save_interrupted()
            raise
        except (MemoryError, RuntimeError) as error:
            if self._world.is_rank_zero and self._counters.step and is_out_of_memory(error):
                error.__traceback__ = None  # frees the tensors of the step that failed
                with suppress(MemoryError, RuntimeError):  # the last save then stands
                    self._save()
            raise
        finally:
            stop.heeded = False

    def _train(self, stop: Stop, on_progress: Callable[[Progress], None] | None) -> bool:
        """Whether the run came to its end. Rank 0's clock and validations decide for all."""
        counters, world = self._counters, self._world
        while True:
            if world.is_rank_zero and counters.step:
                self._between_steps(on_progress)
            counters.share, is_over, is_stopped = world.highest(
                counters.share, world.is_rank_zero and self._is_over(), stop.requested
            )
            if is_over or is_stopped:
                return not is_stopped
            self._step()

    def _step(self) -> None:
        counters = self._counters
        groups = list(islice(self._batches, self._world.batches_per_step))
        step = counters.step + 1
        rate = rate_factor(step - counters.warmup_from, counters.share, self._config.warmup_steps or 1)
        loss, own_tokens = self._stepper.step(groups, step, counters.share, rate)
        self._loss += loss
        self._loss_tokens += own_tokens
        counters.step, counters.epoch = step, groups[-1].epoch
        counters.tokens += sum(group.tokens for group in groups)
        if self._world.is_rank_zero:
            self._budget.note_step()
            self._selector.note_step()

    def _is_over(self) -> bool:
        return self._counters.share == 1 or self._counters.stale >= (self._config.patience or math.inf)

    def _between_steps(self, on_progress: Callable[[Progress], None] | None) -> None:
        """Report, validate and save. Nothing here waits for the device unless one of those is due."""
        counters, now = self._counters, time.monotonic()
        scheduled = counters.validated_step < counters.step and (
            counters.share == 1 or self._budget.round() > counters.round
        )
        validating = scheduled or now > self._validated + _LONGEST_UNVALIDATED
        if not (validating or now > self._next_save or now > self._reported + _REPORT_SECONDS):
            return
        self._record()
        if validating:
            self._check_finite()
            counters.round = self._budget.round()
            self._selector.validate(scheduled=scheduled, save=self._save)
            self._validated = time.monotonic()
            if counters.share < 1 and self._is_over():
                logger.info(
                    "Stopped early: dev BLEU has not risen in %s.", counted(counters.stale, "validation")
                )
        if self._saved_step < counters.step and (now > self._next_save or self._is_over()):
            self._save()
        if on_progress:
            seconds_left = counters.training_seconds * (1 / (counters.share or 1) - 1)
            loss, speed = counters.loss, counters.tokens_per_second
            on_progress(Progress(counters.share, counters.step, counters.epoch, loss, speed, seconds_left))

    def _record(self) -> None:
        """Log the loss of the steps since the last record."""
        if not self._loss_tokens:
            return
        loss, counters = self._loss.item() / self._loss_tokens, self._counters
        if not math.isfinite(loss):
            raise self._diverged()
        counters.loss = loss
        self._model.log.append(
            LogRecord(
                round(counters.training_seconds, 1),
                counters.step,
                round(counters.epoch, 3),
                round(loss, 4),
                round(counters.tokens_per_second),
            )
        )
        self._loss.zero_()
        self._reported, self._loss_tokens = time.monotonic(), 0

    def _learnt(self) -> dict[str, Weights]:
        return {"network": self._model.network.state_dict(), "optimiser": self._stepper.optimiser.state()}

    def _check_finite(self) -> None:
        if not all_finite(flattened(self._learnt())):
            raise self._diverged()

    def _diverged(self) -> TermnmtError:
        return TermnmtError(
            f"training diverged by step {self._counters.step:,}, and no weights that are NaN were saved; "
            f"lower matrix_rate (now {self._config.matrix_rate:g}) and embedding_rate "
            f"(now {self._config.embedding_rate:g}) in a `config=` file, "
            "and `resume=True` from the last good save"
        )

    def _save(self) -> None:
        started = time.monotonic()
        self._record()
        self._check_finite()
        self._budget.note_command_time()
        tensors = flattened(self._learnt() | self._selector.state())
        if sum(tensor.nbytes for tensor in tensors.values()) > _LARGE_SAVE:
            release_free_memory()  # the steps' memory, which the save's copies could not use
        Checkpoint(self._state, self._selector.files() | self._unsaved, tensors).save(self._folder)
        self._saved_step = self._counters.step
        self._unsaved = {}
        self._next_save = started + _SAVE_SECONDS * max(1, time.monotonic() - started)

    def _save_interrupted(self) -> None:
        if not self._counters.step:
            return
        self._save()  # first, in case there is no time for more
        if self._selector.published and self._counters.validated_step < self._counters.step:
            self._selector.validate(scheduled=False, save=self._save)
        logger.warning(
            f"interrupted at step {self._counters.step:,} and saved in {self._folder}; "
            "`resume=True` continues."
        )


def is_out_of_memory(error: BaseException) -> bool:
    """Only CUDA's allocator has an error class of its own for this."""
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or (
        isinstance(error, RuntimeError) and bool(_ALLOCATOR.search(str(error)))
    )
