"""An endless stream of token batches, marked afresh in every epoch."""

import random
from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from termnmt.models.tokenizers.vocabulary import BOS, EOS, PAD
from termnmt.training.data.marking import Example, Marker
from termnmt.training.data.packing import BatchLayout, by_length, packed

_POOL_BATCHES = 300  # about this many batches are made and sorted at a time
_DENSE_SHARE, _DENSE_CHARS = 0.01, 300  # examples of many pairs that are full of terms, and their length
_JOINED_SHARE, _JOINED_CHARS = 0.5, 170  # the same for two pairs together, which teach long sentences
_PHRASE_SHARE = 0.04  # examples that are a word or phrase alone, for each other example


class Batch(NamedTuple):
    source: Tensor  # [B, S]
    previous: Tensor  # [B, T]: each target after a BOS
    real: Tensor  # [N]: the places in the flattened target that are not padding
    labels: Tensor  # [N]

    def to(self, device: torch.device) -> list[Tensor]:
        return [part.to(device, non_blocking=device.type == "cuda") for part in self]


class Group(NamedTuple):
    """The examples of a batch."""

    layout: BatchLayout
    epoch: float  # epochs done once this batch is

    @property
    def tokens(self) -> int:
        return sum(len(target) for row in self.layout.rows for _, target in row)

    def collated(self) -> Batch:
        rows, (source_width, target_width) = self.layout
        source = _padded([[token for source, _ in row for token in source] for row in rows], source_width)
        target = _padded([[token for _, target in row for token in target] for row in rows], target_width)
        previous = np.column_stack([np.full(len(target), BOS), target[:, :-1]])
        previous[previous == EOS] = BOS
        places = np.flatnonzero(target != PAD)
        return Batch(*map(torch.from_numpy, (source, previous, places, target.ravel()[places])))


def batches(
    marker: Marker,
    batch_tokens: int,
    seed: int,
    after: float = 0,
    *,
    packing: bool = False,
    joining: bool = False,
) -> Iterator[Group]:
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
            examples = list(_examples(order[pool::pools], marker, rng, _JOINED_SHARE * joining))
            examples += filter(None, [marker.phrase(rng) for _ in range(int(_PHRASE_SHARE * len(examples)))])
            groups = packed(examples, batch_tokens, rng) if packing else by_length(examples, batch_tokens)
            rng.shuffle(groups)
            for done, group in enumerate(groups, 1):
                if (reached := epoch + (pool + done / len(groups)) / pools) > after:
                    yield Group(group, reached)


def _examples(order: list[int], marker: Marker, rng: random.Random, joined_share: float) -> Iterator[Example]:
    """Of the pairs in `order`, some of them joined."""
    sources = marker.sources
    while order:
        pairs = [order.pop()]
        if dense := rng.random() < _DENSE_SHARE:
            room = rng.randrange(_DENSE_CHARS) - len(sources[pairs[0]])
            while order and (room := room - len(sources[order[-1]])) > 0:
                pairs.append(order.pop())
        elif (
            order
            and rng.random() < joined_share
            and len(sources[pairs[0]] + sources[order[-1]]) < _JOINED_CHARS
        ):
            pairs.append(order.pop())
        yield marker.example(pairs, rng, dense=dense and len(pairs) > 1)


def _padded(rows: Sequence[list[int]], width: int) -> np.ndarray:
    return np.array([row + [PAD] * (width - len(row)) for row in rows])
