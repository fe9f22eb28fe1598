"""A whole training run: claim the folder, prepare, train, calibrate, save."""

import logging
import os
import time
import tomllib
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import torch

from termnmt.config import TrainConfig
from termnmt.errors import StrPath, TermnmtError
from termnmt.language.pairs import Langs
from termnmt.models.folder import SavedModel
from termnmt.models.tokenizers.base import BYTE_PIECES
from termnmt.runtime import small_kernel_caches
from termnmt.terms.glossary import Glossary
from termnmt.text.files import path_list, read_text
from termnmt.text.parallel import Data
from termnmt.training.checkpoint import Checkpoint, holds_run
from termnmt.training.data.inputs import Inputs, as_paths
from termnmt.training.distributed import World, joined_world
from termnmt.training.locking import claimed
from termnmt.training.preparation import TrainingData, new_run, resumed_run
from termnmt.training.sizing import choose_dtype
from termnmt.training.stopping import Stop
from termnmt.training.trainer import Progress, Trainer, is_out_of_memory

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainResult:
    folder: Path
    langs: Langs
    demonstration: bool
    dev_bleu: float  # greedy, on at most a few hundred dev pairs
    steps: int
    epochs: float
    tokens_per_second: float
    already_finished: bool  # it was resumed with nothing left to do, and nothing was saved


def train(
    data: Data | None = None,
    model: StrPath = "model",
    *,
    dev: Data | None = None,
    terms: Glossary | StrPath | Sequence[StrPath] = (),
    langs: str | Langs | None = None,
    config: TrainConfig | StrPath | None = None,
    start_from: StrPath | None = None,
    back_translate: StrPath | None = None,
    device: str = "auto",
    encoding: str | None = None,
    overwrite: bool = False,
    resume: bool = False,
    on_progress: Callable[[Progress], None] | None = None,
    stop: Stop | None = None,
    started: float | None = None,
    **settings: Any,
) -> TrainResult:
    """Train on a file of pairs, a (source, target) tuple of files, or a contest folder.

    `settings` such as `minutes=5` override `config`, which may be a TOML file. The minutes count from
    `started`, a `time.monotonic()` reading, or else from now. `start_from` names a model to fine-tune.
    `back_translate` is a file of text in the target language, from which further pairs are made.
    With `resume`, whatever is not given comes from the run saved in `model`.
    """
    started = started or time.monotonic()
    given = given_settings(config, settings)
    glossary = terms if isinstance(terms, Glossary) else None
    term_files = [] if isinstance(terms, Glossary) else path_list(terms)
    inputs = Inputs(
        as_paths(data),
        as_paths(dev),
        tuple(os.fspath(path) for path in term_files) or None,
        str(Langs.parse(langs)) if langs else None,
        encoding,
        os.fspath(start_from) if start_from else None,
        os.fspath(back_translate) if back_translate else None,
    )

    with small_kernel_caches(), joined_world(device) as world, ExitStack() as stack:

        def prepare() -> tuple[Checkpoint, TrainingData | None]:
            stack.enter_context(claimed(model, overwrite=overwrite, resume=resume))
            if resume and holds_run(model):
                return resumed_run(model, inputs, glossary, given, started)
            if resume:
                logger.warning("%s holds no saved run, so a new one starts.", model)
            return new_run(inputs, glossary, given, world, train)

        try:
            checkpoint, prepared = world.from_rank_zero(prepare)
            saved, state = (
                SavedModel.from_files(checkpoint.model_files, model, world.device),
                checkpoint.state,
            )
            if prepared:
                if world.is_rank_zero:
                    logger.info(_description(saved, state.config, world))
                trainer = Trainer(saved, checkpoint, prepared, model, world, started)
                del checkpoint  # several times the size of the model
                trainer.run(stop or Stop(), on_progress)
        except (MemoryError, RuntimeError) as error:
            if not is_out_of_memory(error):
                raise
            raise TermnmtError(
                "out of memory; lower batch_tokens in a `config=` file and `resume=True` from the last save, "
                "or start anew with a smaller `preset=` or fewer pairs"
            ) from None
        counters = world.from_rank_zero(lambda: state.counters)
    return TrainResult(
        Path(model),
        saved.info.langs,
        saved.info.demonstration,
        counters.kept_bleu,
        counters.step,
        counters.epoch,
        counters.tokens_per_second,
        already_finished=prepared is None,
    )


def _description(saved: SavedModel, config: TrainConfig, world: World) -> str:
    weights = sum(parameter.numel() for parameter in saved.network.parameters())
    source, target = (
        len(side.pieces) - len(BYTE_PIECES) for side in (saved.vocabulary.source, saved.vocabulary.target)
    )
    place = f"{world.size} processes on {world.device.type}" if world.size > 1 else f"on {world.device}"
    return (
        f"{saved.info.model}; {weights / 1e6:.1f}M weights, {source:,}+{target:,} {config.tokenizer}, "
        f"batches of {config.batch_tokens:,} tokens, dropout {config.dropout:g}, "
        f"{place} in {'bf16' if choose_dtype(config, world.device) == torch.bfloat16 else 'fp32'}."
    )


def given_settings(config: TrainConfig | StrPath | None, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Checked: each of `settings`, and all that a TOML file names or that a `TrainConfig` changes."""
    if isinstance(config, TrainConfig):
        defaults = TrainConfig().as_dict()
        given = {name: value for name, value in config.as_dict().items() if value != defaults[name]}
    else:
        given = _read(config) if config else {}
    given |= {name: value for name, value in settings.items() if value is not None}
    return {name: value for name, value in TrainConfig().updated(**given).as_dict().items() if name in given}


def _read(path: StrPath) -> dict[str, Any]:
    try:
        table = tomllib.loads(read_text(path))
        msgspec.convert(table, TrainConfig)
    except (tomllib.TOMLDecodeError, msgspec.ValidationError, RecursionError) as error:
        raise TermnmtError(str(error), path) from None
    return table
