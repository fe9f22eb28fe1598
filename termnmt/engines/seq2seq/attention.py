"""What a model looked at while it wrote a segment."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np
import torch

from termnmt.engines.seq2seq.engine import Candidate
from termnmt.errors import TermnmtError
from termnmt.language.words import Span, word_splitter
from termnmt.models.folder import SavedModel
from termnmt.models.tokenizers.markup import source_tokens
from termnmt.models.tokenizers.vocabulary import BOS
from termnmt.pipeline.segment import Segment
from termnmt.results import AttentionMap
from termnmt.terms.locating import locate
from termnmt.terms.requirement import Requirement

Token = tuple[str, Span]  # its label, and its characters in the line


def attention_map(
    model: SavedModel,
    line: str,
    text: str,
    parts: Sequence[tuple[Segment, Candidate]],
    owed: Sequence[Requirement],
) -> AttentionMap:
    """Of a whole line: each segment is a block on the diagonal. `text` is the line's translation."""
    source: list[Token] = []
    target: list[Token] = []
    blocks = []
    for segment, candidate in parts:
        columns, rows, weights = _block(model, segment, candidate)
        start = max(0, text.find(candidate.text[:-1], target[-1][1][1] if target else 0))
        source += [(label, (a + segment.span[0], b + segment.span[0])) for label, (a, b) in columns]
        target += [(label, (a + start, b + start)) for label, (a, b) in rows]
        blocks.append(weights)
    if not blocks:
        raise TermnmtError("there is no text to attend to")
    weights = torch.block_diag(*blocks).numpy()
    terms = [requirement for requirement in owed if requirement.is_term]
    return AttentionMap(
        source=[label for label, _ in source],
        target=[label for label, _ in target],
        weights=weights,
        source_terms=[_token_range(source, term.span) for term in terms if term.span],
        target_terms=[_token_range(target, span) for span in locate(text, terms) if span],
        text=text,
        alignments=_alignments(
            weights,
            _words(line, source, model.info.langs.source),
            _words(text, target, model.info.langs.target),
        ),
    )


def _block(
    model: SavedModel, segment: Segment, candidate: Candidate
) -> tuple[list[Token], list[Token], torch.Tensor]:
    """Markup is folded into the term that it marks, and bytes into their character."""
    if not candidate.plan:  # copied without the model
        return (
            [(segment.text, (0, len(segment.text)))],
            [(candidate.text, (0, len(candidate.text)))],
            torch.ones(1, 1),
        )
    ids, spans = zip(*source_tokens(segment.text, candidate.plan.marks, model.vocabulary))
    network = model.network
    with torch.inference_mode():
        rows = [ids], [[BOS, *candidate.tokens]]
        found = network.attention(*(torch.tensor(row, device=network.device) for row in rows))
    if found is None:
        raise TermnmtError("this model has no attention to show; `termnmt presets` lists those that do")
    columns = list(dict.fromkeys(spans))
    weights = torch.zeros(found.shape[1], len(columns))
    weights.index_add_(1, torch.tensor([columns.index(span) for span in spans]), found[0].cpu())
    ends = [0, *accumulate(map(len, candidate.parts))]
    written = [place for place, part in enumerate(candidate.parts) if part]
    return (
        [(segment.text[start:end] or "</s>", (start, end)) for start, end in columns],
        [(candidate.parts[place], (ends[place], ends[place + 1])) for place in written],
        weights[written],
    )


def _token_range(tokens: Sequence[Token], span: Span) -> tuple[int, int]:
    inside = [place for place, (_, (start, end)) in enumerate(tokens) if start < span[1] and span[0] < end]
    return (inside[0], inside[-1] + 1) if inside else (0, 0)


def _words(text: str, tokens: Sequence[Token], language: str) -> dict[Span, slice]:
    return {span: slice(*_token_range(tokens, span)) for span in word_splitter(language).spans(text)}


def _alignments(
    weights: np.ndarray, source: dict[Span, slice], target: dict[Span, slice]
) -> list[tuple[Span, Span]]:
    """For each target word, the source word that it attends to most."""
    return [
        (max(source, key=lambda span: weights[rows, source[span]].sum()), word)
        for word, rows in target.items()
        if source and rows.stop
    ]
