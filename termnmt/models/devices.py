"""Choosing a device and a precision."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from termnmt.errors import TermnmtError

_cudnn_lock = threading.Lock()
_cudnn_settings: list[bool] = []  # what each call that is under way found; the first is the user's


def choose_device(name: str = "auto", gpu: int | None = None) -> torch.device:
    """The device called `name`, such as cpu, cuda:1 or mps; `auto` takes a GPU if there is one.

    `gpu` is the number of the CUDA device to take if the name has none. No other device is touched.
    """
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    if name == "cuda" and gpu is not None:
        name = f"cuda:{gpu}"
    try:
        return torch.ones(1, device=name).device
    except (RuntimeError, AssertionError, ImportError):
        raise TermnmtError(f"the device {name!r} is not available; use auto, cpu, cuda or mps") from None


def has_fast_bf16(device: torch.device) -> bool:
    """Whether `device` has hardware for bf16. Without it, bf16 is several times slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8  # Ampere or later
    uses_avx512 = torch.backends.cpu.get_cpu_capability() == "AVX512"  # ATEN_CPU_CAPABILITY can forbid it
    return device.type == "cpu" and uses_avx512 and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


@contextmanager
def without_cudnn_attention(device: torch.device) -> Iterator[None]:
    """For work on `device`: cuDNN's attention compiles anew for every shape, and the other kernels do not.

    The setting is process-wide, so the last of several overlapping calls restores it. `sdpa_kernel` would
    restore whatever another thread had set.
    """
    if device.type != "cuda":
        yield
        return
    with _cudnn_lock:
        _cudnn_settings.append(torch.backends.cuda.cudnn_sdp_enabled())
        torch.backends.cuda.enable_cudnn_sdp(False)
    try:
        yield
    finally:
        with _cudnn_lock:
            torch.backends.cuda.enable_cudnn_sdp(_cudnn_settings.pop())
