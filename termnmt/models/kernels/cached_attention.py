"""Attention of single queries over entries that they name in a table, which is never reordered or copied.

Shapes: N queries, L entries for each, E entries in the table, H heads, d head width.
"""

import warnings

import torch
from torch import Tensor
from torch.nn import functional as F

warnings.filterwarnings("ignore", "Sparse (CSR tensor support is in beta|invariant checks are implicitly)")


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

    def _sparsely(self, queries: Tensor, table: Tensor) -> Tensor:
        """Reads the entries where they lie, several times faster than a CPU's small dense products."""
        _, heads, width = queries.shape
        queries, vectors = queries.reshape(-1, width), table.view(-1, width)
        size = len(queries), len(vectors)
        pattern = torch.sparse_csr_tensor(
            self._starts, self._columns, self._scores, size, check_invariants=False
        )
        scores = torch.sparse.sampled_addmm(pattern, queries, vectors.T, alpha=width**-0.5).values()
        # Along the first axis, a short softmax is vectorised, and its sum does not depend on padding.
        weights = scores.view(len(queries), -1).T.contiguous().softmax(0).T.flatten()
        return F.embedding_bag(
            self._columns,
            vectors[heads:],
            self._starts,
            mode="sum",
            per_sample_weights=weights,
            include_last_offset=True,
        )
