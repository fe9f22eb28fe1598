"""Choosing translation options by their BLEU on held-out pairs."""

import logging
from collections.abc import Callable, Sequence
from functools import cache

from termnmt.config import TranslateOptions
from termnmt.evaluation.metrics import bleu_metric
from termnmt.store import ModelInfo

logger = logging.getLogger(__name__)

_WORTHWHILE = 0.1  # BLEU; a smaller gain is noise


def tune(
    translate: Callable[[TranslateOptions], list[str]],
    references: Sequence[str],
    info: ModelInfo,
    has_terms: bool,
) -> TranslateOptions:
    """Try the values of one option after another, keeping each that helps."""
    metric = bleu_metric(info.langs.target)

    @cache
    def bleu(options: TranslateOptions) -> float:
        return metric.corpus_score(translate(options), [references]).score

    best = start = TranslateOptions(length_reward=info.decoding.length_reward)
    trials = {
        "length_reward": (0.5, 1.0, 1.5, 2.0, 3.0),
        "strategy": info.strategies if has_terms else (),
        "beam": (8, 12),
    }
    for name, values in trials.items():
        rival = max((best.updated(**{name: value}) for value in values), key=bleu, default=best)
        if bleu(rival) > bleu(best) + _WORTHWHILE:
            best = rival
    logger.info(
        f"Tuned on {len(references):,} dev lines: length reward {best.length_reward:g}, strategy {best.strategy}, "
        f"beam {best.beam} (BLEU there {bleu(start):.2f} → {bleu(best):.2f})."
    )
    return best
