"""Confidence intervals and the paired bootstrap test, by sacreBLEU."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sacrebleu.metrics.base import Metric, Score
from sacrebleu.significance import PairedTest

from termnmt.evaluation.counts import Counts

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
    _, table = PairedTest(named, {"": _Counted(systems[0])}, None, "bs", resamples)()
    results: list[Any] = table[""]
    for result in results[1:]:
        if result.score == results[0].score:
            result.p_value = 1.0  # for identical systems, sacreBLEU gives its smallest p
    return [Confidence(float(r.mean), float(r.ci), r.p_value, resamples) for r in results]


class _Counted(Metric):
    """Lets sacreBLEU resample lines that are counted already: their counts stand in for the outputs."""

    def __init__(self, counts: Counts) -> None:
        super().__init__()
        self._counts, self.num_refs = counts, 1

    def _extract_corpus_statistics(self, hypotheses: Any, references: Any) -> Any:
        return hypotheses

    def _aggregate_and_compute(self, stats: Any) -> Score:
        return Score("", self._counts._replace(lines=stats).score())

    def _compute_score_from_stats(self, stats: Any) -> Score:
        return Score("", self._counts.formula(stats))

    def _never_called(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError

    _preprocess_segment = _extract_reference_info = _compute_segment_statistics = _never_called
