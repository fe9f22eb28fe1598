"""The attention weights of a whole line, from those of its segments."""

from collections.abc import Sequence

import numpy as np

from termnmt.engines.protocol import Alignment, Engine
from termnmt.errors import TermnmtError
from termnmt.language.words import Span, word_splitter
from termnmt.pipeline.run import Finished
from termnmt.results import AttentionMap


def attention_map(finished: Finished, engine: Engine) -> AttentionMap:
    """Each segment is a block on the diagonal."""
    translation = finished.translation
    source: list[Span] = []
    target: list[Span] = []
    target_labels, blocks = [], []
    for (segment, (offset, _), *_), (candidate, *_), start in zip(
        finished.parts, finished.verdicts, finished.starts
    ):
        block: Alignment | None = Alignment(
            [(0, len(segment.text))], [(0, len(candidate.text))], np.ones((1, 1))
        )
        if candidate.trace:  # else it was copied without the engine
            block = engine.attention(segment, candidate)
        if block is None:
            raise TermnmtError("this model has no attention to show; `termnmt presets` lists those that do")
        blocks.append((len(target), len(source), block.weights))
        source += [(a + offset, b + offset) for a, b in block.source]
        target += [(a + start, b + start) for a, b in block.target]
        target_labels += [candidate.text[a:b] or " " for a, b in block.target]
    if not blocks:
        raise TermnmtError("there is no text to attend to")
    weights = np.zeros((len(target), len(source)), np.float32)
    for row, column, values in blocks:
        weights[row : row + values.shape[0], column : column + values.shape[1]] = values
    return AttentionMap(
        source=[translation.source[start:end] or "</s>" for start, end in source],
        target=target_labels,
        weights=weights,
        source_terms=[_token_range(source, term.span) for term in translation.terms if term.span],
        target_terms=[
            _token_range(target, term.target_span) for term in translation.terms if term.target_span
        ],
        text=translation.text,
        alignments=_word_alignments(
            weights,
            _words(translation.source, source, engine.langs.source),
            _words(translation.text, target, engine.langs.target),
        ),
    )


def _token_range(tokens: Sequence[Span], span: Span) -> tuple[int, int]:
    inside = [place for place, (start, end) in enumerate(tokens) if start < span[1] and span[0] < end]
    return (inside[0], inside[-1] + 1) if inside else (0, 0)


def _words(text: str, tokens: Sequence[Span], language: str) -> dict[Span, slice]:
    return {span: slice(*_token_range(tokens, span)) for span in word_splitter(language).spans(text)}


def _word_alignments(
    weights: np.ndarray, source: dict[Span, slice], target: dict[Span, slice]
) -> list[tuple[Span, Span]]:
    """For each target word, the source word that it attends to most."""
    return [
        (max(source, key=lambda span: weights[rows, source[span]].sum()), word)
        for word, rows in target.items()
        if source and rows.stop
    ]
