"""All that search knows about a model."""

from typing import NamedTuple, Protocol, TypeVar

import torch
from torch import Tensor

State = TypeVar("State")


class Logits(NamedTuple):
    """Scaling is left to the reader, who can do it while reading."""

    values: Tensor  # [N, vocabulary]
    scales: Tensor | None = None  # [N, 1], positive

    def scaled(self) -> Tensor:
        return self.values if self.scales is None else self.values * self.scales


class SearchModel(Protocol[State]):
    pad_id: int
    bos_id: int
    eos_id: int

    @property
    def device(self) -> torch.device: ...

    def start(self, source: Tensor, max_length: int) -> State:
        """Encode `source` [sentences, length]. The state has one empty hypothesis for each sentence."""

    def step(self, tokens: Tensor, parents: Tensor, state: State) -> Logits:
        """Replace the state's hypotheses by N that continue its `parents` [N] with `tokens` [N].

        Returns what follows each of them.
        """
