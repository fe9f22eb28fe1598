"""How terms are shown to a model, in training and in translation alike.

    placeholder   Wear a SLOT face mask TERM_END .               ->  戴上 SLOT 。
    tag           Wear a TAG face mask EXACT 口罩 TERM_END .     ->  戴上口罩。

Markers enter by id, so no text can pose as one.
"""

import codecs
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

from termnmt.language.words import Span, glued, tidy, word_splitter
from termnmt.models.tokenizers.vocabulary import EOS, EXACT, NO_SPACE, SLOTS, TAG, TERM_END, Vocabulary

_SHOWN_PIECES = 16  # of a marked span, which may be a URL of any length
_OPENING = ("(", "[", "„", ' "')
# A space beside a full-width mark, and such a mark inside a time or number.
_STRAY = re.compile(
    r"(?<=[，？！：；（）。、]) | (?=[，？！：；（）。、])"
    r"|(?<=\d)：(?=\d\d)|(?<!\d{4})(?<=\d)，(?=\d{3}(?!\d))"
)
_NARROW = {"：": ":", "，": ","}


class Mark(NamedTuple):
    """A span of text that is shown as a slot, or else tagged with its targets.

    A `bare` mark is for a model that was never taught: the slot or the target simply replaces the span.
    """

    start: int
    end: int
    slot: int | None = None
    targets: Sequence[str] = ()
    marker: int = EXACT
    bare: bool = False
    shown: str | None = None  # what stands beside a slot, if not the span's own text


def source_ids(text: str, marks: Iterable[Mark], vocabulary: Vocabulary) -> list[int]:
    """`marks` are in order and do not overlap."""
    return [token for ids, _, _ in _source_runs(text, marks, vocabulary) for token in ids]


def source_tokens(text: str, marks: Iterable[Mark], vocabulary: Vocabulary) -> Iterator[tuple[int, Span]]:
    """The same ids, each with the text that it stands for. All of a mark's ids stand for its whole span."""
    for ids, (position, end), is_mark in _source_runs(text, marks, vocabulary):
        span = position, end
        pieces = [b"" if is_mark else vocabulary.source_bytes(token) for token in ids]
        for token, piece in zip(ids, pieces):
            if not is_mark and not (piece and 0x80 <= piece[0] < 0xC0):  # else the rest of a character
                start = end - len(text[position:end].lstrip())
                if not piece:  # an unknown word
                    size = next(iter(word_splitter(vocabulary.langs.source).spans(text[start:end])), (0, 0))[
                        1
                    ]
                else:
                    size = len(piece.decode(errors="replace").strip())
                span = (start if size else position), (position := min(end, start + size))
            yield token, span


def _source_runs(
    text: str, marks: Iterable[Mark], vocabulary: Vocabulary
) -> Iterator[tuple[list[int], Span, bool]]:
    """The ids and span of each stretch of plain text and of each mark, and which of the two it is."""

    def encode(lead: str, start: int, end: int) -> list[int]:
        tidied = tidy(lead + text[start:end], vocabulary.langs.source)
        return vocabulary.encode_source((vocabulary.source_start * (start == 0) + tidied).rstrip())

    def marked(mark: Mark) -> list[int]:
        if mark.bare:
            space = vocabulary.source_space * (not text[mark.start - 1 : mark.start].strip())
            stand_ins = dict(zip(SLOTS, vocabulary.frame.stand_ins))
            if mark.slot and mark.slot not in stand_ins:
                return [mark.slot]
            return vocabulary.encode_source(space + (stand_ins[mark.slot] if mark.slot else mark.targets[0]))
        if mark.shown is None:
            shown = encode(vocabulary.source_space, mark.start, mark.end)
        else:
            shown = vocabulary.encode_source((vocabulary.source_space + mark.shown).rstrip())
        ids = [mark.slot or TAG, *shown[:_SHOWN_PIECES]]
        for target in mark.targets:
            ids += [mark.marker, *vocabulary.spell_target(vocabulary.target_space + target)]
        return [*ids, TERM_END]

    yield list(vocabulary.frame.before), (0, 0), True
    position, lead = 0, vocabulary.source_space
    for mark in marks:
        yield encode(lead, position, mark.start), (position, mark.start), False
        yield marked(mark), (mark.start, mark.end), True
        position, lead = mark.end, ""
    yield encode(lead, position, len(text)), (position, len(text)), False
    yield list(vocabulary.frame.after), (len(text), len(text)), True


def target_ids(text: str, marks: Iterable[Mark], vocabulary: Vocabulary) -> list[int]:
    """What the decoder should write, given the target's own `marks` in order.

    A slot replaces its span. A tagged span is split off from its neighbours, so that it
    has the pieces that the tag showed.
    """
    space = vocabulary.target_space
    lead = space + vocabulary.target_start
    text = lead + text
    ids: list[int] = []
    position = 0
    for mark in marks:
        start, end = mark.start + len(lead), mark.end + len(lead)
        touches = not text.endswith(space, position, start)
        start -= 0 if touches else len(space)
        ids += vocabulary.encode_target(text[position:start])
        if mark.slot:
            ids += [NO_SPACE, mark.slot] if touches else [mark.slot]
        else:
            ids += vocabulary.spell_target(text[start:end])
        position = end
    return [*ids, *vocabulary.encode_target(text[position:]), EOS]


def restore(ids: Sequence[int], fillers: Mapping[int, str], vocabulary: Vocabulary) -> list[str]:
    """The text that each id adds to the output, with `fillers` in the slots."""
    decoder = codecs.getincrementaldecoder("utf-8")(errors="ignore")
    parts: list[str] = []
    last, after_slot = "", False
    for previous, token in zip([EOS, *ids], ids):
        if token in SLOTS:
            part = (
                "" if previous == NO_SPACE or last.endswith(_OPENING) else vocabulary.target_space
            ) + fillers[token]
        else:
            part = decoder.decode(vocabulary.target_bytes[token])
        if (after_slot or token in SLOTS) and glued(last, part):
            part = " " + part
        if not last[-1:].strip():  # at the start, or after a space that is a piece of its own
            part = part.lstrip()
        if part:
            last, after_slot = (part if part[-1].isalnum() else last[-1:] + part), token in SLOTS
        parts.append(part)
    return _with_marks_tidied(parts, ids) if vocabulary.target_start else parts


def _with_marks_tidied(parts: list[str], ids: Sequence[int]) -> list[str]:
    """A pretrained model writes full-width marks where its training text had ASCII ones, spaces and all."""
    changes = {found.start(): _NARROW.get(found[0], "") for found in _STRAY.finditer("".join(parts))}
    starts = accumulate(map(len, parts), initial=0)
    return (
        [
            part
            if token in SLOTS
            else "".join(changes.get(place, char) for place, char in enumerate(part, start))
            for part, token, start in zip(parts, ids, starts)
        ]
        if changes
        else parts
    )
