"""How terms are shown to a model, in training and in translation alike.

    placeholder   Wear a SLOT face mask TERM_END .               ->  戴上 SLOT 。
    tag           Wear a TAG face mask EXACT 口罩 TERM_END .     ->  戴上口罩。

Markers enter by id, so no text can pose as one.
"""

import codecs
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from termnmt.text.vocabulary import EOS, EXACT, NO_SPACE, SLOTS, TAG, TERM_END, Vocabulary
from termnmt.text.words import glued, tidy


class Mark(NamedTuple):
    """A span of text that is shown as a slot, or else tagged with its targets."""

    start: int
    end: int
    slot: int | None = None
    targets: Sequence[str] = ()
    marker: int = EXACT


def source_ids(text: str, marks: Iterable[Mark], vocabulary: Vocabulary) -> list[int]:
    """`marks` are in order and do not overlap."""

    def encode(part: str) -> list[int]:
        return vocabulary.encode_source(tidy(part, vocabulary.langs.source).rstrip())

    space = vocabulary.source_space
    ids: list[int] = []
    position, lead = 0, space
    for mark in marks:
        ids += encode(lead + text[position : mark.start])
        ids += [mark.slot or TAG, *encode(space + text[mark.start : mark.end])]
        for target in mark.targets:
            ids += [mark.marker, *vocabulary.encode_target(vocabulary.target_space + target)]
        ids.append(TERM_END)
        position, lead = mark.end, ""
    return [*ids, *encode(lead + text[position:]), EOS]


def target_ids(text: str, marks: Iterable[Mark], vocabulary: Vocabulary) -> list[int]:
    """What the decoder should write, given the target's own `marks` in order.

    A slot replaces its span. A tagged span is split off from its neighbours, so that it
    has the pieces that the tag showed.
    """
    space = vocabulary.target_space
    text = space + text
    ids: list[int] = []
    position = 0
    for mark in marks:
        start, end = mark.start + len(space), mark.end + len(space)
        touches = not text.endswith(space, position, start)
        start -= 0 if touches else len(space)
        ids += vocabulary.encode_target(text[position:start])
        if mark.slot:
            ids += [NO_SPACE, mark.slot] if touches else [mark.slot]
        else:
            ids += vocabulary.encode_target(text[start:end])
        position = end
    return [*ids, *vocabulary.encode_target(text[position:]), EOS]


def restore(ids: Sequence[int], fillers: Mapping[int, str], vocabulary: Vocabulary) -> list[str]:
    """The text that each id adds to the output, with `fillers` in the slots."""
    decoder = codecs.getincrementaldecoder("utf-8")(errors="ignore")
    parts: list[str] = []
    last, after_slot = "", False
    for previous, token in zip([EOS, *ids], ids):
        if token in SLOTS:
            part = ("" if previous == NO_SPACE else vocabulary.target_space) + fillers[token]
        else:
            part = decoder.decode(vocabulary.target_bytes[token])
        if (after_slot or token in SLOTS) and glued(last, part):
            part = " " + part
        if not last:
            part = part.lstrip()
        if part:
            last, after_slot = part, token in SLOTS
        parts.append(part)
    return parts
