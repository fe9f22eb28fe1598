"""Dropout that is cheap on a CPU, where drawing a fresh mask costs as much as the layer."""

import random
import threading
from functools import lru_cache

import torch
from torch import Tensor, nn


class _ThreadRandom(threading.local):
    def __init__(self) -> None:
        self.rng = random.Random(0)


# Each worker seeds its own for each batch, so that a run does not depend on how threads interleave.
thread_random = _ThreadRandom()

_POOL_SIZE = 1 << 22


@lru_cache(maxsize=4)
def _pool(rate: float, dtype: torch.dtype, size: int) -> Tensor:
    kept = torch.rand(size, generator=torch.Generator().manual_seed(0)) >= rate
    return (kept / (1 - rate)).to(dtype)


class PooledDropout(nn.Module):
    """On a CPU, slices each mask from a pool of random draws. It never uses torch's global generators."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or not self.rate:
            return x
        if not x.is_cpu:
            generator = torch.Generator(x.device).manual_seed(thread_random.rng.getrandbits(63))
            return x * torch.empty_like(x).bernoulli_(1 - self.rate, generator=generator).div_(1 - self.rate)
        size = x.numel()
        pool = _pool(self.rate, x.dtype, _POOL_SIZE * (1 + 2 * size // _POOL_SIZE))
        offset = thread_random.rng.randrange(len(pool) - size)
        return x * pool[offset : offset + size].view(x.shape)
