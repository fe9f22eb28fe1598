"""Choosing a device and a precision."""

import torch

from termnmt.errors import TermnmtError


def choose_device(name: str = "auto") -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    torch.backends.cuda.enable_cudnn_sdp(
        False
    )  # it compiles anew for every shape; the other fused kernels do not
    try:
        return torch.ones(1, device=name).device
    except (RuntimeError, AssertionError, ImportError):
        raise TermnmtError(f"the device {name!r} is not available; use auto, cpu, cuda or mps") from None


def has_fast_bf16(device: torch.device) -> bool:
    """Without hardware for it, bf16 is several times slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
