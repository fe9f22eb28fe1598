"""Attention of single queries over entries that they name in a table, which is never reordered or copied.

Shapes: N queries, L entries for each, E entries in the table, H heads, d head width.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from termnmt.jit import compiled, exp

_HIDDEN = -1e8  # a bias below this marks padding


class CachedAttention:
    def __init__(self, entries: Tensor, bias: Tensor) -> None:
        """`bias` [N or 1, H or 1, L] is added to the scores of `entries` [N, L]. Padding comes last."""
        self._entries, self._bias = entries, bias
        if entries.is_cpu:
            self._arrays = entries.numpy(), np.ascontiguousarray(bias.numpy())

    def attend(self, queries: Tensor, table: Tensor) -> Tensor:
        """`queries` [N, H, d] over `table` [E, 2, H, d] of keys and values; the result is [N, H * d]."""
        if queries.is_cpu and queries.dtype == torch.float32:
            keys = _as_array(table)
            return self._in_place(queries.numpy(), keys, keys, keys.shape[1] // 2)
        keys_, values = table[self._entries].permute(2, 0, 3, 1, 4)
        bias = self._bias[:, :, None].to(keys_.dtype).contiguous()
        return F.scaled_dot_product_attention(queries[:, :, None], keys_, values, bias).flatten(1)

    def first_head_mean(self, queries: Tensor, table: Tensor, values: Tensor) -> Tensor:
        """[N, D]: the mean of other `values` [E, D] under the weights that the first head has in `attend`."""
        if queries.is_cpu and queries.dtype == torch.float32:
            return self._in_place(queries.numpy()[:, :1], _as_array(table), _as_array(values), 0)
        scores = (table[self._entries, 0, 0] @ queries[:, 0, :, None])[:, :, 0].float()
        weights = (scores * queries.shape[2] ** -0.5 + self._bias[:, 0]).softmax(1)
        return F.embedding_bag(self._entries, values, mode="sum", per_sample_weights=weights.to(values.dtype))

    def _in_place(
        self, queries: np.ndarray, keys: np.ndarray, values: np.ndarray, first_value: int
    ) -> Tensor:
        """Reads the entries where they lie, several times faster than a CPU's small dense products."""
        kernel = _kernel(keys.shape[2], values.shape[2])
        mixed = kernel(np.ascontiguousarray(queries), keys, values, first_value, *self._arrays)
        return torch.from_numpy(mixed.reshape(len(mixed), -1))


def _as_array(table: Tensor) -> np.ndarray:
    """[E, any, width]. NumPy has no bf16, so that is passed as its bits."""
    array = (table.view(torch.int16) if table.dtype == torch.bfloat16 else table).numpy()
    return array.reshape(len(array), -1, array.shape[-1])


@compiled
def _number(stored: np.int16 | np.float32) -> np.float32:
    if isinstance(stored, np.int16):
        return np.int32(np.int32(stored) << 16).view(np.float32)
    return stored


@cache
def _kernel(key_width: int, value_width: int) -> Callable[..., np.ndarray]:
    """The widths are constants, so that the innermost loops are unrolled."""

    def attend(
        queries: np.ndarray,
        keys: np.ndarray,
        values: np.ndarray,
        first_value: int,
        entries: np.ndarray,
        bias: np.ndarray,
    ) -> np.ndarray:
        """Head h reads `keys` [E, h, d] and `values` [E, first_value + h, any]. Padding changes no bit."""
        count, heads, scale = len(queries), queries.shape[1], np.float32(key_width**-0.5)
        mixed = np.zeros((count, heads, value_width), np.float32)
        scores, totals = np.empty((heads, entries.shape[1]), np.float32), np.empty(heads, np.float32)
        for n in range(count):
            bias_row, length = min(n, len(bias) - 1), entries.shape[1]
            while length > 1 and bias[bias_row, 0, length - 1] < _HIDDEN:
                length -= 1
            for place in range(length):
                entry = np.uint64(entries[n, place])
                for head in range(heads):
                    score = np.float32(0)
                    for i in range(key_width):
                        score += queries[n, head, i] * _number(keys[entry, head, i])
                    scores[head, place] = score * scale + bias[bias_row, min(head, bias.shape[1] - 1), place]
            for head in range(heads):
                peak, total = np.float32(-np.inf), np.float32(0)
                for place in range(length):
                    peak = max(peak, scores[head, place])
                for place in range(length):
                    scores[head, place] = exp(scores[head, place] - peak)
                    total += scores[head, place]
                totals[head] = 1 / total
            for place in range(length):
                entry = np.uint64(entries[n, place])
                for head in range(heads):
                    weight = scores[head, place] * totals[head]
                    for i in range(value_width):
                        mixed[n, head, i] += weight * _number(values[entry, first_value + head, i])
        return mixed

    # Numba links by name, and would confuse a cached kernel with one for other widths.
    attend.__qualname__ = f"attend_{key_width}_{value_width}"
    return compiled(attend)
