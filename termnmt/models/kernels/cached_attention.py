"""Attention of single queries over entries that they name in a table, which is never reordered or copied.

Shapes: N queries, L entries for each, E entries in the table, H heads, d head width.
"""

import warnings

import torch
from torch import Tensor
from torch.nn import functional as F

# torch warns once a process that sparse tensors are in beta. Trigger that here, to need no lasting filter.
with warnings.catch_warnings(action="ignore"):
    torch.sparse_csr_tensor([0, 1], [0], [0.0], (1, 1), device="cpu", check_invariants=False)


class CachedAttention:
    def __init__(self, entries: Tensor, bias: Tensor, heads: int) -> None:
        """`entries` [N, L] rise along L, and `bias` [N or 1, H or 1, L] is added to their scores."""
        self._entries, self._bias = entries, bias
        if entries.is_cpu:
            # Each head of each query is a row of a sparse matrix, whose columns are the table's vectors.
            self._columns = (entries[:, None] * (2 * heads) + torch.arange(heads)[:, None]).flatten()
            self._starts = torch.arange(0, len(self._columns) + 1, entries.shape[1])
            self._scores = bias.expand(len(entries), heads, -1).flatten()

    def attend(self, queries: Tensor, table: Tensor) -> Tensor:
        """`queries` [N, H, d] over `table` [E, 2, H, d] of keys and values; the result is [N, H * d]."""
        if queries.is_cpu and queries.dtype == torch.float32:
            return self._sparsely(queries, table).view(len(queries), -1)
        keys, values = table[self._entries].permute(2, 0, 3, 1, 4)
        bias = self._bias[:, :, None].to(keys.dtype)
        return F.scaled_dot_product_attention(queries[:, :, None], keys, values, bias).flatten(1)

    def first_head_mean(self, queries: Tensor, table: Tensor, values: Tensor) -> Tensor:
        """[N, D]: the mean of other `values` [E, D] under the weights that the first head has in `attend`."""
        heads, width = queries.shape[1:]
        if queries.is_cpu and queries.dtype == torch.float32:
            columns, scores = (
                x.reshape(len(queries), heads, -1)[:, 0] for x in (self._columns, self._scores)
            )
            starts = self._starts[: len(queries) + 1]
            weights = _sparse_weights(queries[:, 0], table, starts, columns.flatten(), scores.flatten())
        else:
            scores = (table[self._entries, 0, 0] @ queries[:, 0, :, None])[:, :, 0].float()
            weights = (scores * width**-0.5 + self._bias[:, 0]).softmax(1)
        return F.embedding_bag(self._entries, values, mode="sum", per_sample_weights=weights.to(values.dtype))

    def _sparsely(self, queries: Tensor, table: Tensor) -> Tensor:
        """Reads the entries where they lie, several times faster than a CPU's small dense products."""
        _, heads, width = queries.shape
        weights = _sparse_weights(
            queries.reshape(-1, width), table, self._starts, self._columns, self._scores
        )
        return F.embedding_bag(
            self._columns,
            table.view(-1, width)[heads:],
            self._starts,
            mode="sum",
            per_sample_weights=weights.flatten(),
            include_last_offset=True,
        )


def _sparse_weights(queries: Tensor, table: Tensor, starts: Tensor, columns: Tensor, bias: Tensor) -> Tensor:
    """[rows, L]: the weights of `queries` [rows, d] over the vectors of `table` that a CSR pattern names."""
    vectors = table.view(-1, width := queries.shape[1])
    size = len(queries), len(vectors)
    pattern = torch.sparse_csr_tensor(starts, columns, bias.contiguous(), size, check_invariants=False)
    scores = torch.sparse.sampled_addmm(pattern, queries, vectors.T, alpha=width**-0.5).values()
    # Along the first axis, a short softmax is vectorised, and its sum does not depend on padding.
    return scores.view(len(queries), -1).T.contiguous().softmax(0).T.contiguous()
