"""Several models that search sees as one."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from termnmt.search.interface import DecoderState, Logits, Rows, SearchModel


class EnsembleState(list[DecoderState]):
    def reorder(self, parents: Tensor) -> None:
        for state in self:
            state.reorder(parents)

    def keep(self, sentences: Tensor) -> None:
        for state in self:
            state.keep(sentences)


class Ensemble:
    """The mean of the members' probabilities. They must share one vocabulary."""

    def __init__(self, members: Sequence[SearchModel[Any]]) -> None:
        self._members = members
        self.pad_id, self.bos_id, self.eos_id = members[0].pad_id, members[0].bos_id, members[0].eos_id

    def start(self, source: Tensor, beam: int, max_length: int) -> EnsembleState:
        return EnsembleState(member.start(source, beam, max_length) for member in self._members)

    def step(self, tokens: Tensor, state: EnsembleState, rows: Rows) -> Logits:
        steps = [
            member.step(tokens, own, rows).scaled().log_softmax(1)
            for member, own in zip(self._members, state)
        ]
        return Logits(torch.stack(steps).logsumexp(0))
