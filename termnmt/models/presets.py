"""The shapes of networks, and the named ones."""

from typing import Annotated, Literal, NamedTuple

import msgspec

Count = Annotated[int, msgspec.Meta(ge=1)]


class _Shape(msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag_field="kind"):
    width: Count = 256


class Style(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """Where a Transformer differs from the plain pre-norm one."""

    norm: Literal["layer", "rms"] = "layer"
    epsilon: float = 1e-5
    post_norm: bool = False
    biases: bool = False
    activation: Literal["relu", "relu_squared", "gelu", "gelu_tanh", "silu"] = "relu"
    gated: bool = False
    head_width: Count | None = None  # None: the width shared among the heads
    positions: Literal["sinusoids", "table", "relative", "rotary"] = "sinusoids"
    position_count: int = 0  # rows of the table, or classes of distances
    farthest: int = 0  # the distance from which all are in one class
    embedding_norm: bool = False
    own_output: bool = False  # the output layer is not the embedding table
    output_bias: bool = False
    lead: bool = False  # the decoder reads LEAD before the start of the sentence
    qk_norm: bool = False  # queries and keys are normalised
    convolution: bool = False  # before self-attention, each token takes in two neighbours
    alignment_head: bool = False  # one head learns word alignment, and passes source embeddings to the output
    case_feature: bool = False  # subwords of the source are in lower case, with an embedding for their case


ALIGNED = Style(
    activation="relu_squared",
    positions="rotary",
    qk_norm=True,
    convolution=True,
    alignment_head=True,
    case_feature=True,
)


class TransformerShape(_Shape, frozen=True, tag="transformer"):
    heads: Count = 4
    feed_forward: Count = 1024
    encoder_layers: Count = 3
    decoder_layers: Count = 2
    style: Style = Style()

    def __post_init__(self) -> None:
        if self.width % (2 * self.heads) and not self.style.position_count:
            raise ValueError("width must be a multiple of twice the number of heads")
        if self.style.positions == "rotary" and self.head_width % 2:
            raise ValueError("rotary positions need an even head_width")

    @property
    def head_width(self) -> int:
        return self.style.head_width or self.width // self.heads

    def __str__(self) -> str:
        name = "Aligned Transformer" if self.style.alignment_head else "Transformer"
        return f"{name} of width {self.width} with {self.encoder_layers}+{self.decoder_layers} layers"


class RecurrentShape(_Shape, frozen=True, tag="recurrent"):
    cell: Literal["gru", "lstm"] = "gru"
    encoder_layers: Count = 1
    decoder_layers: Count = 1
    bidirectional: bool = False
    attention: Literal["none", "bahdanau", "dot", "general", "concat"] = "none"
    input_feeding: bool = False  # Luong's: each step also reads the one before's attended vector

    def __post_init__(self) -> None:
        if self.input_feeding and self.attention in ("none", "bahdanau"):
            raise ValueError("input_feeding needs Luong attention: dot, general or concat")

    def __str__(self) -> str:
        return (
            f"{'Bi' * self.bidirectional}{self.cell.upper()} of width {self.width} with "
            f"{self.encoder_layers}+{self.decoder_layers} layers, attention: {self.attention}"
        )


Shape = TransformerShape | RecurrentShape


class Preset(NamedTuple):
    shape: Shape
    summary: str


def _luong(score: Literal["dot", "general", "concat"]) -> Preset:
    shape = RecurrentShape(cell="lstm", attention=score, input_feeding=True)
    return Preset(shape, f"LSTM with Luong attention, the {score} score and input feeding")


def _aligned(width: int, heads: int, feed_forward: int, encoder: int, decoder: int, budget: str) -> Preset:
    shape = TransformerShape(width, heads, feed_forward, encoder, decoder, ALIGNED)
    return Preset(shape, f"Transformer with an alignment head: {budget}")


PRESETS = {
    "gru": Preset(RecurrentShape(), "GRU without attention: the contest's baseline"),
    "lstm": Preset(RecurrentShape(cell="lstm"), "LSTM without attention"),
    "gru-bahdanau": Preset(RecurrentShape(attention="bahdanau"), "GRU with additive attention"),
    "bigru-bahdanau": Preset(
        RecurrentShape(attention="bahdanau", bidirectional=True), "The same with a bidirectional encoder"
    ),
    "lstm-luong": _luong("general"),
    "lstm-luong-dot": _luong("dot"),
    "lstm-luong-concat": _luong("concat"),
    # Plain Transformers, which CTranslate2 can run.
    "transformer-micro": Preset(
        TransformerShape(width=96, heads=3, feed_forward=192, encoder_layers=1), "Under a minute on a laptop"
    ),
    "transformer-tiny": Preset(
        TransformerShape(width=128, feed_forward=512, encoder_layers=2), "A minute or two on a laptop"
    ),
    "transformer-small": Preset(TransformerShape(), "Five minutes to an hour on a laptop"),
    "transformer-medium": Preset(
        TransformerShape(width=384, heads=6, feed_forward=1536, encoder_layers=5),
        "Hours on a laptop, or minutes on a GPU",
    ),
    "transformer-base": Preset(
        TransformerShape(width=512, heads=8, feed_forward=2048, encoder_layers=6, decoder_layers=3),
        "A GPU and half a million pairs or more",
    ),
    # From small to large: without a choice, the largest that the data and the budget can train is taken.
    "aligned-micro": _aligned(96, 3, 192, 1, 2, "half a minute on a laptop"),
    "aligned-tiny": _aligned(128, 4, 512, 2, 2, "a minute or two on a laptop"),
    "aligned-small": _aligned(192, 3, 640, 3, 2, "two to five minutes on a laptop"),
    "aligned-medium": _aligned(256, 4, 768, 3, 2, "five minutes to an hour on a laptop"),
    "aligned-base": _aligned(384, 6, 1152, 5, 2, "hours on a laptop, or minutes on a GPU"),
    "aligned-large": _aligned(512, 8, 1536, 6, 3, "a GPU and half a million pairs or more"),
}
