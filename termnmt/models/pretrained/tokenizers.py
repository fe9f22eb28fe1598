"""A pretrained tokenizer as `Subwords`. Every supported family uses SentencePiece underneath."""

import base64
import json
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from sentencepiece import sentencepiece_model_pb2

from termnmt.models.tokenizers.subwords import Subwords

_Proto: Any = vars(sentencepiece_model_pb2)["ModelProto"]
_Kind = _Proto.SentencePiece


class Side(NamedTuple):
    subwords: Subwords
    ids: list[int]  # the pretrained model's id of each piece after the bytes


class _Original(NamedTuple):
    scores: dict[str, float]
    is_bpe: bool
    normalisation: bytes


def sides(tokenizer: Any) -> tuple[Side, Side]:
    """The source is normalised as the model expects. The target is not, and can spell anything."""
    ids = target_ids = tokenizer.get_vocab()
    if hasattr(tokenizer, "spm_source"):
        source, target = _from_sentencepiece(tokenizer.spm_source), _from_sentencepiece(tokenizer.spm_target)
        target_ids = tokenizer.target_encoder if tokenizer.separate_vocabs else ids
    elif hasattr(tokenizer, "sp_model"):
        source = target = _from_sentencepiece(tokenizer.sp_model)
    else:
        source = target = _from_json(json.loads(tokenizer.backend_tokenizer.to_str()))
    special = {*tokenizer.all_special_tokens, *tokenizer.get_added_vocab()}
    return _side(source, ids, special, exact=False), _side(target, target_ids, special, exact=True)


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


def _side(original: _Original, ids: dict[str, int], special: set[str], *, exact: bool) -> Side:
    proto = _Proto()
    proto.trainer_spec.model_type = proto.trainer_spec.BPE if original.is_bpe else proto.trainer_spec.UNIGRAM
    proto.trainer_spec.byte_fallback = exact
    proto.normalizer_spec.add_dummy_prefix = proto.normalizer_spec.remove_extra_whitespaces = False
    proto.normalizer_spec.precompiled_charsmap = b"" if exact else original.normalisation
    proto.pieces.add(piece="<unk>", type=_Kind.UNKNOWN)
    byte_names = [f"<0x{byte:02X}>" for byte in range(256)]
    for name in byte_names:
        proto.pieces.add(piece=name, type=_Kind.BYTE if exact else _Kind.CONTROL)
    left_out = special.union(byte_names)
    scores = original.scores
    if exact:  # Marian may know rare characters that its SentencePiece model does not
        lowest = min(scores.values())
        scores = scores | {name: lowest for name in ids if len(name) == 1 and name not in scores}
    names = [name for name in scores if name in ids and name not in left_out]
    for name in names:
        proto.pieces.add(piece=name, score=scores[name])
    return Side(Subwords(proto.SerializeToString()), [ids[name] for name in names])
