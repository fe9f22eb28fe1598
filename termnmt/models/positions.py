"""The ways in which a Transformer's encoder or decoder is told the order of its tokens."""

import math

import torch
from torch import Tensor, nn

from termnmt.models.layers import new_norm
from termnmt.models.presets import TransformerShape

_ROTARY_BASE = 1000  # less than is usual, since a sentence is short


class Positions(nn.Module):
    """`places` [L] count from 0."""

    def __init__(self, shape: TransformerShape) -> None:
        super().__init__()
        self.width = shape.width
        self.norm = new_norm(shape) if shape.style.embedding_norm else nn.Identity()

    def vectors(self, places: Tensor) -> Tensor:
        """[L, width], to add to the tokens' own."""
        raise NotImplementedError

    def bias(self, mask: Tensor, queries: Tensor, keys: Tensor) -> Tensor:
        """What self-attention adds to its scores [..., heads, queries, keys], `mask` included."""
        return mask

    def rotations(self, places: Tensor) -> Tensor | None:
        """[L, 2, d]: the cosines and signed sines by which self-attention turns its queries and keys."""
        return None


class Sinusoids(Positions):
    def vectors(self, places: Tensor) -> Tensor:
        angles = places[:, None] * 10_000 ** -torch.linspace(0, 1, self.width // 2, device=places.device)
        return torch.cat([angles.sin(), angles.cos()], 1)


class Table(Positions):
    def __init__(self, shape: TransformerShape) -> None:
        super().__init__(shape)
        self.register_buffer("table", torch.zeros(shape.style.position_count, shape.width))

    def vectors(self, places: Tensor) -> Tensor:
        table = self.get_buffer("table")
        return table[places.clamp(max=len(table) - 1)]


class Relative(Positions):
    """A bias for each head and class of distances (Raffel et al. 2020). Far classes are wider."""

    def __init__(self, shape: TransformerShape, *, both_ways: bool) -> None:
        super().__init__(shape)
        self.register_buffer("table", torch.zeros(shape.style.position_count, shape.heads))
        self._classes = shape.style.position_count // (1 + both_ways)  # in one direction
        self._farthest, self._both_ways = shape.style.farthest, both_ways

    def vectors(self, places: Tensor) -> Tensor:
        return torch.zeros(len(places), 1, device=places.device)

    def bias(self, mask: Tensor, queries: Tensor, keys: Tensor) -> Tensor:
        ahead = keys - queries[:, None]
        distance, near = ahead.abs(), self._classes // 2
        growth = (distance.clamp(min=near) / near).log() / math.log(self._farthest / near)
        classes = distance.clamp(max=near) + (growth * (self._classes - near)).long()
        classes = classes.clamp(max=self._classes - 1) + (ahead > 0) * (self._classes * self._both_ways)
        # A GPU's fused attention takes only a bias whose keys are adjacent in memory.
        return mask + self.get_buffer("table")[classes].permute(2, 0, 1).contiguous().to(mask.dtype)


class Rotary(Positions):
    """Su et al. 2021. A head's dimension i is paired with i + d / 2."""

    def __init__(self, shape: TransformerShape) -> None:
        super().__init__(shape)
        self._pairs = shape.head_width // 2

    def vectors(self, places: Tensor) -> Tensor:
        return torch.zeros(len(places), 1, device=places.device)

    def rotations(self, places: Tensor) -> Tensor:
        angles = places[:, None] * _ROTARY_BASE ** -torch.linspace(0, 1, self._pairs, device=places.device)
        cosines, sines = angles.cos(), angles.sin()
        return torch.cat([cosines, cosines, -sines, sines], 1).unflatten(1, (2, -1))


def new_positions(shape: TransformerShape, *, both_ways: bool) -> Positions:
    if shape.style.positions == "rotary":
        return Rotary(shape)
    if shape.style.positions == "relative":
        return Relative(shape, both_ways=both_ways)
    return Table(shape) if shape.style.positions == "table" else Sinusoids(shape)
