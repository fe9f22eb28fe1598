"""Asks the engine for each segment, and again for those whose candidates all fail the check."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from termnmt.config import TranslateOptions
from termnmt.engines.protocol import Attempt, Candidate, Engine, Segment, Verdict
from termnmt.pipeline.check import check_candidate, doubled_words
from termnmt.pipeline.segment import has_words

_MOST_ATTEMPTS = 5


def translate_segments(
    segments: Sequence[Segment],
    engine: Engine,
    options: TranslateOptions,
    check_cancelled: Callable[[], None],
) -> list[list[Verdict]]:
    """For each segment up to `nbest` candidates that passed, or else the one that needs the least repair.

    A segment for which the engine gave nothing keeps its source text.
    """
    judge = partial(check_candidate, langs=engine.langs, options=options)
    results: dict[int, list[Verdict]] = {}
    pending: dict[int, Attempt] = {}
    for index, segment in enumerate(segments):
        if ready := _without_engine(segment):
            located = [ready.spans.get(place) for place in range(len(segment.requirements))]
            is_all = all(r.span for r in segment.requirements)
            results[index] = [Verdict(ready, located) if is_all else judge(ready, segment)]
        else:
            pending[index] = Attempt(segment)
    for _ in range(_MOST_ATTEMPTS):
        if not pending:
            break
        asked, pending = pending, {}
        offers = engine.translate(list(asked.values()), options, check_cancelled)
        for (index, (segment, rejected)), candidates in zip(asked.items(), offers, strict=True):
            passed, failed = _sorted_out(
                (judge(one, segment) for one in _undoubled_first(candidates, segment, engine)), options.nbest
            )
            if passed or failed:
                results[index] = passed or [min([*failed[:1], *results.get(index, ())], key=_faults)]
            if failed and not passed:
                pending[index] = Attempt(segment, [*rejected, failed])
    return [
        results.get(index) or [judge(Candidate(segment.text, is_source=True), segment)]
        for index, segment in enumerate(segments)
    ]


def _undoubled_first(
    candidates: Iterable[Candidate], segment: Segment, engine: Engine
) -> Iterator[Candidate]:
    """A doubled word fails no check, but a candidate without one is preferred."""
    doubled = []
    for candidate in candidates:
        if doubled_words(candidate.text, segment.text, engine.langs):
            doubled.append(candidate)
        else:
            yield candidate
    yield from doubled


def _faults(verdict: Verdict) -> int:
    return len(verdict.unmet) + len(verdict.forbidden) + len(verdict.added)


def _without_engine(segment: Segment) -> Candidate | None:
    """For a segment that is one term, or has no words: its text, with each target in its place."""
    required = [(index, r.span, r) for index, r in enumerate(segment.requirements) if r.span]
    is_one_term = [(span, r.soft) for _, span, r in required] == [((0, len(segment.text)), False)]
    if has_words(segment) and not is_one_term:
        return None
    parts, spans, position, length = [], {}, 0, 0
    for index, (start, end), requirement in required:
        parts += [segment.text[position:start], requirement.targets[0]]
        length += start - position + len(parts[-1])
        spans[index], position = (length - len(parts[-1]), length), end
    return Candidate("".join(parts) + segment.text[position:], spans=spans)


def _sorted_out(verdicts: Iterable[Verdict], wanted: int) -> tuple[list[Verdict], list[Verdict]]:
    """The first `wanted` candidates that pass, and those before them that do not."""
    passed: list[Verdict] = []
    failed: list[Verdict] = []
    for verdict in verdicts:
        (passed if verdict.passed else failed).append(verdict)
        if len(passed) == wanted:
            break
    return passed, failed
