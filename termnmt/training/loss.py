"""Label-smoothed cross-entropy fused with the output layer.

The logits are the largest tensor in training. Here they exist a block of rows at a time, and
turn into their own gradient in place.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

_CPU_ROWS = 512  # a block stays in the cache
_CPU_UNIT = 64


class _OutputLoss(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, hidden: Tensor, weight: Tensor, labels: Tensor, smoothing: float, bias: Tensor | None
    ) -> Tensor:
        count = len(hidden)
        if hidden.is_cpu:  # rows of zeros change no gradient, and spare compiling kernels for each count
            hidden, labels = (
                F.pad(hidden, (0, 0, 0, -count % _CPU_UNIT)),
                F.pad(labels, (0, -count % _CPU_UNIT)),
            )
        rows = _CPU_ROWS if hidden.is_cpu else count
        # What all tokens share changes no probability, and in a pretrained model would swamp bf16's digits.
        low_weight = (weight - weight.mean(0)).to(hidden.dtype)
        low_bias = None if bias is None else bias.to(hidden.dtype)
        # The smoothed share of the target is the same in every row, so it needs no pass over the logits.
        weight_grad = (hidden.sum(0, dtype=weight.dtype) * (-smoothing / len(weight))).repeat(len(weight), 1)
        hidden_grads, likelihoods = [], []
        for block, block_labels in zip(hidden.split(rows), labels[:, None].split(rows)):
            grad = F.linear(block, low_weight, low_bias).softmax(1)  # [rows, vocabulary]
            likelihoods.append(grad.gather(1, block_labels))
            grad.scatter_(1, block_labels, likelihoods[-1] - (1 - smoothing))
            hidden_grads.append(grad @ low_weight)
            weight_grad += grad.T @ block
        ctx.save_for_backward(torch.cat(hidden_grads)[:count], weight_grad)
        return -torch.cat(likelihoods)[:count].float().clamp(min=1e-30).log().sum()

    @staticmethod
    def backward(ctx: Any, scale: Tensor) -> tuple[Tensor, Tensor, None, None, None]:
        hidden_grad, weight_grad = ctx.saved_tensors
        return hidden_grad * scale, weight_grad.mul_(scale), None, None, None


def output_loss(
    hidden: Tensor, weight: Tensor, labels: Tensor, smoothing: float, bias: Tensor | None = None
) -> Tensor:
    """The summed negative log-likelihood of `labels` [N] under `hidden` [N, D] and `weight` [V, D].

    The value is unsmoothed, to be comparable between runs; the gradient is that of the smoothed loss.
    `bias` [V] is not learnt.
    """
    return _OutputLoss.apply(hidden, weight, labels, smoothing, bias)
