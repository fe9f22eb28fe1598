"""What a model folder's config.json holds."""

from termnmt.config import DecodingDefaults, Settings, Strategy, TokenizerKind
from termnmt.presets import Shape
from termnmt.text.languages import Langs
from termnmt.text.vocabulary import NO_FRAME, Frame

FORMAT_VERSION = 2


class ModelInfo(Settings, frozen=True, kw_only=True):
    """What format 1 lacks has a default."""

    format_version: int = FORMAT_VERSION
    model: Shape
    tokenizer: TokenizerKind
    langs: Langs
    strategies: tuple[Strategy, ...]
    decoding: DecodingDefaults
    demonstration: bool = False  # trained on the embedded sample
    pretrained: str | None = None  # the Hugging Face model that it is, or was fine-tuned from
    frame: Frame = NO_FRAME

    @property
    def is_untaught(self) -> bool:
        """Whether it is a pretrained model that has never seen our markup."""
        return bool(self.pretrained) and self.strategies == ("constrained",)
