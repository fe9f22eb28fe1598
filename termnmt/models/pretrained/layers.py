"""A pretrained network's shape and layers, under the names of our Transformer."""

from typing import Any

import torch
from torch import Tensor

from termnmt.errors import TermnmtError
from termnmt.models.presets import Style, TransformerShape

Weights = dict[str, Tensor]

_ACTIVATIONS: dict[str, Any] = {
    "relu": "relu",
    "gelu": "gelu",
    "gelu_new": "gelu_tanh",
    "silu": "silu",
    "swish": "silu",
}


def converted(name: str, model: Any) -> tuple[TransformerShape, Weights]:
    """All but the tables of tokens."""
    config = model.config
    is_t5 = config.model_type in ("t5", "mt5")
    activation = config.dense_act_fn if is_t5 else config.activation_function
    if activation not in _ACTIVATIONS:
        raise TermnmtError(f"has the activation {activation}, which termnmt lacks", name)
    return (_t5 if is_t5 else _bart)(model, _ACTIVATIONS[activation])


def _t5(model: Any, activation: Any) -> tuple[TransformerShape, Weights]:
    config, weights = model.config, Weights()
    for side in ("encoder", "decoder"):
        stack = getattr(model, side)
        _put(weights, f"{side}_norm", stack.final_layer_norm)
        first = stack.block[0].layer[0].SelfAttention
        weights[f"{side}_positions.table"] = first.relative_attention_bias.weight
        for depth, block in enumerate(stack.block):
            *attentions, last = block.layer
            for kind, theirs, part in zip(("attention", "cross"), ("Self", "EncDec"), attentions):
                at, inner = f"{side}.{depth}.{kind}", getattr(part, f"{theirs}Attention")
                _put_attention(weights, at, part.layer_norm, inner.q, inner.k, inner.v, inner.o)
                weights[f"{at}.query.weight"] = inner.q.weight * config.d_kv**0.5  # T5 does not scale scores
            at, inner = f"{side}.{depth}.feed_forward", last.DenseReluDense
            _put(weights, f"{at}.norm", last.layer_norm)
            _put(weights, f"{at}.expand", inner.wi_0 if config.is_gated_act else inner.wi)
            _put(weights, f"{at}.gated", getattr(inner, "wi_1", None))
            _put(weights, f"{at}.output", inner.wo)
    style = Style(
        norm="rms",
        epsilon=config.layer_norm_epsilon,
        activation=activation,
        gated=config.is_gated_act,
        head_width=config.d_kv,
        positions="relative",
        position_count=config.relative_attention_num_buckets,
        farthest=config.relative_attention_max_distance,
    )
    depths = config.num_layers, config.num_decoder_layers
    return TransformerShape(config.d_model, config.num_heads, config.d_ff, *depths, style), weights


def _bart(model: Any, activation: Any) -> tuple[TransformerShape, Weights]:
    """Marian, M2M100, NLLB and mBART."""
    config, weights = model.config, Weights()
    for side in ("encoder", "decoder"):
        stack = getattr(model.model, side)
        _put(weights, f"{side}_norm", getattr(stack, "layer_norm", None))
        _put(weights, f"{side}_positions.norm", getattr(stack, "layernorm_embedding", None))
        positions = stack.embed_positions
        table = positions.weights if config.model_type == "m2m_100" else positions.weight
        weights[f"{side}_positions.table"] = table[getattr(positions, "offset", 0) :]
        for depth, layer in enumerate(stack.layers):
            for kind, theirs in ("attention", "self_attn"), ("cross", "encoder_attn"):
                if inner := getattr(layer, theirs, None):
                    parts = inner.q_proj, inner.k_proj, inner.v_proj, inner.out_proj
                    norm = getattr(layer, f"{theirs}_layer_norm")
                    _put_attention(weights, f"{side}.{depth}.{kind}", norm, *parts)
            for kind, part in ("norm", layer.final_layer_norm), ("expand", layer.fc1), ("output", layer.fc2):
                _put(weights, f"{side}.{depth}.feed_forward.{kind}", part)
    style = Style(
        post_norm=config.model_type == "marian",
        biases=True,
        activation=activation,
        positions="table",
        position_count=len(weights["encoder_positions.table"]),
        embedding_norm=config.model_type == "mbart",
    )
    if config.encoder_attention_heads != config.decoder_attention_heads:
        raise ValueError("the encoder and the decoder differ in their heads")
    sizes = config.d_model, config.encoder_attention_heads, config.encoder_ffn_dim
    return TransformerShape(*sizes, config.encoder_layers, config.decoder_layers, style), weights


def _put_attention(weights: Weights, at: str, norm: Any, query: Any, key: Any, value: Any, out: Any) -> None:
    for name, part in ("norm", norm), ("query", query), ("output", out):
        _put(weights, f"{at}.{name}", part)
    for name, weight in key.named_parameters():
        weights[f"{at}.key_value.{name}"] = torch.cat([weight, getattr(value, name)])


def _put(weights: Weights, at: str, module: torch.nn.Module | None) -> None:
    if module is not None:
        weights.update(module.named_parameters(at))
