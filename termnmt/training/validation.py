"""Scoring a model on held-out pairs, and calibrating the length of its output."""

import time
from collections.abc import Sequence
from dataclasses import replace

import msgspec
from sacrebleu.metrics.bleu import BLEUScore

from termnmt.evaluation.metrics import bleu_metric
from termnmt.store import SavedModel
from termnmt.text.parallel import Pair
from termnmt.translator import Translator

_REWARDS = (1.0, 0.5, 1.5, 2.0, 0.0)


def score(model: SavedModel, pairs: Sequence[Pair], beam: int) -> BLEUScore:
    sources, references = zip(*pairs)
    was_training = model.network.training
    model.network.eval()
    outputs = [result.text for result in Translator(model).translate(sources, beam=beam)]
    model.network.train(was_training)
    return bleu_metric(model.info.langs.target).corpus_score(outputs, [references])


def calibrated(model: SavedModel, pairs: Sequence[Pair], deadline: float) -> SavedModel:
    """`model` with the length reward that scores best on `pairs`, of those tried by the deadline."""
    best, best_bleu, took = model, 0.0, 0.0
    for reward in _REWARDS:
        started = time.monotonic()
        if not pairs or started + took > deadline:
            break
        decoding = msgspec.structs.replace(model.info.decoding, length_reward=reward)
        trial = replace(model, info=msgspec.structs.replace(model.info, decoding=decoding))
        if (bleu := score(trial, pairs, beam=4).score) > best_bleu:
            best, best_bleu = trial, bleu
        took = time.monotonic() - started
    return best
