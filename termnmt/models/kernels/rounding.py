"""Rounds the rows of a matrix to bytes, perhaps after a rotation, and scales their products back."""

import numpy as np
from torch import Tensor

from termnmt.jit import compiled

TINY = 1e-20


def as_rows(x: Tensor) -> np.ndarray:
    return np.ascontiguousarray(x.numpy()).reshape(-1, x.shape[-1])


@compiled
def _hadamard_step(x: np.ndarray, out: np.ndarray) -> None:
    size, half = len(x) // 4, np.float32(0.5)
    a, b, c, d = x[:size], x[size:], x[2 * size :], x[3 * size :]
    for i in range(size):
        p, q, r, s = a[i] + b[i], a[i] - b[i], c[i] + d[i], c[i] - d[i]
        out[4 * i], out[4 * i + 1] = (p + r) * half, (q + s) * half
        out[4 * i + 2], out[4 * i + 3] = (p - r) * half, (q - s) * half


@compiled
def quantised(x: np.ndarray, zero: int, most: int, rotates: bool) -> tuple[np.ndarray, np.ndarray]:
    """x [rows, width] as bytes in which `zero` stands for 0, and the value of one level in each row.

    A row's peak is `most` levels from `zero`. A byte that would be negative wraps, and so reads as an int8.
    If it `rotates`, a row first goes through three steps of a radix-4 Hadamard transform.
    oneDNN compiles a kernel for each number of rows, so the bytes get up to an eighth more, for rounding.
    """
    unit = 4
    while 16 * unit <= len(x):
        unit *= 2
    integers, scales = np.empty((len(x) + -len(x) % unit, x.shape[1]), np.uint8), np.empty(len(x), np.float32)
    integers[len(x) :] = 0
    levels, offset = np.float32(most), np.float32(256 + zero + 0.5)
    rotated, spare = np.empty(x.shape[1], np.float32), np.empty(x.shape[1], np.float32)
    for row in range(len(x)):
        values = x[row]
        if rotates and x.shape[1] % 4 == 0:
            _hadamard_step(values, rotated)
            _hadamard_step(rotated, spare)
            _hadamard_step(spare, rotated)
            values = rotated
        # Without their sign the bits sort as the floats do, and their maximum is vectorised.
        bits, highest = values.view(np.int32), np.int32(0)
        for i in range(len(bits)):
            highest = max(highest, np.int32(bits[i] & 0x7FFFFFFF))
        peak = max(np.int32(highest).view(np.float32), np.float32(TINY))
        scales[row], factor = peak / levels, levels / peak
        for i in range(len(values)):
            integers[row, i] = np.int32(values[i] * factor + offset)
    return integers, scales


@compiled
def rescale(product: np.ndarray, scales: np.ndarray, bias: np.ndarray) -> None:
    """In place: each row of `product` times its scale, plus `bias`."""
    for row in range(len(product)):
        scale = scales[row]
        for i in range(len(bias)):
            product[row, i] = product[row, i] * scale + bias[i]
