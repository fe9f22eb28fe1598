"""The three things that sacreBLEU's public API cannot give. Nothing here changes sacreBLEU's own objects.

Its public chrF holds the n-grams of all references in memory and does not show its counts, its paired test
takes only its own metrics, and its TER does not show the shifted words that TERm needs.
"""

from collections.abc import Iterable, Sequence
from typing import Any

from sacrebleu.metrics import CHRF, lib_ter
from sacrebleu.metrics.base import Metric, Score

from termnmt.evaluation.counts import Counts


def chrf_counts(metric: CHRF, lines: Iterable[tuple[list[str], list[list[str]]]]) -> Counts:
    """Each of `lines` is the outputs and references of a corpus of one line."""
    counts = [metric._extract_corpus_statistics(*line)[0] for line in lines]
    return Counts(
        counts, lambda sums: metric._compute_score_from_stats(sums).score, str(metric.get_signature())
    )


def shifted(output: Sequence[str], reference: Sequence[str]) -> tuple[int, list[str]]:
    """The number of shifts that TER makes in the words of `output`, and the words after them."""
    words, wanted = list(output), list(reference)
    distance, shifts, tried = lib_ter.BeamEditDistance(wanted), 0, 0
    while True:
        gain, moved, tried = lib_ter._shift(words, wanted, distance, tried)
        if gain <= 0 or tried >= lib_ter._MAX_SHIFT_CANDIDATES:
            return shifts, words
        shifts, words = shifts + 1, moved


class CountedMetric(Metric):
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
