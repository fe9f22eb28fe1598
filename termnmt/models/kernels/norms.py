"""Normalisation in one pass over each row. On a CPU, torch takes several for RMSNorm and rotary positions."""

import numpy as np
import torch
from torch import Tensor, nn

from termnmt.jit import compiled
from termnmt.models.kernels.rounding import as_rows

_HEAD_EPSILON = np.float32(1e-5)  # `F.layer_norm`'s
_NONE = np.empty(0, np.float32)
_NO_ROTATIONS = np.empty((0, 2, 0), np.float32)


class RowNorm(nn.Module):
    def __init__(self, norm: nn.LayerNorm | nn.RMSNorm) -> None:
        super().__init__()
        is_centred = isinstance(norm, nn.LayerNorm)
        shift = norm.get_parameter("bias").detach().numpy() if is_centred else _NONE
        self._settings = norm.weight.detach().numpy(), shift, np.float32(norm.eps), is_centred

    def __call__(self, x: Tensor) -> Tensor:
        return torch.from_numpy(_normalised(as_rows(x), *self._settings).reshape(x.shape))


class HeadPreparer:
    """Does in place what `Attention` does to its queries and keys. `gain` [d] is that of their norm."""

    def __init__(self, gain: Tensor | None) -> None:
        self._gain = _NONE if gain is None else gain.detach().numpy()

    def __call__(self, x: np.ndarray, count: int, rotations: Tensor | None) -> None:
        """For the first `count` heads of x [rows, heads, d]. The rows take `rotations` [Q, 2, d] in turn."""
        if rotations is not None:
            _prepare(x, count, self._gain, rotations.numpy().reshape(-1, 2, x.shape[2]))
        elif len(self._gain):
            _prepare(x, count, self._gain, _NO_ROTATIONS)


@compiled
def _normalised(
    x: np.ndarray, gain: np.ndarray, shift: np.ndarray, epsilon: np.float32, is_centred: bool
) -> np.ndarray:
    out = np.empty_like(x)
    for row in range(len(x)):
        mean, factor = _moments(x[row], epsilon, is_centred)
        for i in range(x.shape[1]):
            out[row, i] = (x[row, i] - mean) * factor * gain[i]
        for i in range(len(shift)):
            out[row, i] += shift[i]
    return out


@compiled
def _prepare(x: np.ndarray, count: int, gain: np.ndarray, rotations: np.ndarray) -> None:
    half = x.shape[2] // 2
    for row in range(len(x)):
        for head in range(count):
            own = x[row, head]
            if len(gain):
                mean, factor = _moments(own, _HEAD_EPSILON, True)
                for i in range(len(own)):
                    own[i] = (own[i] - mean) * factor * gain[i]
            if len(rotations):
                first, second, place = own[:half], own[half:], row % len(rotations)
                for i in range(half):
                    cosine, sine = rotations[place, 0, i], rotations[place, 1, i]
                    first[i], second[i] = (
                        first[i] * cosine + second[i] * sine,
                        second[i] * cosine - first[i] * sine,
                    )


@compiled
def _moments(x: np.ndarray, epsilon: np.float32, is_centred: bool) -> tuple[np.float32, np.float32]:
    """What to subtract from x, and what to multiply it by then."""
    total, squares, width = np.float32(0), np.float32(0), np.float32(len(x))
    for i in range(len(x) if is_centred else 0):
        total += x[i]
    mean = total / width
    for i in range(len(x)):
        squares += (x[i] - mean) * (x[i] - mean)
    return mean, np.float32(1) / np.sqrt(squares / width + epsilon)
