"""A pretrained tokenizer as `Subwords`. Every supported family uses SentencePiece underneath."""

import base64
import json
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from sentencepiece import sentencepiece_model_pb2

from termnmt.language.pairs import Langs
from termnmt.language.scripts import foreign_letter
from termnmt.models.pretrained.punctuation import full_width_twins
from termnmt.models.tokenizers.base import BYTE_PIECES
from termnmt.models.tokenizers.subwords import Subwords

_Proto: Any = vars(sentencepiece_model_pb2)["ModelProto"]
_Kind = _Proto.SentencePiece
_BYTE_NAMES = [f"<0x{byte:02X}>" for byte in range(256)]
_UNKNOWN_PENALTY = 10  # how far below its rarest piece SentencePiece scores an unknown character

_Pieces = dict[str, tuple[float, int]]  # each with its score and the pretrained model's id


class Side(NamedTuple):
    subwords: Subwords
    ids: list[int]  # the pretrained model's id of each piece after the bytes
    twinned: list[int]  # the places in `ids` of pieces that have a full-width twin

    def own_ids(self, text: str) -> list[int]:
        """The pretrained model's ids of `text`, without those of what it lacks."""
        return [self.ids[n - len(BYTE_PIECES)] for n in self.subwords.encode(text) if n >= len(BYTE_PIECES)]


class _Original(NamedTuple):
    scores: dict[str, float]
    is_bpe: bool
    normalisation: bytes


def sides(tokenizer: Any, langs: Langs) -> tuple[Side, Side]:
    """The source is normalised as the model expects. The target is not, and can spell anything."""
    ids = target_ids = tokenizer.get_vocab()
    if hasattr(tokenizer, "spm_source"):
        source, target = _from_sentencepiece(tokenizer.spm_source), _from_sentencepiece(tokenizer.spm_target)
        target_ids = tokenizer.target_encoder if tokenizer.separate_vocabs else ids
    elif hasattr(tokenizer, "sp_model"):
        source = target = _from_sentencepiece(tokenizer.sp_model)
    else:
        source = target = _from_json(json.loads(tokenizer.backend_tokenizer.to_str()))
    special = {*tokenizer.all_special_tokens, *tokenizer.get_added_vocab(), *_BYTE_NAMES}
    # Text in the target's script stays unreadable in a source, so that no term is shown to the model in it.
    not_source, not_target = (foreign_letter(language).search for language in langs)
    readable = (
        ids if source is target else {p: n for p, n in ids.items() if not_target(p) or not not_source(p)}
    )
    read, written = _pieces(source, ids, readable, special), _pieces(target, target_ids, target_ids, special)
    twins = full_width_twins(written, langs.target)
    # One vocabulary for both sides has the twins on both, so that they still share their embeddings.
    return (
        _side(source, read, twins if source is target else {}, exact=False),
        _side(target, written, twins, exact=True),
    )


def _from_sentencepiece(processor: Any) -> _Original:
    proto = _Proto.FromString(processor.serialized_model_proto())
    scores = {piece.piece: piece.score for piece in proto.pieces if piece.type == _Kind.NORMAL}
    is_bpe = proto.trainer_spec.model_type == proto.trainer_spec.BPE
    return _Original(scores, is_bpe, proto.normalizer_spec.precompiled_charsmap)


def _from_json(tokenizer: dict[str, Any]) -> _Original:
    vocabulary = tokenizer["model"]["vocab"]
    is_bpe = tokenizer["model"]["type"] == "BPE"  # whose ids follow the order of its merges
    scores = {piece: -float(rank) for piece, rank in vocabulary.items()} if is_bpe else dict(vocabulary)
    return _Original(scores, is_bpe, base64.b64decode(next(_character_maps([tokenizer["normalizer"]]), "")))


def _character_maps(normalisers: Iterable[dict[str, Any] | None]) -> Iterator[str]:
    for normaliser in filter(None, normalisers):
        yield from filter(None, [normaliser.get("precompiled_charsmap")])
        yield from _character_maps(normaliser.get("normalizers", ()))


def _pieces(original: _Original, ids: dict[str, int], extra: Iterable[str], special: set[str]) -> _Pieces:
    """Marian's vocabulary also has text that its SentencePiece model passes on as unknown, such as X or ü.

    Those of `extra` that are such text become pieces too.
    """
    scores, lowest = original.scores, min(original.scores.values()) - _UNKNOWN_PENALTY
    characters = {piece for piece in scores if len(piece) == 1}
    added = {
        piece: lowest for piece in extra if piece and piece not in scores and characters.isdisjoint(piece)
    }
    return {p: (score, ids[p]) for p, score in (scores | added).items() if p in ids and p not in special}


def _side(original: _Original, pieces: _Pieces, twins: dict[str, str], *, exact: bool) -> Side:
    proto = _Proto()
    proto.trainer_spec.model_type = proto.trainer_spec.BPE if original.is_bpe else proto.trainer_spec.UNIGRAM
    proto.trainer_spec.byte_fallback = exact
    proto.normalizer_spec.add_dummy_prefix = proto.normalizer_spec.remove_extra_whitespaces = False
    proto.normalizer_spec.precompiled_charsmap = b"" if exact else original.normalisation
    proto.pieces.add(piece="<unk>", type=_Kind.UNKNOWN)
    for name in _BYTE_NAMES:
        proto.pieces.add(piece=name, type=_Kind.BYTE if exact else _Kind.CONTROL)
    pieces = pieces | {twin: pieces[piece] for piece, twin in twins.items()}
    for name, (score, _) in pieces.items():
        proto.pieces.add(piece=name, score=score)
    twinned = [place for place, name in enumerate(pieces) if name in twins]
    return Side(Subwords(proto.SerializeToString()), [own for _, own in pieces.values()], twinned)
