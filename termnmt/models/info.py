"""What a model folder's config.json holds."""

from typing import Literal

import msgspec

from termnmt.language.pairs import Langs
from termnmt.models.presets import Count, Shape
from termnmt.models.tokenizers.vocabulary import NO_FRAME, Frame

FORMAT_VERSION = 3

Strategy = Literal["placeholder", "tag", "constrained"]
TokenizerKind = Literal["subwords", "words", "characters"]


class DecodingDefaults(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What training measured about its model, for translation to use."""

    length_ratio: float  # target pieces expected for each source piece
    length_reward: float  # added to the score of each piece up to the expected length
    clause_pieces: Count  # a longer sentence is translated clause by clause
    segment_pieces: Count  # a longer clause is cut between words
    repetition: float = 1.0  # scales the penalty for repeats
    coverage: float = 1.0  # scales the reward for translating each source piece, given a lexical table


class ModelInfo(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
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
    blank_slots: bool = False  # it was taught slots that show no source text
    checksums: dict[str, str] = {}  # CRC-32 of the folder's other files, by name; from format 3

    @property
    def is_untaught(self) -> bool:
        """Whether it is a pretrained model that has never seen our markup."""
        return bool(self.pretrained) and self.strategies == ("constrained",)

    def with_decoding(self, **changes: float | None) -> "ModelInfo":
        """A copy with other decoding defaults. Changes that are None are left out."""
        given = {name: value for name, value in changes.items() if value is not None}
        return msgspec.structs.replace(self, decoding=msgspec.structs.replace(self.decoding, **given))
