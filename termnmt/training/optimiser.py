"""Muon for the hidden matrices, AdamW for the rest, and their schedule.

`torch.optim.Muon` takes one matrix at a time and always works in bf16, which most CPUs do slowly.
A pretrained model's tensors differ a hundredfold in size, so each gets Adam at a rate relative to its own.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import reduce

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from termnmt.config import TrainConfig
from termnmt.models.folder import Weights
from termnmt.models.network import Network
from termnmt.models.threads import run_all

_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)  # Jordan et al. 2024
_HALVED_FROM = 256
_DECAY_SHARE = 0.7
_SMALLEST_SCALE = 0.01  # so that weights that are zero can move


def rate_factor(step: int, progress: float, warmup_steps: int) -> float:
    """Warm up, hold, then fall to zero as `progress` reaches 1."""
    return min(step / warmup_steps, 1.0, max(0.0, 1 - progress) / _DECAY_SHARE)


def orthogonalised(matrices: Tensor) -> Tensor:
    """[N, rows, columns] with every singular value moved close to 1."""
    a, b, c = _NEWTON_SCHULZ
    is_tall = matrices.shape[1] > matrices.shape[2]
    x = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(4):
        gram = x.mT @ x if is_tall else x @ x.mT  # the smaller one
        factor = torch.baddbmm(gram, gram, gram, beta=b, alpha=c)
        x = torch.baddbmm(x, x, factor, beta=a) if is_tall else torch.baddbmm(x, factor, x, beta=a)
    return x


def orthogonalised_in_halves(matrices: Tensor) -> Tensor:
    """Each half of the shorter side on its own, if that side is long: half the work, and as good a step."""
    count, rows, columns = matrices.shape
    if min(rows, columns) < _HALVED_FROM or min(rows, columns) % 2:
        return orthogonalised(matrices)
    if rows <= columns:
        return orthogonalised(matrices.view(2 * count, -1, columns)).view_as(matrices)
    return torch.cat(orthogonalised(torch.cat(matrices.chunk(2, 2))).chunk(2), 2)


Gradients = Mapping[Tensor, Sequence[Tensor]]  # each parameter's, from each worker


class _Part:
    """Parameters that one worker updates."""

    def __init__(self, parameters: list[nn.Parameter], config: TrainConfig) -> None:
        self.parameters, self.config = parameters, config
        self.gradients: list[Tensor] = []

    def gather(self, gradients: Gradients) -> Tensor:
        """Sum the workers' gradients, and return their norm."""
        self.gradients = [
            reduce(Tensor.add_, gradients[p][1:], gradients[p][0].contiguous()) for p in self.parameters
        ]
        return nn.utils.get_total_norm(self.gradients)

    def update(self, clip: Tensor, factor: float) -> None:
        raise NotImplementedError

    def state(self) -> Weights:
        """The live tensors, not copies."""
        raise NotImplementedError


class _Muon(_Part):
    """Matrices of one shape."""

    def __init__(self, parameters: list[nn.Parameter], config: TrainConfig, dtype: torch.dtype) -> None:
        super().__init__(parameters, config)
        self._momentum = parameters[0].new_zeros(len(parameters), *parameters[0].shape)
        self._dtype = dtype

    @torch.no_grad()
    def update(self, clip: Tensor, factor: float) -> None:
        assert self.config.matrix_rate and self.config.momentum is not None
        gradients = torch.stack(self.gradients).mul_(clip)
        self._momentum.lerp_(gradients, 1 - self.config.momentum)
        updates = orthogonalised_in_halves(
            gradients.lerp_(self._momentum, self.config.momentum).to(self._dtype)
        )
        rate = self.config.matrix_rate * factor
        scale = max(1, updates.shape[1] / updates.shape[2]) ** 0.5
        for matrix, update in zip(self.parameters, updates):
            matrix.mul_(1 - rate * self.config.weight_decay).add_(update, alpha=-rate * scale)

    def state(self) -> Weights:
        return {"momentum": self._momentum}


class _Adam(_Part):
    """By torch's function, since its optimiser classes take most of a second to import the compiler."""

    def __init__(self, parameters: list[nn.Parameter], config: TrainConfig, rate: float) -> None:
        super().__init__(parameters, config)
        self._rate = rate
        self._state = {
            "step": [torch.zeros((), device=parameter.device) for parameter in parameters],
            "exp_avg": [torch.zeros_like(parameter) for parameter in parameters],
            "exp_avg_sq": [torch.zeros_like(parameter) for parameter in parameters],
        }

    @torch.no_grad()
    def update(self, clip: Tensor, factor: float) -> None:
        rate: Tensor | float = self._rate * factor
        if self.config.optimiser == "relative_adam":
            [parameter] = self.parameters
            rate = rate * (parameter.norm() / parameter.numel() ** 0.5).clamp(min=_SMALLEST_SCALE)
        adamw(
            list(self.parameters),
            [gradient.mul_(clip) for gradient in self.gradients],
            exp_avgs=self._state["exp_avg"],
            exp_avg_sqs=self._state["exp_avg_sq"],
            max_exp_avg_sqs=[],
            state_steps=self._state["step"],
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.98,
            lr=rate,
            weight_decay=0,
            eps=1e-8,
            maximize=False,
        )

    def state(self) -> Weights:
        return {
            f"{place}.{name}": tensor
            for name, tensors in self._state.items()
            for place, tensor in enumerate(tensors)
        }


class Optimiser:
    def __init__(self, network: Network, config: TrainConfig, dtype: torch.dtype) -> None:
        self._device, self._clip_norm = network.device, config.clip_norm
        by_shape: dict[torch.Size, list[nn.Parameter]] = defaultdict(list)
        others: list[nn.Parameter] = []
        tables = set(network.parameters(recurse=False))  # of the embedding and the output layer
        for parameter in network.parameters():
            is_hidden_matrix = parameter.ndim == 2 and parameter not in tables
            (by_shape[parameter.shape] if is_hidden_matrix else others).append(parameter)
        assert config.matrix_rate and config.embedding_rate
        self._parts: list[_Part]
        if config.optimiser == "muon":
            self._parts = [_Muon(group, config, dtype) for group in by_shape.values()]
            self._parts.append(_Adam(others, config, config.embedding_rate))
        else:
            self._parts = [
                _Adam([p], config, config.matrix_rate) for group in by_shape.values() for p in group
            ]
            self._parts += [_Adam([p], config, config.embedding_rate) for p in others]
        self._parts.sort(key=lambda part: -sum(parameter.numel() for parameter in part.parameters))

    def step(self, gradients: Gradients, factor: float) -> None:
        norms = run_all(lambda part: part.gather(gradients), self._parts, self._device)
        clip = (self._clip_norm / torch.stack(norms).norm()).clamp(max=1)
        run_all(lambda part: part.update(clip, factor), self._parts, self._device)

    def state(self) -> Weights:
        """The live tensors: copying into them restores a saved state."""
        return {
            f"{place}.{name}": tensor
            for place, part in enumerate(self._parts)
            for name, tensor in part.state().items()
        }
