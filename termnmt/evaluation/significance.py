"""Confidence intervals and the paired bootstrap test, by sacreBLEU."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sacrebleu.significance import PairedTest

from termnmt.evaluation.counts import Counts
from termnmt.evaluation.sacrebleu_internals import CountedMetric

_RESAMPLES = 1000
_MAX_DRAWN_LINES = 10_000_000  # sacreBLEU holds every resample in memory, at up to 100 bytes a line


class Confidence(NamedTuple):
    mean: float  # of the resamples
    margin: float  # half the width of their 95% interval
    p_value: float | None  # of the difference from the first system
    resamples: int


def bootstrap(systems: Sequence[Counts]) -> list[Confidence]:
    """For one metric's counts on each system. The first is the baseline."""
    rows = list(zip(*(counts.lines for counts in systems)))
    if systems[0].is_share:  # a resample of lines without terms would have no score
        rows = [row for row in rows if any(total for _, total in row)]
    resamples = min(_RESAMPLES, max(100, _MAX_DRAWN_LINES // len(rows)))
    named: list[Any] = [(str(index), lines) for index, lines in enumerate(zip(*rows))]
    _, table = PairedTest(named, {"": CountedMetric(systems[0])}, None, "bs", resamples)()
    results: list[Any] = table[""]
    for result in results[1:]:
        if result.score == results[0].score:
            result.p_value = 1.0  # for identical systems, sacreBLEU gives its smallest p
    return [Confidence(float(r.mean), float(r.ci), r.p_value, resamples) for r in results]
