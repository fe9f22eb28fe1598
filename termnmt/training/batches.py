"""An endless stream of token batches, sorted by length and marked afresh in every epoch."""

import math
import random
from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from termnmt.text.vocabulary import BOS, PAD
from termnmt.training.marking import Example, Marker

_POOL_BATCHES = 300  # about this many batches are made and sorted at a time
_JOINED_SHARE = 0.01
_JOINED_CHARS = 300


class Batch(NamedTuple):
    source: Tensor  # [B, S]
    previous: Tensor  # [B, T]: the target, shifted right
    real: Tensor  # [N]: the places in the flattened target that are not padding
    labels: Tensor  # [N]

    def to(self, device: torch.device) -> list[Tensor]:
        return [part.to(device, non_blocking=device.type == "cuda") for part in self]


class Group(NamedTuple):
    """The examples of a batch."""

    examples: list[Example]
    epoch: float  # epochs done once this batch is

    @property
    def tokens(self) -> int:
        return sum(len(target) for _, target in self.examples)

    def collated(self) -> Batch:
        padded, target = (_padded(side) for side in zip(*self.examples))
        shifted = np.column_stack([np.full(len(target), BOS), target[:, :-1]])
        places = np.flatnonzero(target != PAD)
        return Batch(*map(torch.from_numpy, (padded, shifted, places, target.ravel()[places])))


def batches(marker: Marker, batch_tokens: int, seed: int, after: float = 0) -> Iterator[Group]:
    """The stream from where `after` epochs are done."""
    size = len(marker.sources)
    pools = size // max(1, _POOL_BATCHES * batch_tokens // 16) + 1
    for epoch in count(int(after)):
        rng = random.Random(f"{seed} {epoch}")
        order = list(range(size))
        rng.shuffle(order)
        for pool in range(pools):
            if epoch + (pool + 1) / pools <= after:
                continue
            if pool:  # so that it does not depend on the pools that are skipped
                rng.seed(f"{seed} {epoch} {pool}")
            examples = [
                marker.example(pairs, rng) for pairs in _sometimes_joined(order[pool::pools], marker, rng)
            ]
            groups = _grouped(examples, batch_tokens)
            rng.shuffle(groups)
            for done, group in enumerate(groups, 1):
                if (reached := epoch + (pool + done / len(groups)) / pools) > after:
                    yield Group(group, reached)


def _sometimes_joined(order: list[int], marker: Marker, rng: random.Random) -> Iterator[list[int]]:
    while order:
        pairs = [order.pop()]
        if rng.random() < _JOINED_SHARE:
            room = rng.randrange(_JOINED_CHARS) - len(marker.sources[pairs[0]])
            while order and (room := room - len(marker.sources[order[-1]])) > 0:
                pairs.append(order.pop())
        yield pairs


def _grouped(examples: list[Example], batch_tokens: int) -> list[list[Example]]:
    """Groups of like length, in which the two sides average `batch_tokens` with their padding."""

    def order(example: Example) -> tuple[int, int]:
        # Targets rise and fall in turn, so that a group that spans two source classes is even too.
        source_class = int(6 * math.log(len(example[0])))
        return source_class, len(example[1]) * (-1) ** source_class

    examples.sort(key=order)
    groups: list[list[Example]] = [[]]
    source_width = target_width = 0
    for source, target in examples:
        source_width, target_width = max(source_width, len(source)), max(target_width, len(target))
        if groups[-1] and (len(groups[-1]) + 1) * (source_width + target_width) > 2 * batch_tokens:
            groups.append([])
            source_width, target_width = len(source), len(target)
        groups[-1].append((source, target))
    return groups


def _padded(rows: Sequence[list[int]]) -> np.ndarray:
    width = max(map(len, rows))
    return np.array([row + [PAD] * (width - len(row)) for row in rows])
