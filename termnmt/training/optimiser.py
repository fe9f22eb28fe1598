"""Muon for the hidden matrices, AdamW for the rest, and their schedule.

`torch.optim.Muon` takes one matrix at a time and always works in bf16, which most CPUs do slowly.
"""

from collections import defaultdict

import torch
from torch import Tensor, nn

from termnmt.config import TrainConfig

_MOMENTUM = 0.9
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)  # Jordan et al. 2024
_DECAY_SHARE = 0.7


def rate_factor(step: int, progress: float, warmup_steps: int) -> float:
    """Warm up, hold, then fall to zero as `progress` reaches 1."""
    return min((step + 1) / warmup_steps, 1.0, max(0.0, 1 - progress) / _DECAY_SHARE)


def orthogonalised(matrices: Tensor) -> Tensor:
    """[N, rows, columns] with every singular value moved close to 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalised(matrices.mT.contiguous()).mT
    a, b, c = _NEWTON_SCHULZ
    x = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(4):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x


class Optimiser:
    def __init__(self, model: nn.Module, config: TrainConfig, dtype: torch.dtype) -> None:
        self._config, self._dtype = config, dtype
        self._parameters = list(model.parameters())
        by_shape = defaultdict(list)
        others = []
        for name, parameter in model.named_parameters():
            if parameter.ndim == 2 and name != "embedding":
                by_shape[parameter.shape].append(parameter)
            else:
                others.append(parameter)
        self._groups = [(group, torch.zeros_like(torch.stack(group))) for group in by_shape.values()]
        self._adam = torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0, fused=True)

    @torch.no_grad()
    def step(self, factor: float) -> None:
        config = self._config
        nn.utils.clip_grad_norm_(self._parameters, config.clip_norm)
        self._adam.param_groups[0]["lr"] = config.embedding_rate * factor
        self._adam.step()
        rate = config.matrix_rate * factor
        for matrices, momentum in self._groups:
            gradients = torch.stack([matrix.grad for matrix in matrices])  # type: ignore[misc]
            momentum.lerp_(gradients, 1 - _MOMENTUM)
            updates = orthogonalised(gradients.lerp_(momentum, _MOMENTUM).to(self._dtype))
            scale = max(1, momentum.shape[1] / momentum.shape[2]) ** 0.5
            for matrix, update in zip(matrices, updates):
                matrix.mul_(1 - rate * config.weight_decay).add_(update, alpha=-rate * scale)
        for parameter in self._parameters:
            parameter.grad = None
