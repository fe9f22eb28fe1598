"""The losses: label-smoothed cross-entropy fused with the output layer, and that of the alignment head.

The logits are the largest tensor in training, so they are computed a block of rows at a time, and
overwritten with their gradient.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from termnmt.models.lexical_table import LexicalTable
from termnmt.models.tokenizers.vocabulary import EOS, PAD

_CPU_ROWS = 512  # a block stays in the cache
_CPU_UNIT = 64
_UNALIGNED = 0.01  # p(target piece | end of the source), which serves as IBM Model 1's null word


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
        # Subtracting the mean row changes no probability. A pretrained model's is too large for bf16.
        low_weight = (weight - weight.mean(0)).to(hidden.dtype)
        low_bias = None if bias is None else bias.to(hidden.dtype)
        # The smoothed share of the target is the same in every row, so it needs no pass over the logits.
        weight_grad = (hidden.sum(0, dtype=weight.dtype) * (-smoothing / len(weight))).repeat(len(weight), 1)
        hidden_grads, likelihoods = [], []
        for block, block_labels in zip(hidden.split(rows), labels.split(rows)):
            grad = F.linear(block, low_weight, low_bias).softmax(1)  # [rows, vocabulary]
            places = torch.arange(len(block), device=block.device), block_labels
            likelihoods.append(grad[places])
            grad[places] = likelihoods[-1] - (1 - smoothing)  # `scatter_` would copy all of a bf16 block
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


def alignment_loss(weights: Tensor, source: Tensor, target: Tensor, table: LexicalTable) -> Tensor:
    """The summed negative log-likelihood of `target` [B, T] if it were translated piece by piece by `table`.

    `weights` [B, T, S] choose the piece of `source` [B, S] to translate, and only they learn from this loss.
    """
    likelihoods = torch.maximum(table.between(source, target)[0], (source == EOS)[:, None] * _UNALIGNED)
    return -((weights * likelihoods).sum(2).add(1e-6).log() * (target != PAD)).sum()
