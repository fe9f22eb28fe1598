"""A whole training run: read, clean, prepare, train, calibrate, save."""

import logging
import math
import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from termnmt.config import TrainConfig
from termnmt.errors import StrPath, TermnmtError
from termnmt.models.devices import choose_device, has_fast_bf16
from termnmt.models.workers import worker_count
from termnmt.store import SavedModel, check_writable
from termnmt.terms.glossary import Glossary
from termnmt.text.contest import default_folder
from termnmt.text.languages import Langs
from termnmt.text.parallel import Data, Pair, ParallelText, read_corpus, read_pairs
from termnmt.text.pieces import BYTE_PIECES
from termnmt.training import sizing
from termnmt.training.batches import batches
from termnmt.training.building import new_model
from termnmt.training.corpus import clean, hold_out
from termnmt.training.links import number_links, term_links, usual_renderings
from termnmt.training.marking import Marker
from termnmt.training.trainer import Progress, Trainer
from termnmt.training.validation import calibrated

logger = logging.getLogger(__name__)

_HELD_OUT = 400  # pairs for validation, and as many for calibration
_EXIT_SECONDS = 2.0
_PAIRS_PER_SECOND = 2500  # of the budget; preparing more would eat it up


@dataclass(frozen=True)
class TrainResult:
    folder: Path
    langs: Langs
    demonstration: bool
    dev_bleu: float  # greedy, on at most a few hundred dev pairs
    steps: int
    epochs: float
    tokens_per_second: float


def train(
    data: Data | None = None,
    model: StrPath = "model",
    *,
    dev: Data | None = None,
    terms: Glossary | Sequence[StrPath] = (),
    langs: str | Langs | None = None,
    config: TrainConfig | None = None,
    device: str = "auto",
    encoding: str | None = None,
    overwrite: bool = False,
    on_progress: Callable[[Progress], None] | None = None,
    started: float | None = None,
    **settings: Any,
) -> TrainResult:
    """Train on a file of pairs, a (source, target) tuple of files, or a contest folder.

    `settings` such as `minutes=5` override `config`. The minutes count from `started`,
    a `time.monotonic()` reading, or else from now.
    """
    started = started or time.monotonic()
    config = (config or TrainConfig()).updated(**settings)
    where = choose_device(device)
    use_bf16 = has_fast_bf16(where) if config.precision == "auto" else config.precision == "bf16"
    dtype = torch.bfloat16 if use_bf16 else torch.float32
    check_writable(model, overwrite)

    data = data or default_folder()
    corpus = read_corpus(data, langs, encoding)
    glossary = terms if isinstance(terms, Glossary) else Glossary.load(*terms, langs=corpus.langs)
    demonstration = bool(corpus.folder and corpus.folder.is_sample)
    if demonstration:
        logger.warning("Training on the embedded sample: this model is only a demonstration.")
    elif corpus.folder:
        logger.info("Training on the folder %s.", corpus.folder.path)
    if not (config.minutes or config.epochs or config.steps):
        config = config.updated(minutes=sizing.default_minutes(len(corpus.pairs)))
    deadline = started + (config.minutes or math.inf) * 60 - _EXIT_SECONDS
    if config.minutes:
        logger.info(f"Time budget: {config.minutes:g} min; --minutes changes it.")

    pairs = _cleaned(corpus, config)
    config = sizing.complete(config, pairs, where, dtype)
    saved = new_model(pairs, corpus.langs, config, glossary, demonstration)
    saved.network.to(where)
    dev = dev or (corpus.folder.parallel("dev", corpus.langs) if corpus.folder else None)
    pairs, dev_pairs, calibration_pairs = _split(pairs, read_pairs(dev, encoding) if dev else [], config)
    logger.info(_description(saved, config, dtype))

    sources, targets = zip(*pairs)
    links = term_links(sources, targets, corpus.langs, glossary)
    saved.lexicon = usual_renderings(sources, targets, links)
    marker = Marker(
        sources, targets, links, number_links(sources, targets, corpus.langs), saved.vocabulary, config
    )
    logger.info(f"Aligned {len(links):,} words and phrases to practise terms on.")

    trainer = Trainer(saved, config, dev_pairs, model, deadline)
    trainer.run(
        batches(marker, (config.batch_tokens or 0) // worker_count(where), config.seed), dtype, on_progress
    )
    calibrated(saved, calibration_pairs, deadline).save(model)
    _, steps, epochs, _, speed, _ = trainer.progress
    return TrainResult(Path(model), corpus.langs, demonstration, trainer.dev_bleu, steps, epochs, speed)


def _cleaned(corpus: ParallelText, config: TrainConfig) -> list[Pair]:
    pairs, dropped = clean(corpus.pairs, corpus.langs, config)
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in dropped.most_common()) or "none"
    logger.info(f"Read {len(corpus.pairs):,} {corpus.langs} pairs; dropped {reasons}.")
    if not pairs:
        raise TermnmtError(f"no pair is left to train on (dropped {reasons})")
    return pairs


def _split(
    pairs: list[Pair], dev: list[Pair], config: TrainConfig
) -> tuple[list[Pair], list[Pair], list[Pair]]:
    """Pairs for training, for validation and for calibration."""
    rng = random.Random(config.seed)
    if config.minutes and len(pairs) > (most := math.ceil(config.minutes * 60 * _PAIRS_PER_SECOND)):
        logger.info(f"There is time for only {most:,} of them, drawn at random.")
        pairs = rng.sample(pairs, most)
    size = min(_HELD_OUT, len(pairs) // 50 + 20) if len(pairs) >= sizing.FEWEST_TO_GENERALISE else 0
    if dev:
        dev = rng.sample(dev, min(len(dev), max(size, 100)))
    elif size:
        pairs, dev = hold_out(pairs, size, rng)
        logger.info(f"Held out {len(dev):,} pairs as a dev set.")
    else:
        logger.info("Too few pairs to hold out a dev set: BLEU is measured on the training pairs.")
    pairs, calibration = hold_out(pairs, size, rng, like=dev)
    return pairs, dev or pairs, calibration


def _description(saved: SavedModel, config: TrainConfig, dtype: torch.dtype) -> str:
    weights = sum(parameter.numel() for parameter in saved.network.parameters())
    source, target = (
        len(side.pieces) - len(BYTE_PIECES) for side in (saved.vocabulary.source, saved.vocabulary.target)
    )
    return (
        f"{saved.info.model}; {weights / 1e6:.1f}M weights, {source:,}+{target:,} {config.tokenizer}, "
        f"batches of {config.batch_tokens:,} tokens, dropout {config.dropout:g}, "
        f"on {saved.network.device} in {'bf16' if dtype == torch.bfloat16 else 'fp32'}."
    )
