"""Typed settings for training and translation."""

from typing import Annotated, Any, Literal, Self

import msgspec

from termnmt.errors import TermnmtError
from termnmt.language.verbatim import KINDS, Protection, compile_pattern
from termnmt.models.info import TokenizerKind
from termnmt.models.presets import PRESETS, Count, Shape

PROTECTED_KINDS = (*KINDS, "number", "date", "symbol", "name")
Precision = Literal["fast", "full"]

Positive = Annotated[float, msgspec.Meta(gt=0, le=1e9)]
Share = Annotated[float, msgspec.Meta(ge=0, lt=1)]
Probability = Annotated[float, msgspec.Meta(ge=0, le=1)]
Width = Annotated[int, msgspec.Meta(ge=1, le=64)]


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    def as_dict(self) -> dict[str, Any]:
        return msgspec.to_builtins(self)

    def updated(self, **changes: Any) -> Self:
        """A checked copy. Changes that are None are left out."""
        given = {key: value for key, value in changes.items() if value is not None}
        try:
            return msgspec.convert(msgspec.to_builtins(self.as_dict() | given), type(self))
        except (msgspec.ValidationError, TypeError) as error:
            raise TermnmtError(f"bad setting: {error}") from None


class TrainConfig(Settings, frozen=True, kw_only=True):
    """How to train. What is None is chosen to suit the data, the device and the budget."""

    # Training ends at the first of these.
    minutes: Positive | None = None
    epochs: Positive | None = None
    steps: Count | None = None
    patience: Count | None = None  # validations, one an epoch, without a better BLEU

    preset: str | None = None
    model: Shape | None = None
    tokenizer: TokenizerKind = "subwords"
    vocabulary_size: Count | None = None
    target_vocabulary_size: Count | None = None  # where it differs from the source's
    min_frequency: Count | None = None  # of a word or character
    max_words: Count = 150
    clean_subtitles: bool = True

    batch_tokens: Count | None = None
    dropout: Share | None = None
    label_smoothing: Share = 0.1
    optimiser: Literal["muon", "relative_adam"] = "muon"
    matrix_rate: Positive | None = None
    embedding_rate: Positive | None = None
    momentum: Share | None = None  # Muon's
    weight_decay: Share = 0.03
    warmup_steps: Count | None = None
    clip_norm: Positive = 1.0
    teacher_forcing: Probability = 1.0
    final_teacher_forcing: Probability | None = None  # the ratio moves to this as training goes on
    average_share: Share = 0.2  # the last part of the run, whose weights are averaged
    precision: Literal["auto", "bf16", "fp32"] = "auto"
    seed: Annotated[int, msgspec.Meta(ge=0, le=2**32)] = 1

    teach: tuple[Literal["placeholder", "tag"], ...] = ("placeholder", "tag")
    marked_share: Annotated[float, msgspec.Meta(gt=0, le=1)] = 0.4

    @property
    def reads_own_guesses(self) -> bool:
        return self.teacher_forcing < 1 or self.final_teacher_forcing not in (None, 1)

    def __post_init__(self) -> None:
        if self.preset is not None and self.preset not in PRESETS:
            raise ValueError(f"no preset is called {self.preset!r}; there are {', '.join(PRESETS)}")
        if self.preset and self.model:
            raise ValueError("give either a preset or a [model] table, not both")
        if self.min_frequency and self.tokenizer == "subwords":
            raise ValueError("min_frequency needs the tokenizer words or characters")


class TranslateOptions(Settings, frozen=True, kw_only=True):
    strategy: Literal["auto", "placeholder", "tag", "constrained"] = "auto"
    soft: bool = False  # the model may decline any term
    inflect: bool = True  # a target may take the form, the capital and the compound that the sentence needs
    consistent: bool = False  # a term with several targets gets the same one everywhere
    beam: Width = 4
    nbest: Width = 1  # distinct translations to return
    length_reward: Annotated[float, msgspec.Meta(ge=-10, le=10)] | None = None  # None: as calibrated
    coverage: Annotated[float, msgspec.Meta(ge=0, le=10)] | None = None  # None: as calibrated
    clause_pieces: Count | None = None  # None: as calibrated
    batch_size: Count | None = None  # sentences decoded at once
    protect: tuple[str, ...] = ()  # regular expressions for further text to carry over as it stands
    unprotect: tuple[str, ...] = ()  # kinds of text to leave to the model

    def __post_init__(self) -> None:
        for pattern in self.protect:
            compile_pattern(pattern)
        if unknown := set(self.unprotect) - set(PROTECTED_KINDS):
            raise ValueError(f"`unprotect=` takes {', '.join(PROTECTED_KINDS)}, not {min(unknown)!r}")

    @property
    def protection(self) -> Protection:
        return Protection(self.protect, self.unprotect)
