"""SentencePiece subwords for the peers, which leave them to the user."""

import io
from collections.abc import Sequence

import sentencepiece


class Subwords:
    def __init__(self, lines: Sequence[str], size: int) -> None:
        model = io.BytesIO()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(lines),
            model_writer=model,
            model_type="bpe",
            vocab_size=size,
            character_coverage=1.0,
            normalization_rule_name="identity",  # the default would make Chinese punctuation ASCII
            add_dummy_prefix=sum(" " in line for line in lines) > len(lines) / 2,  # not for unspaced text
            minloglevel=2,
        )
        self._model = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())

    def split(self, lines: Sequence[str]) -> list[str]:
        return [" ".join(pieces) for pieces in self._model.encode(list(lines), out_type=str)]

    def join(self, lines: Sequence[str]) -> list[str]:
        return [self._model.decode_pieces(line.split()) for line in lines]
