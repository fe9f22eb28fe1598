"""Writing a model in CTranslate2's format."""

import tempfile
from pathlib import Path
from typing import Any, Literal, cast

import torch

from termnmt.errors import StrPath, TermnmtError
from termnmt.models.folder import SavedModel
from termnmt.models.layers import Layer
from termnmt.models.loading import is_pretrained
from termnmt.models.presets import Style, TransformerShape
from termnmt.models.tokenizers.base import BYTE_PIECES, Tokenizer
from termnmt.models.tokenizers.vocabulary import EOS, FIRST_PIECE
from termnmt.models.transformer import Transformer
from termnmt.text.outputs import writing
from termnmt.text.transaction import check_new_folder, write_new_folder

_LONGEST = 1024  # pieces of a source or translation
_MARKERS = ["<blank>", "<s>", "</s>", *(f"<marker{token}>" for token in range(EOS + 1, FIRST_PIECE))]
_PRETRAINED = "is pretrained, or fine-tuned from such a model; ct2-transformers-converter takes the original"


def export(model: StrPath, folder: StrPath, weights: Literal["int8", "float32"] = "int8") -> None:
    """Write the Transformer in the folder `model` to the new or empty `folder`.

    `weights` is the type that they are stored in. Its SentencePiece models, if it has any, go with it.
    """
    check_new_folder(folder)
    if is_pretrained(model):
        raise TermnmtError(_PRETRAINED, model)
    saved = SavedModel.load(model, torch.device("cpu"))
    shape = saved.info.model
    if not isinstance(shape, TransformerShape):
        raise TermnmtError("is a recurrent model, and CTranslate2 runs only Transformers", model)
    if saved.info.pretrained:
        raise TermnmtError(_PRETRAINED, model)
    if shape.style != Style():
        raise TermnmtError(
            "is not a plain Transformer, the only kind that CTranslate2 can run; "
            "train one to export with `preset='transformer-small'` or another transformer preset",
            model,
        )
    spec = _spec(saved, shape)
    spec.validate()
    spec.optimize(weights)
    with writing(folder), tempfile.TemporaryDirectory() as temporary:
        spec.save(temporary)
        files = {path.name: path.read_bytes() for path in Path(temporary).iterdir()}
    if saved.info.tokenizer == "subwords":
        files |= {"source.spm": saved.vocabulary.source.stored, "target.spm": saved.vocabulary.target.stored}
    write_new_folder(folder, files)


def _spec(saved: SavedModel, shape: TransformerShape) -> Any:
    try:
        from ctranslate2.specs import TransformerSpec
    except ImportError:
        raise TermnmtError('export needs CTranslate2: pip install "termnmt[export]"') from None

    network, vocabulary = cast(Transformer, saved.network.requires_grad_(False)), saved.vocabulary
    spec = TransformerSpec.from_config((shape.encoder_layers, shape.decoder_layers), shape.heads)
    for side, layers, norm in [
        (spec.encoder, network.encoder, network.encoder_norm),
        (spec.decoder, network.decoder, network.decoder_norm),
    ]:
        side.position_encodings.encodings = network.encoder_positions.vectors(torch.arange(_LONGEST)).numpy()
        _copy_norm(side.layer_norm, norm)
        for there, here in zip(side.layer, layers):
            _copy_layer(there, cast(Layer, here))
    source_table = torch.cat([network.embedding[: EOS + 1], network.embedding[vocabulary.source_offset :]])
    tables = [spec.encoder.embeddings[0], spec.decoder.embeddings, spec.decoder.projection]
    _copy(tables, source_table, network.output_weight, network.output_weight)
    spec.register_source_vocabulary(_MARKERS[: EOS + 1] + _names(vocabulary.source))
    spec.register_target_vocabulary(_MARKERS + _names(vocabulary.target))
    spec.config.layer_norm_epsilon = shape.style.epsilon
    spec.config.add_source_eos = True
    return spec


def _copy_layer(there: Any, here: Layer) -> None:
    own, feed_forward = here.attention, here.feed_forward
    _copy_norm(there.self_attention.layer_norm, own.norm)
    _copy(there.self_attention.linear, torch.cat([own.query.weight, own.key_value.weight]), own.output.weight)
    _copy_norm(there.ffn.layer_norm, feed_forward.norm)
    _copy([there.ffn.linear_0, there.ffn.linear_1], feed_forward.expand.weight, feed_forward.output.weight)
    if cross := getattr(here, "cross", None):
        _copy_norm(there.attention.layer_norm, cross.norm)
        _copy(there.attention.linear, cross.query.weight, cross.key_value.weight, cross.output.weight)


def _copy_norm(there: Any, here: Any) -> None:
    there.gamma, there.beta = here.weight.numpy(), here.bias.numpy()


def _copy(linears: list[Any], *matrices: torch.Tensor) -> None:
    for linear, matrix in zip(linears, matrices, strict=True):
        linear.weight = matrix.numpy()


def _names(tokenizer: Tokenizer) -> list[str]:
    """As SentencePiece writes them."""
    words = (piece.decode().replace(" ", "▁") for piece in tokenizer.pieces[len(BYTE_PIECES) :])
    return ["<unk>", *(f"<0x{byte:02X}>" for byte in range(256)), *words]
