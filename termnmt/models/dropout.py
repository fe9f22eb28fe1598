"""Dropout that is cheap on a CPU, where drawing a fresh mask costs as much as the layer."""

import torch
from torch import Tensor, nn


class PooledDropout(nn.Module):
    """Slices each mask from a pool of random draws, at a random offset."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate
        self._pool = torch.empty(0)

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or not self.rate:
            return x
        if x.device.type != "cpu":
            return nn.functional.dropout(x, self.rate)
        size = x.numel()
        if len(self._pool) < 2 * size or self._pool.dtype != x.dtype:
            self._pool = nn.functional.dropout(torch.ones(4 * size, dtype=x.dtype), self.rate)
        offset = int(torch.randint(len(self._pool) - size, ()))
        return x * self._pool[offset : offset + size].view(x.shape)
