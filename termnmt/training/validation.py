"""Scoring a model on held-out pairs, and calibrating the length of its output."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sacrebleu.metrics.bleu import BLEUScore

from termnmt.evaluation.metrics import bleu_metric
from termnmt.store import SavedModel
from termnmt.text.parallel import Pair
from termnmt.translator import Translator

_REWARDS = (1.0, 2.0, 0.5, 1.5, 3.0)


def score(model: SavedModel, pairs: Sequence[Pair], **options: Any) -> BLEUScore:
    sources, references = zip(*pairs)
    was_training = model.network.training
    model.network.eval()
    outputs = [result.text for result in Translator(model).translate(sources, **options)]
    model.network.train(was_training)
    return bleu_metric(model.info.langs.target).corpus_score(outputs, [references])


def calibrated(model: SavedModel, pairs: Sequence[Pair], deadline: float) -> SavedModel:
    """`model` with the length reward that scores best on `pairs`, of those tried by the deadline."""
    scores, took = {model.info.decoding.length_reward: 0.0}, 0.0
    for reward in _REWARDS:
        started = time.monotonic()
        if not pairs or started + took > deadline:
            break
        scores[reward] = score(model, pairs, length_reward=reward).score
        took = time.monotonic() - started
    decoding = model.info.decoding.updated(length_reward=max(scores, key=scores.__getitem__))
    return replace(model, info=model.info.updated(decoding=decoding))
