"""Recognising that memory has run out, which only CUDA's allocator says with an error class of its own."""

import re

import torch

_ALLOCATOR = re.compile(r"can't allocate memory|not enough memory|out of memory|bad_alloc|bad allocation")


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or (
        isinstance(error, RuntimeError) and bool(_ALLOCATOR.search(str(error)))
    )
