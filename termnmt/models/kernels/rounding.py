"""Rounds the rows of a matrix to bytes, perhaps after a rotation that evens out their dimensions."""

import numpy as np
from torch import Tensor

from termnmt.jit import compiled

TINY = 1e-20


def as_rows(x: Tensor) -> np.ndarray:
    return np.ascontiguousarray(x.numpy()).reshape(-1, x.shape[-1])


@compiled
def rotated_rows(x: np.ndarray) -> np.ndarray:
    """Each row of x [rows, width] after three steps of a radix-4 Hadamard transform."""
    if x.shape[1] % 4:
        return x
    rotated, spare = np.empty_like(x), np.empty(x.shape[1], np.float32)
    for row in range(len(x)):
        _hadamard_step(x[row], rotated[row])
        _hadamard_step(rotated[row], spare)
        _hadamard_step(spare, rotated[row])
    return rotated


@compiled
def _hadamard_step(x: np.ndarray, out: np.ndarray) -> None:
    size, half = len(x) // 4, np.float32(0.5)
    a, b, c, d = x[:size], x[size:], x[2 * size :], x[3 * size :]
    for i in range(size):
        p, q, r, s = a[i] + b[i], a[i] - b[i], c[i] + d[i], c[i] - d[i]
        out[4 * i], out[4 * i + 1] = (p + r) * half, (q + s) * half
        out[4 * i + 2], out[4 * i + 3] = (p - r) * half, (q - s) * half


@compiled
def quantised(x: np.ndarray, zero: int, most: int) -> tuple[np.ndarray, np.ndarray]:
    """x [rows, width] as bytes in which `zero` stands for 0, and the value of one level in each row.

    A row's peak is `most` levels from `zero`. A byte that would be negative wraps, and so reads as an int8.
    oneDNN compiles a kernel for each number of rows, so the bytes get up to an eighth more, for rounding.
    """
    unit = 4
    while 16 * unit <= len(x):
        unit *= 2
    integers, scales = np.zeros((len(x) + -len(x) % unit, x.shape[1]), np.uint8), np.empty(len(x), np.float32)
    levels, offset = np.float32(most), np.float32(256 + zero + 0.5)
    bits = x.view(np.int32)  # without their sign they sort as the floats do, and their maximum is vectorised
    for row in range(len(x)):
        highest = np.int32(0)
        for i in range(x.shape[1]):
            highest = max(highest, np.int32(bits[row, i] & 0x7FFFFFFF))
        peak = max(np.int32(highest).view(np.float32), np.float32(TINY))
        scales[row], factor = peak / levels, levels / peak
        for i in range(x.shape[1]):
            integers[row, i] = np.int32(x[row, i] * factor + offset)
    return integers, scales
