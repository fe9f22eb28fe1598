"""Typed settings for models, training and decoding."""

import tomllib
from typing import Annotated, Any, Literal, get_args

import msgspec

from termnmt.errors import StrPath, TermnmtError
from termnmt.text.files import read_text

Strategy = Literal["placeholder", "tag", "constrained"]
STRATEGIES: tuple[Strategy, ...] = get_args(Strategy)

Count = Annotated[int, msgspec.Meta(ge=1)]
Positive = Annotated[float, msgspec.Meta(gt=0)]
Share = Annotated[float, msgspec.Meta(ge=0, lt=1)]


class Settings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class TransformerShape(Settings, kw_only=True, frozen=True, tag="transformer", tag_field="kind"):
    width: Count = 256
    heads: Count = 4
    feed_forward: Count = 1024
    encoder_layers: Count = 3
    decoder_layers: Count = 2

    def __post_init__(self) -> None:
        if self.width % (2 * self.heads):
            raise ValueError("width must be a multiple of twice the number of heads")


PRESETS = {
    "transformer-tiny": TransformerShape(width=128, feed_forward=512, encoder_layers=2),
    "transformer-small": TransformerShape(),
    "transformer-medium": TransformerShape(width=384, heads=6, feed_forward=1536, encoder_layers=5),
    "transformer-base": TransformerShape(
        width=512, heads=8, feed_forward=2048, encoder_layers=6, decoder_layers=3
    ),
}


class TrainConfig(Settings, kw_only=True, frozen=True):
    """How to train. What is None is chosen to suit the data, the device and the budget."""

    # Training ends at the first of these.
    minutes: Positive | None = None
    epochs: Positive | None = None
    steps: Count | None = None

    preset: str | None = None
    model: TransformerShape | None = None
    vocabulary_size: Count | None = None
    max_words: Count = 150

    batch_tokens: Count | None = None
    dropout: Share | None = None
    label_smoothing: Share = 0.1
    matrix_rate: Positive = 0.008
    embedding_rate: Positive = 0.003
    weight_decay: Share = 0.05
    warmup_steps: Count = 30
    clip_norm: Positive = 1.0
    precision: Literal["auto", "bf16", "fp32"] = "auto"
    seed: Annotated[int, msgspec.Meta(ge=0)] = 1

    teach: tuple[Literal["placeholder", "tag"], ...] = ("placeholder", "tag")
    marked_share: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.4

    def __post_init__(self) -> None:
        if self.preset is not None and self.preset not in PRESETS:
            raise ValueError(f"no preset is called {self.preset!r}; there are {', '.join(PRESETS)}")
        if self.preset and self.model:
            raise ValueError("give either a preset or a [model] table, not both")

    @classmethod
    def load(cls, path: StrPath) -> "TrainConfig":
        try:
            return msgspec.convert(tomllib.loads(read_text(path)), cls)
        except (tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
            raise TermnmtError(str(error), path) from None

    def updated(self, **changes: Any) -> "TrainConfig":
        """A checked copy. Changes that are None are left out."""
        given = {key: value for key, value in changes.items() if value is not None}
        try:
            return msgspec.convert(msgspec.to_builtins(self) | given, TrainConfig)
        except msgspec.ValidationError as error:
            raise TermnmtError(f"bad training setting: {error}") from None


class DecodingDefaults(Settings, kw_only=True, frozen=True):
    """What training measured about its model, for translation to use."""

    length_ratio: float  # target pieces expected for each source piece
    length_reward: float  # added to the score of each piece up to the expected length
    segment_pieces: Count  # a longer sentence is translated in parts


class TranslateOptions(Settings, kw_only=True, frozen=True):
    strategy: Literal["auto", "placeholder", "tag", "constrained"] = "auto"
    soft: bool = False  # the model may decline any term
    inflect: bool = False  # an inflected form of a target counts as placed
    consistent: bool = False  # a term with several targets gets the same one everywhere
    beam: Annotated[int, msgspec.Meta(ge=1, le=64)] = 4
    batch_size: Count | None = None  # sentences decoded at once; it never changes a result

    @classmethod
    def checked(cls, **options: Any) -> "TranslateOptions":
        try:
            return msgspec.convert(options, cls)
        except msgspec.ValidationError as error:
            raise TermnmtError(f"bad translation option: {error}") from None
