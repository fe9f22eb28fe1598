"""Asks the engine for each segment, and again for those whose candidates all fail the check."""

from collections.abc import Callable, Iterable, Sequence

from termnmt.config import TranslateOptions
from termnmt.engines.protocol import Attempt, Candidate, Engine, Segment, Verdict
from termnmt.pipeline.check import check_candidate

_MOST_ATTEMPTS = 5


def translate_segments(
    segments: Sequence[Segment],
    engine: Engine,
    options: TranslateOptions,
    check_cancelled: Callable[[], None],
) -> list[list[Verdict]]:
    """For each segment up to `nbest` candidates that passed, or else the best of its last attempt.

    A segment for which the engine gave nothing keeps its source text.
    """
    inflect = engine.langs.target if options.inflect else None
    results: dict[int, list[Verdict]] = {}
    pending: dict[int, Attempt] = {}
    for index, segment in enumerate(segments):
        if (text := _without_engine(segment, engine)) is None:
            pending[index] = Attempt(segment)
        else:
            results[index] = [check_candidate(Candidate(text), segment, inflect)]
    for _ in range(_MOST_ATTEMPTS):
        if not pending:
            break
        asked, pending = pending, {}
        offers = engine.translate(list(asked.values()), options, check_cancelled)
        for (index, (segment, rejected)), candidates in zip(asked.items(), offers, strict=True):
            passed, failed = _sorted_out(candidates, segment, inflect, options.nbest)
            if passed or failed:
                results[index] = passed or failed[:1]
            if failed and not passed:
                pending[index] = Attempt(segment, [*rejected, failed])
    return [
        results.get(index) or [check_candidate(Candidate(segment.text), segment, inflect)]
        for index, segment in enumerate(segments)
    ]


def _without_engine(segment: Segment, engine: Engine) -> str | None:
    """The text for a segment that is one term, or has no term and no letter that the engine knows."""
    required = [requirement for requirement in segment.requirements if requirement.targets]
    if len(required) == 1 and required[0].span == (0, len(segment.text)) and not required[0].soft:
        return required[0].targets[0]
    return None if required or engine.reads(segment.text) else segment.text


def _sorted_out(
    candidates: Iterable[Candidate], segment: Segment, inflect: str | None, wanted: int
) -> tuple[list[Verdict], list[Verdict]]:
    """The first `wanted` candidates that pass, and those before them that do not."""
    passed: list[Verdict] = []
    failed: list[Verdict] = []
    for candidate in candidates:
        verdict = check_candidate(candidate, segment, inflect)
        (passed if verdict.passed else failed).append(verdict)
        if len(passed) == wanted:
            break
    return passed, failed
