"""A line's way through the stages: annotate, segment, translate and retry, then finish."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from termnmt.config import TranslateOptions
from termnmt.engines.protocol import Engine
from termnmt.memory.store import Match
from termnmt.pipeline.annotate import Line, annotate
from termnmt.pipeline.finish import Chosen, Finished, finish
from termnmt.pipeline.join import best_combinations
from termnmt.pipeline.nested import nested_lines, with_inner_results, with_translated
from termnmt.pipeline.retry import translate_segments
from termnmt.pipeline.reuse import Recalled, recall
from termnmt.pipeline.segment import segment_line
from termnmt.pipeline.tags import cut_parts
from termnmt.results import Translation
from termnmt.runtime import without_garbage_collection
from termnmt.text.parallel import Pair


def _never_cancelled() -> None:
    pass


@without_garbage_collection()
def translate_lines(
    lines: Sequence[Line],
    engine: Engine,
    options: TranslateOptions,
    check_cancelled: Callable[[], None] = _never_cancelled,
    similar: Sequence[Sequence[Match]] = (),
) -> list[Translation]:
    """The lines' segments go to `engine` together, so that it can batch them.

    `similar` holds what a translation memory found for each line, if there is a memory.
    """
    recalled = [recall(*one, engine, options) for one in zip(lines, similar)] or [Recalled()] * len(lines)
    pending = [(line, one.guide) for line, one in zip(lines, recalled) if not one.reused]
    finished = finish_lines(
        [line for line, _ in pending], engine, options, check_cancelled, [guide for _, guide in pending]
    )
    results = []
    for (_, matches), (match, reused, _) in zip(lines, recalled):
        distinct: dict[str, Translation] = {}
        for translation in [reused] if reused else (way.translation for way in next(finished)):
            distinct.setdefault(translation.text, translation)
        best, *others = distinct.values()
        results.append(replace(best, near_misses=matches.near_misses, alternatives=others, memory=match))
    return results


def finish_lines(
    lines: Sequence[Line],
    engine: Engine,
    options: TranslateOptions,
    check_cancelled: Callable[[], None] = _never_cancelled,
    guides: Sequence[Pair | None] = (),
) -> Iterator[list[Finished]]:
    """For each line its best translations, up to `nbest`. Its nested lines are translated first.

    `guides` holds for each line the match that its translation is to follow, if any.
    """
    guides = guides or [None] * len(lines)
    nested = [nested_lines(line, engine, options, not guide) for line, guide in zip(lines, guides)]
    inner_lines = [one.line for own in nested for one in own]
    if not inner_lines:
        yield from _finish_flat(lines, guides, engine, options, check_cancelled)
        return
    done = _finish_flat(
        inner_lines, [None] * len(inner_lines), engine, options.updated(nbest=1), check_cancelled
    )
    inner = [[ways[0].translation for ways in islice(done, len(own))] for own in nested]
    outer = list(map(with_translated, lines, nested, inner))
    finished = _finish_flat(outer, guides, engine, options, check_cancelled)
    for own, translations, ways in zip(nested, inner, finished):
        yield [
            way._replace(
                translation=with_inner_results(way.translation, own, translations, way.nested_starts)
            )
            for way in ways
        ]


def _finish_flat(
    lines: Sequence[Line],
    guides: Sequence[Pair | None],
    engine: Engine,
    options: TranslateOptions,
    check_cancelled: Callable[[], None],
) -> Iterator[list[Finished]]:
    annotated = [annotate(line, engine.langs, options, engine) for line in lines]
    segmented = [segment_line(source, engine, options, guide) for source, guide in zip(annotated, guides)]
    choices = translate_segments(
        [part.segment for parts in segmented for part in parts], engine, options, check_cancelled
    )

    # Only a segment with the edge of a tag inside it needs an alignment.
    chosen = [[Chosen(verdict) for verdict in verdicts] for verdicts in choices]
    tagged, first = [], 0
    for source, parts in zip(annotated, segmented):
        if source.tagged.tags:
            cut = cut_parts(source.tagged.tags, [part.span for part in parts])
            tagged += [
                (parts[n].segment, one)
                for n in cut
                for one in chosen[first + n]
                if one.verdict.candidate.trace
            ]
        first += len(parts)
    check_cancelled()
    for (_, one), alignment in zip(tagged, engine.align([(s, one.verdict.candidate) for s, one in tagged])):
        one.alignment = alignment

    remaining = iter(chosen)
    for source, parts in zip(annotated, segmented):
        ways = best_combinations(
            islice(remaining, len(parts)), options.nbest, lambda one: one.verdict.candidate.score
        )
        yield [finish(source, parts, way, engine.langs, options) for way in ways]
