"""Compiles loops over NumPy arrays with Numba. They run without the interpreter lock.

A function is compiled on its first call, and kept in `__pycache__` until its own file changes.
After a change to this file, delete those caches. Numba cannot type the `:=` operator.
"""

import math
from collections.abc import Callable
from typing import Any, TypeVar

import numba
import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums and maxima may be reordered, and so vectorised. Infinities keep their meaning.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "fastmath": {"reassoc", "contract", "nsz", "nnan"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}
_LOWEST, _LOG2_E = np.float32(-80), np.float32(math.log2(math.e))
_POWER_SERIES = tuple(np.float32(math.log(2) ** n / math.factorial(n)) for n in reversed(range(7)))  # of 2^x


def compiled(function: Function) -> Function:
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # no folder can be written to
        return numba.njit(**_OPTIONS)(function)


@numba.njit(**_OPTIONS)
def exp(x: np.float32) -> np.float32:
    """e^x for x <= 0, to float32's precision. Unlike with `math.exp`, a loop over it is vectorised."""
    power = max(x, _LOWEST) * _LOG2_E
    whole = np.rint(power)
    rest = power - whole
    a, b, c, d, e, f, g = _POWER_SERIES
    series = (((((a * rest + b) * rest + c) * rest + d) * rest + e) * rest + f) * rest + g
    return series * np.int32((np.int32(whole) + 127) << 23).view(np.float32)
