"""All that search knows about a model."""

from typing import Protocol, TypeVar

from torch import Tensor


class DecoderState(Protocol):
    def reorder(self, parents: Tensor) -> None:
        """Continue each hypothesis from the one that `parents` [sentences, beam] names."""

    def keep(self, sentences: Tensor) -> None:
        """Drop all but these sentences."""


State = TypeVar("State", bound=DecoderState)


class SearchModel(Protocol[State]):
    pad_id: int
    bos_id: int
    eos_id: int

    def start(self, source: Tensor, beam: int, max_length: int) -> State:
        """Encode `source` [sentences, length]."""

    def step(self, tokens: Tensor, state: State) -> Tensor:
        """Log-probabilities [sentences, beam, vocabulary] of what follows `tokens` [sentences, beam]."""
