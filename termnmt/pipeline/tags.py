"""Puts paired tags back around the words that translate what they enclosed.

Shapes: T words of a segment's translation, S words of its source.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from termnmt.engines.protocol import Alignment
from termnmt.language.pairs import Langs
from termnmt.language.tags import Tag
from termnmt.language.words import TOKEN, Span, word_splitter

_DIAGONAL = 0.02  # the weight of keeping the order, which decides alone where there is no alignment
_SHARING = 0.25  # a tag shares a sibling's words if the best free ones score less than this share of theirs
_LINK = re.compile(r"<a[\s>]|<g\d+ link>|\[", re.IGNORECASE)  # in HTML, a document's text, and Markdown
_MOST_WORDS = 1000  # of a segment; in a longer one a tag is placed by its position alone


class AlignedPart(NamedTuple):
    """A segment and its translation. The alignment's offsets count from the starts of the two spans."""

    source: Span
    target: Span
    alignment: Alignment | None
    anchors: Sequence[tuple[Span, Span]]  # each requirement's span in the source and in the translation


class Tagged(NamedTuple):
    text: str
    places: list[int]  # in the text without tags, where each piece of markup went
    shifts: list[int]  # the length of the markup before each of those, and of all of it

    def moved(self, span: Span) -> Span:
        """A span of the text without tags in this text."""
        start, end = span
        return start + self.shifts[bisect_right(self.places, start)], end + self.shifts[
            bisect_left(self.places, end)
        ]


def cut_parts(tags: Sequence[Tag], spans: Sequence[Span]) -> set[int]:
    """The places of those `spans` of the source that have the edge of a tag inside them."""
    starts = [start for start, _ in spans]
    homes = ((bisect_right(starts, edge) - 1, edge) for tag in tags for edge in tag[:2])
    return {home for home, edge in homes if home >= 0 and spans[home][0] < edge < spans[home][1]}


def place_tags(
    source: str, text: str, tags: Sequence[Tag], parts: Sequence[AlignedPart], langs: Langs
) -> Tagged:
    """`text` with each of the `tags` of `source` once, well nested, and never inside a word or a term."""
    projection = _Projection(source, text, tags, parts, langs)
    roots = _tree(tags)
    projection.place(roots, 0, len(projection.words))
    markup = list(_markup(roots, projection.words, len(text.rstrip())))
    places = [place for place, _ in markup]
    pieces = (text[after:place] + piece for after, (place, piece) in zip([0, *places], markup))
    return Tagged("".join(pieces) + text[places[-1] :], places, [0, *accumulate(len(p) for _, p in markup)])


@dataclass
class _Node:
    tag: Tag
    children: list["_Node"] = field(default_factory=list)
    words: Span = (0, 0)  # the range of the translation's words that it encloses


def _tree(tags: Sequence[Tag]) -> list[_Node]:
    levels: list[list[_Node]] = [[]]
    for tag in tags:
        levels[tag.depth].append(node := _Node(tag))
        levels[tag.depth + 1 :] = [node.children]
    return levels[0]


def _markup(nodes: list[_Node], words: Sequence[Span], last: int) -> Iterator[tuple[int, str]]:
    """Each piece with its place, in order. A pair that found no words goes to `last`."""
    for node in sorted(nodes, key=lambda node: (node.words[0] == node.words[1], node.words)):
        first, after = node.words
        start, end = (words[first][0], words[after - 1][1]) if first < after else (last, last)
        yield start, node.tag.opening
        yield from _markup(node.children, words, end)
        yield end, node.tag.closing


class _Block(NamedTuple):
    first: int  # its first word among the translation's
    source: np.ndarray  # [S]: the middle of each source word
    weights: np.ndarray  # [T, S]
    is_mark: np.ndarray  # [T]: punctuation
    source_is_mark: np.ndarray  # [S]


class _Projection:
    def __init__(
        self, source: str, text: str, tags: Sequence[Tag], parts: Sequence[AlignedPart], langs: Langs
    ) -> None:
        self._starts, self._ends = ([part.source[side] for part in parts] for side in (0, 1))
        self.words: list[Span] = []
        self._blocks = []
        cut, edges = (
            cut_parts(tags, [part.source for part in parts]),
            sorted({e for t in tags for e in t[:2]}),
        )
        for place, part in enumerate(parts):
            anchors = list(_split_anchors(part.anchors, edges, source, text))
            words, source_words = [part.target] * (part.target[0] < part.target[1]), [part.source]
            if place in cut:
                found = word_splitter(langs.target).spans(text[slice(*part.target)])
                words = _words(found, part.target[0], [target for _, target in anchors], text, joined=True)
                found = [token.span() for token in TOKEN.finditer(source[slice(*part.source)])]
                source_words = _words(
                    found, part.source[0], [own for own, _ in anchors], source, joined=False
                )
            copies = np.array([[text[a:b] == source[c:d] for c, d in source_words] for a, b in words], bool)
            weights = _weights(part, words, source_words, anchors if place in cut else [], copies)
            marks = (_are_marks(text, words), _are_marks(source, source_words))
            self._blocks.append(_Block(len(self.words), np.mean(source_words, 1), weights, *marks))
            self.words += words

    def place(self, siblings: list[_Node], first: int, after: int) -> None:
        """Within the words `first:after`, the surest first."""
        anywhere = np.zeros(len(self.words), bool)
        anywhere[first:after] = True
        free, placed = anywhere.copy(), dict[int, _Node]()
        wishes = [(self._best(node.tag, anywhere), node) for node in siblings]
        for (wish, merit), node in sorted(wishes, key=lambda wish: -wish[0][1]):
            node.words, score = (wish, merit) if free[slice(*wish)].all() else self._best(node.tag, free)
            holder = placed.get(wish[0])
            may_share = holder and not (holder.children or (_is_link(holder.tag) and _is_link(node.tag)))
            if holder and may_share and score < _SHARING * merit:  # two tags on parts of one term
                siblings.remove(node)
                holder.children.append(node)
                node.words = holder.words
            else:
                free[slice(*node.words)] = False
                placed |= dict.fromkeys(range(*node.words), node)
            if node.children:
                self.place(node.children, *node.words)

    def _best(self, tag: Tag, free: np.ndarray) -> tuple[Span, float]:
        """The run of `free` words that fits the tag best, and how well, from 0 to 1."""
        touched = self._blocks[bisect_right(self._ends, tag.start) : bisect_left(self._starts, tag.end)]
        runs = [run for block in touched if (run := _best_run(block, tag, free))]
        if not runs:
            return (0, 0), 0.0
        whole = runs[0][0][0], runs[-1][0][1]
        if runs[1:] and free[slice(*whole)].all():
            return whole, 1.0
        return max(runs, key=lambda run: run[1])


def _is_link(tag: Tag) -> bool:
    """One link cannot stand inside another."""
    return bool(_LINK.match(tag.opening))


def _best_run(block: _Block, tag: Tag, free: np.ndarray) -> tuple[Span, float] | None:
    """By F-score: the run should draw on the enclosed words alone, and hold all that they give."""
    size = len(block.weights)
    free = free[block.first : block.first + size]
    inside = (tag.start <= block.source) & (block.source <= tag.end)
    if not inside.any():  # a tag on part of a word or a term takes all of it
        inside[np.abs(block.source - (tag.start + tag.end) / 2).argmin()] = True
    if inside[~block.source_is_mark].all():  # the whole sentence
        drawn, given = np.ones(size), np.full(size, 1 / max(size, 1))
    else:
        drawn = block.weights[:, inside].sum(1) / block.weights.sum(1)
        given = block.weights[:, inside].sum(1) / block.weights[:, inside].sum()
    # A run begins or ends with punctuation only where the enclosed text does.
    edge_marks = block.source_is_mark[inside][[0, -1]]
    may_start, may_end = (free & (~block.is_mark | is_mark | block.is_mark.all()) for is_mark in edge_marks)
    best: tuple[Span, float] | None = None
    for start in np.flatnonzero(may_start)[:_MOST_WORDS]:
        precision = drawn[start:].cumsum() / np.arange(1, size - start + 1)
        recall = given[start:].cumsum()
        scores = (
            2
            * precision
            * recall
            / (precision + recall)
            * (may_end[start:] & free[start:].cumprod().astype(bool))
        )
        if scores.max() > (best[1] if best else 0):
            best = (
                (block.first + int(start), block.first + int(start + scores.argmax()) + 1),
                float(scores.max()),
            )
    return best


def _split_anchors(
    anchors: Iterable[tuple[Span, Span]], edges: Sequence[int], source: str, text: str
) -> Iterator[tuple[Span, Span]]:
    """In text that was copied, a tag keeps its very characters, as in H<sub>2</sub>O."""
    for (start, end), target in anchors:
        if source[start:end] != text[slice(*target)]:
            yield (start, end), target
            continue
        inner, shift = edges[bisect_right(edges, start) : bisect_left(edges, end)], target[0] - start
        yield from (((a, b), (a + shift, b + shift)) for a, b in pairwise([start, *inner, end]))


def _words(found: list[Span], offset: int, anchors: list[Span], text: str, *, joined: bool) -> list[Span]:
    """Each anchor is one word. With `joined`, so are the parts of a compound around it."""
    taken = {place for span in anchors for place in range(*span)}
    words = list(anchors)
    for start, end in found:
        runs: list[Span] = []
        for place in (place for place in range(start + offset, end + offset) if place not in taken):
            runs[-1:] = (
                [(runs[-1][0], place + 1)]
                if runs and runs[-1][1] == place
                else [*runs[-1:], (place, place + 1)]
            )
        words += runs
    merged: list[Span] = []
    for start, end in sorted(words):
        touches = joined and merged and merged[-1][1] == start and not (start in taken and start - 1 in taken)
        if (
            touches
            and text[start - 1 : start + 1].isascii() + text[start].islower()
            and TOKEN.fullmatch(text, start - 1, start + 1)
        ):
            start = merged.pop()[0]
        merged.append((start, end))
    return merged


def _are_marks(text: str, words: Sequence[Span]) -> np.ndarray:
    return np.array([end - start == 1 and not text[start].isalnum() for start, end in words], bool)


def _weights(
    part: AlignedPart,
    words: list[Span],
    source_words: list[Span],
    anchors: list[tuple[Span, Span]],
    copies: np.ndarray,
) -> np.ndarray:
    """[T, S], as is `copies`, which marks equal words. A word that translates nothing has little weight."""
    rows, columns = ((np.arange(len(side)) + 0.5) / max(len(side), 1) for side in (words, source_words))
    weights = _DIAGONAL * (np.exp(-np.square(4 * (rows[:, None] - columns))) + 0.01) / len(columns)
    if (alignment := part.alignment) and words:
        of_tokens = _overlaps(words, alignment.target, part.target[0])
        of_tokens /= of_tokens.sum(1, keepdims=True).clip(min=1)
        of_pieces = _overlaps(source_words, alignment.source, part.source[0])
        weights += of_tokens @ alignment.weights @ (of_pieces / of_pieces.sum(0).clip(min=1)).T
    else:
        weights *= 1 + copies.reshape(weights.shape) / _DIAGONAL
    for source, target in anchors:
        row, column = bisect_right(words, (target[0], np.inf)) - 1, source_words.index(source)
        weights[:, column] *= _DIAGONAL
        weights[row] *= _DIAGONAL if words[row] == target else 1
        weights[row, column] = 1
    return weights


def _overlaps(words: Sequence[Span], tokens: Sequence[Span], offset: int) -> np.ndarray:
    """[words, tokens]: the characters that they share."""
    own, other = np.reshape(words, (-1, 1, 2)), np.reshape(tokens, (1, -1, 2)) + offset
    shared = np.minimum(own[..., 1], other[..., 1]) - np.maximum(own[..., 0], other[..., 0])
    return shared.clip(min=0).astype(float)
