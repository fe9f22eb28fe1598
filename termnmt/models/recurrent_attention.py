"""Attention for recurrent networks.

Shapes: B sentences, Q queries for each, S source length, D width.
"""

import torch
from torch import Tensor, nn


class SourceAttention(nn.Module):
    """Scores a decoder state q against each encoder state h.

    dot: q·h.  general: q·Wh.  bahdanau and concat: v·tanh(Uq + Wh), which differ only in when q is taken.
    """

    def __init__(self, score: str, width: int) -> None:
        super().__init__()
        self.additive = score in ("bahdanau", "concat")
        self.key = nn.Identity() if score == "dot" else nn.Linear(width, width, bias=self.additive)
        if self.additive:
            self.query = nn.Linear(width, width, bias=False)
            self.energy = nn.Parameter(torch.randn(width) * width**-0.5)

    def forward(self, queries: Tensor, keys: Tensor, bias: Tensor) -> Tensor:
        """Weights [B, Q, S]. `keys` [B, S, D] come from `self.key`; `bias` [B, 1, S] hides padding."""
        if self.additive:
            mixed = (self.query(queries)[:, :, None] + keys[:, None]).tanh_()  # [B, Q, S, D]
            scores = mixed @ self.energy
        else:
            scores = queries @ keys.mT
        return (scores + bias).softmax(-1)
