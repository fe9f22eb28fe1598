"""Lossless SentencePiece subwords."""

import io
from collections.abc import Sequence

import sentencepiece

from termnmt.models.tokenizers.base import BYTE_PIECES, byte_ids

_SPACE_MARK = "▁"
_TRAINING_LINES = 100_000


class Subwords:
    """Splits text into pieces whose bytes, joined, are exactly that text."""

    def __init__(self, stored: bytes) -> None:
        self.stored = stored
        self._model = sentencepiece.SentencePieceProcessor(model_proto=stored)
        names = self._model.id_to_piece(list(range(len(BYTE_PIECES), len(self._model))))
        self.pieces = [*BYTE_PIECES, *(name.replace(_SPACE_MARK, " ").encode() for name in names)]

    @classmethod
    def train(cls, lines: Sequence[str], size: int, *, spaced: bool) -> "Subwords":
        """About `size` pieces: fewer if the text is small, more if its alphabet needs them."""
        sample = lines[:: len(lines) // _TRAINING_LINES + 1]
        alphabet = len(set().union(*sample))
        proto = io.BytesIO()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter([" ", *(" " * spaced + line for line in sample)]),
            required_chars=_SPACE_MARK,  # or a space would fall back to the bytes of the mark
            model_writer=proto,
            model_type="bpe",
            vocab_size=max(size, alphabet + 100) + len(BYTE_PIECES),
            hard_vocab_limit=False,
            normalization_rule_name="identity",
            add_dummy_prefix=False,
            remove_extra_whitespaces=False,
            byte_fallback=True,
            character_coverage=0.9999,
            max_sentencepiece_length=16 if spaced else 4,
            split_digits=True,
            bos_id=-1,
            eos_id=-1,
            minloglevel=2,
        )
        return cls(proto.getvalue())

    def encode(self, text: str) -> list[int]:
        if _SPACE_MARK not in text:
            return self._model.encode(text)
        # SentencePiece would read the mark as a space, so it goes in as bytes.
        mark = byte_ids(_SPACE_MARK)
        return [piece for part in text.split(_SPACE_MARK) for piece in mark + self.encode(part)][len(mark) :]

    spell = encode
