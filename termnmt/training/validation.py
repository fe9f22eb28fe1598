"""Scoring a model on held-out pairs, and calibrating the length of its output."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from sacrebleu.metrics.bleu import BLEUScore
from torch.nn import functional as F

from termnmt.config import TrainConfig, TranslateOptions
from termnmt.engines.seq2seq.engine import Seq2SeqEngine
from termnmt.evaluation.metrics import bleu_metric
from termnmt.models.folder import SavedModel
from termnmt.models.threads import run_all
from termnmt.models.tokenizers.markup import source_ids, target_ids
from termnmt.models.tokenizers.vocabulary import Vocabulary
from termnmt.text.parallel import Pair
from termnmt.training.data.batches import Group
from termnmt.training.data.cleaning import clean
from termnmt.training.data.packing import by_length
from termnmt.training.tuning import LENGTH_TRIALS, USUAL_CLAUSES, tune
from termnmt.translator import Translator

_PROBE = 24  # pairs that are translated to see how many there is time for
_CHANCE_GAIN = 0.4  # over the root of the number of pairs: about two standard errors of a ratio of BLEU
_LOSS_PAIRS = 100
_LOSS_BATCH_TOKENS = 512  # their logits are in memory together


@contextmanager
def _without_dropout(model: SavedModel) -> Iterator[None]:
    was_training = model.network.training
    model.network.eval()
    try:
        yield
    finally:
        model.network.train(was_training)


def score(model: SavedModel, pairs: Sequence[Pair], **options: Any) -> BLEUScore:
    sources, references = zip(*pairs)
    with _without_dropout(model):
        outputs = [result.text for result in Translator(Seq2SeqEngine(model)).translate(sources, **options)]
    return bleu_metric(model.info.langs.target).corpus_score(outputs, [references])


def dev_loss(model: SavedModel, pairs: Sequence[Pair], config: TrainConfig) -> float | None:
    """The negative log-likelihood of a target token, over the first `pairs` and with no term marked.

    They are cleaned as training pairs are. Returns None if none is left.
    """
    network, vocabulary = model.network, model.vocabulary
    examples = [
        (source_ids(source, (), vocabulary), target_ids(target, (), vocabulary))
        for source, target in clean(pairs[:_LOSS_PAIRS], model.info.langs, config)[0]
    ]
    if not examples:
        return None

    @torch.no_grad()
    def summed(group: Group) -> float:
        source, previous, real, labels = group.collated().to(network.device)
        logits = network.logits(network(source, previous).flatten(0, 1)[real])  # [tokens, vocabulary]
        return F.cross_entropy(logits, labels, reduction="sum").item()

    groups = [Group(layout, 0) for layout in by_length(examples, _LOSS_BATCH_TOKENS)]
    with _without_dropout(model):
        total = sum(run_all(summed, groups, network.device))
    return round(total / sum(group.tokens for group in groups), 4)


def piece_counts(pairs: Sequence[Pair], vocabulary: Vocabulary) -> np.ndarray:
    """[pairs, 2]: the length of each source and target."""
    sources = [len(vocabulary.encode_source(vocabulary.source_space + source)) for source, _ in pairs]
    targets = [len(vocabulary.encode_target(vocabulary.target_space + target)) for _, target in pairs]
    return np.column_stack([sources, targets])


def length_ratio(counts: np.ndarray) -> float:
    return round(float(counts[:, 1].sum() / counts[:, 0].sum()), 3)


def longest_source(counts: np.ndarray) -> int:
    """The most pieces that a model trained on these pairs has had practice with."""
    return max(24, int(np.quantile(counts[:, 0], 0.995, method="higher")))


def calibrated(model: SavedModel, pairs: Sequence[Pair], deadline: float) -> SavedModel:
    """`model` with the decoding defaults that score best on as many of `pairs` as there is time for."""
    if not pairs or (started := time.monotonic()) > deadline:
        return model

    def with_defaults(**changes: Any) -> SavedModel:
        return replace(model, info=model.info.with_decoding(**changes))

    model = with_defaults(length_ratio=length_ratio(piece_counts(pairs, model.vocabulary)))
    if model.info.pretrained:  # the trials are remedies for a weak model
        return model
    score(model, pairs[:_PROBE])
    now, trials = time.monotonic(), sum(map(len, LENGTH_TRIALS.values()))
    pairs = pairs[: int(min(len(pairs), max(_PROBE, _PROBE * (deadline - now) / (now - started) / trials)))]
    defaults = model.info.decoding
    start = TranslateOptions(
        length_reward=defaults.length_reward, coverage=defaults.coverage, clause_pieces=USUAL_CLAUSES
    )
    worthwhile = 1 + _CHANCE_GAIN / len(pairs) ** 0.5
    best = tune(
        lambda options: score(model, pairs, **options.as_dict()).score,
        start,
        LENGTH_TRIALS,
        deadline,
        worthwhile,
    )
    return with_defaults(
        length_reward=best.length_reward, clause_pieces=best.clause_pieces, coverage=best.coverage
    )
