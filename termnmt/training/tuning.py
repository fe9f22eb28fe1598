"""Choosing translation options by their BLEU on held-out pairs."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

from termnmt.config import TranslateOptions

USUAL_CLAUSES = 20  # pieces
# A weak model stops early and skips the middle of long sentences; these make up for it.
LENGTH_TRIALS: Mapping[str, Sequence[Any]] = {
    "clause_pieces": (12, USUAL_CLAUSES, 32, 1000),
    "coverage": (0.5, 1.5),
    "length_reward": (1.0, 3.0, 2.0, 4.0),
}

WORTHWHILE = 1.01  # a smaller gain is noise


def tune(
    measure: Callable[[TranslateOptions], float],
    start: TranslateOptions,
    trials: Mapping[str, Sequence[Any]],
    deadline: float = math.inf,
    worthwhile: float = WORTHWHILE,
) -> TranslateOptions:
    """From `start`, try the values of one option in `trials` after another, and keep each that helps.

    `measure` gives the BLEU of a choice, which must grow by the factor `worthwhile`. No trial begins that
    would end after the monotonic time `deadline`.
    """
    longest = 0.0

    @cache
    def bleu(options: TranslateOptions) -> float:
        nonlocal longest
        started = time.monotonic()
        if started + longest > deadline:
            return 0
        found = measure(options)
        longest = max(longest, time.monotonic() - started)
        return found

    best = start
    for name, values in trials.items():
        to_beat = bleu(best) * worthwhile
        rival = max((best.updated(**{name: value}) for value in values), key=bleu, default=best)
        if bleu(rival) > to_beat:
            best = rival
    return best
