"""The one id space of a model: markers, then target pieces, then source pieces.

The encoder and decoder share it, so a slot or a tag's target looks the same to both.
Where case is a feature, the id of a source piece is that of its lower-case form plus `size` times its case.
"""

import unicodedata
from functools import cached_property

import msgspec

from termnmt.language.pairs import Langs, uses_spaces
from termnmt.models.tokenizers.base import BYTE_PIECES, Tokenizer
from termnmt.models.tokenizers.casing import in_case, lower_cased, piece_cases

PAD, BOS, EOS = 0, 1, 2
TERM_END = 3  # closes a marked term in the source
TAG = 4  # opens a tagged term
EXACT, LEMMA, HINT = 5, 6, 7  # a tag's target follows: to be copied, inflected, or used if it fits
NO_SPACE = 8  # the slot that follows touches the text before it
FRAMING = range(9, 13)  # a pretrained model's own tokens around the source ...
LEAD = 13  # ... and before its decoder's first
SLOTS = range(16, 48)
FIRST_PIECE = SLOTS.stop


class Frame(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """How a model expects its source."""

    before: tuple[int, ...] = ()  # a task prefix or language token
    after: tuple[int, ...] = (EOS,)
    shared_pieces: bool = False  # source pieces are the target's, and have no ids of their own
    case_feature: bool = False  # source pieces are in lower case, and their ids also tell their case
    stand_ins: tuple[str, ...] = ()  # the source text that makes an untaught model write each slot


NO_FRAME = Frame()
CASE_FRAME = Frame(case_feature=True)


class Vocabulary:
    def __init__(self, source: Tokenizer, target: Tokenizer, langs: Langs, frame: Frame = NO_FRAME) -> None:
        self.source, self.target, self.langs, self.frame = source, target, langs, frame
        self.target_size = FIRST_PIECE + len(target.pieces)
        self.source_offset = FIRST_PIECE if frame.shared_pieces else self.target_size
        self.size = self.source_offset + len(source.pieces)
        self.target_bytes = [b""] * FIRST_PIECE + target.pieces
        # In a language with spaces a word's first piece holds the space before it, also at the start.
        self.source_space = " " * uses_spaces(langs.source)
        self.target_space = " " * uses_spaces(langs.target)
        self._is_pretrained = frame not in (NO_FRAME, CASE_FRAME)
        # A pretrained model has one at the start in every language.
        self.source_start, self.target_start = (
            " " * (self._is_pretrained and not space) for space in (self.source_space, self.target_space)
        )
        self.first_text_piece = FIRST_PIECE + len(BYTE_PIECES)  # below it: markers and single bytes

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Vocabulary) and self._identity() == other._identity()

    def _identity(self) -> tuple[object, ...]:
        return self.langs, self.source.pieces, self.target.pieces, self.frame.case_feature

    def encode_source(self, text: str) -> list[int]:
        """One id for each piece of `text`."""
        if not self.frame.case_feature or (lowered := lower_cased(text)) == text:
            return [piece + self.source_offset for piece in self.source.encode(text)]
        pieces = self.source.encode(lowered)
        ids = [piece + self.source_offset for piece in pieces]
        for place, case in enumerate(
            piece_cases(text, lowered, map(self._source_lengths.__getitem__, pieces))
        ):
            ids[place] += case * self.size
        return ids

    def source_pieces(self, text: str) -> list[int]:
        """The ids of `encode_source` without their case: rows of the embedding table."""
        return self.encode_source(lower_cased(text) if self.frame.case_feature else text)

    def source_bytes(self, token: int) -> bytes:
        """The text that an id from `encode_source` stands for. Mixed case, as in iPhone, may be lost."""
        case, row = divmod(token, self.size)
        piece = self.source.pieces[row - self.source_offset]
        return in_case(piece, case) if case else piece

    def encode_target(self, text: str) -> list[int]:
        """A pretrained model lacks forms such as … and ２, which were normalised in its training text."""
        pieces = self.target.encode(text)
        if self._is_pretrained and min(pieces, default=len(BYTE_PIECES)) < len(BYTE_PIECES):
            pieces = self.target.encode("".join(map(self._writable, text)))
        return [piece + FIRST_PIECE for piece in pieces]

    def _writable(self, char: str) -> str:
        forms = (char, unicodedata.normalize("NFKC", char))
        return next((form for form in forms if min(self.target.encode(form)) >= len(BYTE_PIECES)), char)

    def spell_target(self, text: str) -> list[int]:
        """Never with the unknown piece."""
        return [piece + FIRST_PIECE for piece in self.target.spell(text)]

    @cached_property
    def target_texts(self) -> list[str]:
        """Each target id as text; markers and parts of a character are empty."""
        return [piece.decode(errors="ignore") for piece in self.target_bytes]

    @cached_property
    def _source_lengths(self) -> list[int]:
        """Of each source piece, in characters. A character in several bytes counts for its first."""
        return [sum(not 0x80 <= byte < 0xC0 for byte in piece) for piece in self.source.pieces]

    @cached_property
    def source_letters(self) -> set[str]:
        known = b"".join(self.source.pieces[len(BYTE_PIECES) :]).decode()
        return {char for char in known.lower() + known.upper() if char.isalpha()}
