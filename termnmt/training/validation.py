"""Scoring a model on held-out pairs, and calibrating the length of its output."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sacrebleu.metrics.bleu import BLEUScore

from termnmt.config import TranslateOptions
from termnmt.engines.seq2seq.engine import Seq2SeqEngine
from termnmt.evaluation.metrics import bleu_metric
from termnmt.models.folder import SavedModel
from termnmt.models.tokenizers.vocabulary import Vocabulary
from termnmt.text.parallel import Pair
from termnmt.training.tuning import LENGTH_TRIALS, tune
from termnmt.translator import Translator

_PROBE = 24  # pairs that are translated to see how many there is time for


def score(model: SavedModel, pairs: Sequence[Pair], **options: Any) -> BLEUScore:
    sources, references = zip(*pairs)
    was_training = model.network.training
    model.network.eval()
    outputs = [result.text for result in Translator(Seq2SeqEngine(model)).translate(sources, **options)]
    model.network.train(was_training)
    return bleu_metric(model.info.langs.target).corpus_score(outputs, [references])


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
    start = TranslateOptions(
        length_reward=model.info.decoding.length_reward, coverage=model.info.decoding.coverage
    )
    best = tune(
        lambda options: score(model, pairs, **options.as_dict()).score, start, LENGTH_TRIALS, deadline
    )
    return with_defaults(
        length_reward=best.length_reward, clause_pieces=best.clause_pieces, coverage=best.coverage
    )
