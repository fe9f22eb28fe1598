"""Several models that search sees as one."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from termnmt.search.interface import Logits, SearchModel


class Ensemble:
    """The mean of the members' probabilities. They must share one vocabulary."""

    def __init__(self, members: Sequence[SearchModel[Any]]) -> None:
        self._members, self.device = members, members[0].device
        self.pad_id, self.bos_id, self.eos_id = members[0].pad_id, members[0].bos_id, members[0].eos_id

    def start(self, source: Tensor, max_length: int) -> list[Any]:
        return [member.start(source, max_length) for member in self._members]

    def step(self, tokens: Tensor, parents: Tensor, state: list[Any]) -> Logits:
        steps = [
            member.step(tokens, parents, own).scaled().log_softmax(1)
            for member, own in zip(self._members, state)
        ]
        return Logits(torch.stack(steps).logsumexp(0))
