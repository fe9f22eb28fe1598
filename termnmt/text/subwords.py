"""Lossless SentencePiece subwords."""

import io
from collections.abc import Sequence

import sentencepiece

_SPACE_MARK = "▁"
_TRAINING_LINES = 100_000


class Subwords:
    """Splits text into pieces whose bytes, joined, are exactly that text."""

    RESERVED = 1 + 256  # <unk>, which never occurs, and one piece for each byte

    def __init__(self, proto: bytes) -> None:
        self.proto = proto
        self._model = sentencepiece.SentencePieceProcessor(model_proto=proto)
        names = self._model.id_to_piece(list(range(self.RESERVED, len(self._model))))
        self.pieces = [b"", *(bytes([byte]) for byte in range(256))]
        self.pieces += [name.replace(_SPACE_MARK, " ").encode() for name in names]

    @classmethod
    def train(cls, lines: Sequence[str], size: int, *, spaced: bool) -> "Subwords":
        """About `size` pieces: fewer if the text is small, more if its alphabet needs them."""
        sample = lines[:: len(lines) // _TRAINING_LINES + 1]
        alphabet = len(set().union(*sample))
        proto = io.BytesIO()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=(" " * spaced + line for line in sample),
            model_writer=proto,
            model_type="bpe",
            vocab_size=max(size, alphabet + 100) + cls.RESERVED,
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
        mark = [1 + byte for byte in _SPACE_MARK.encode()]
        return [piece for part in text.split(_SPACE_MARK) for piece in mark + self.encode(part)][len(mark) :]
