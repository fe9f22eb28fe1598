"""A segment as the model sees it, with numbered tags and placeholders, and its reply without them.

`<t1>…</t1>` stands for a pair of inline tags, and `<x1/>` for text that the model must not change.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from termnmt.engines.protocol import Alignment, Segment
from termnmt.language.verbatim import blanked
from termnmt.language.words import Span, join_apart
from termnmt.terms.requirement import Requirement

# Text that a server or this package could read as markup: </source>, <|im_end|>, [INST].
CONTROL_TEXT = re.compile(r"<[/|｜]?[^\W\d][^<>\s]{0,60}\s?/?>|\[/?INST\]")
MARKER = re.compile(r"<\s*(?P<closes>/?)\s*(?P<kind>[tx])(?P<number>\d{1,6})\s*/?\s*>", re.IGNORECASE)
_READABLE = ("name", "symbol")  # protected text that the model needs to see, and copies itself


class Placeholder(NamedTuple):
    span: Span
    text: str  # what it becomes in the translation
    requirement: int | None = None  # its index; None for control text


class Restored(NamedTuple):
    """A reply without markers. Offsets are into `text`."""

    text: str
    spans: Mapping[int, Span]  # of placeholders, by their requirement's index
    tags: Mapping[int, Span]  # by the tag's index in the segment
    lost: Sequence[str]  # markers that the reply lacks and that no requirement stands for


class MarkedSegment:
    def __init__(self, segment: Segment, hide_terms: bool = False) -> None:
        """With `hide_terms`, a term with one required target is a placeholder too."""
        self.segment = segment
        self.placeholders = _placeholders(segment, hide_terms)
        self.markers = {p.requirement: f"<x{n}/>" for n, p in enumerate(self.placeholders, 1)}
        self._tags = self._shown_tags()
        self.text = self._marked_text()

    def restore(self, reply: str) -> Restored:
        """A marker that is unknown or comes again is dropped."""
        text, position, placed, opened, tags = "", 0, dict[int, Span](), dict[int, int](), dict[int, Span]()

        def extended(more: str) -> str:
            """Without the space that a marker leaves over, and with no word glued to a placeholder."""
            more = more if text[-1:].strip() else more.lstrip()
            return (
                join_apart(text, more) if any(end == len(text) for _, end in placed.values()) else text + more
            )

        for found in MARKER.finditer(reply):
            text, position = extended(reply[position : found.start()]), found.end()
            index = int(found["number"]) - 1
            if found["kind"] in "xX":
                if 0 <= index < len(self.placeholders) and index not in placed:
                    text = join_apart(text, own := self.placeholders[index].text)
                    placed[index] = len(text) - len(own), len(text)
            elif not found["closes"]:
                opened.setdefault(index, len(text))
            elif index in self._tags and text[opened.get(index, len(text)) :].strip():
                tags.setdefault(index, (opened[index], len(text)))
        text = extended(reply[position:])
        text = text[: max([len(text.rstrip()), *(end for _, end in placed.values())])]
        spans = {r: span for n, span in placed.items() if (r := self.placeholders[n].requirement) is not None}
        lost = [f"<t{index + 1}>…</t{index + 1}>" for index in self._tags if index not in tags]
        lost += [
            f"<x{n + 1}/>"
            for n, p in enumerate(self.placeholders)
            if p.requirement is None and n not in placed
        ]
        return Restored(text, spans, tags, lost)

    def alignment(self, reply: Restored) -> Alignment | None:
        """By character: text draws on the source within the same tags, and roughly keeps its order."""
        if not reply.tags:
            return None
        sources = _regions(len(self.segment.text), {index: self._tags[index] for index in reply.tags})
        weights = np.zeros((len(reply.text), len(self.segment.text)), np.float32)  # [target, source]
        for around, rows in _regions(len(reply.text), reply.tags).items():
            columns = sources[min(sources, key=lambda own: (len(own ^ around), len(own)))]
            down, across = ((np.arange(len(side)) + 0.5) / len(side) for side in (rows, columns))
            weights[np.ix_(rows, columns)] = np.exp(-np.square(4 * (down[:, None] - across)))
        target, source = ([(place, place + 1) for place in range(size)] for size in weights.shape)
        return Alignment(source, target, weights / weights.sum(1, keepdims=True))

    def _shown_tags(self) -> dict[int, Span]:
        """Those that enclose only part of the segment, and have no edge inside a placeholder."""
        inside = {place for (start, end), *_ in self.placeholders for place in range(start + 1, end)}
        whole = 0, len(self.segment.text)
        return {
            n: span for n, span in enumerate(self.segment.tags) if span != whole and inside.isdisjoint(span)
        }

    def _marked_text(self) -> str:
        # At one place tags close first, from the inside out; then they open; then a placeholder follows.
        edits = [(end, 0, -n, end, f"</t{n + 1}>") for n, (_, end) in self._tags.items()]
        edits += [(start, 1, n, start, f"<t{n + 1}>") for n, (start, _) in self._tags.items()]
        edits += [(p.span[0], 2, n, p.span[1], f"<x{n}/>") for n, p in enumerate(self.placeholders, 1)]
        parts, position = [], 0
        for start, _, _, end, marker in sorted(edits):
            parts += [self.segment.text[position:start], marker]
            position = end
        return "".join(parts) + self.segment.text[position:]


def _placeholders(segment: Segment, hide_terms: bool) -> list[Placeholder]:
    found = [
        Placeholder(r.span, r.targets[0], index)
        for index, r in enumerate(segment.requirements)
        if r.span and _is_hidden(r, hide_terms)
    ]
    rest = blanked(segment.text, [one.span for one in found])
    found += [Placeholder(m.span(), m[0]) for m in CONTROL_TEXT.finditer(rest) if "\0" not in m[0]]
    return sorted(found)


def _is_hidden(requirement: Requirement, hide_terms: bool) -> bool:
    if any(map(CONTROL_TEXT.search, (requirement.source, *requirement.targets))):
        return True
    if requirement.kind == "protected":
        return requirement.category not in _READABLE
    return hide_terms and requirement.is_term and requirement.is_hard and len(requirement.targets) == 1


def _regions(length: int, tags: Mapping[int, Span]) -> dict[frozenset[int], list[int]]:
    """The places in a text, grouped by the tags around them."""
    regions = defaultdict(list)
    for place in range(length):
        regions[frozenset(n for n, (start, end) in tags.items() if start <= place < end)].append(place)
    return regions
