"""All that search knows about a model."""

from typing import NamedTuple, Protocol, TypeVar

from torch import Tensor
from torch.nn import functional as F


class Rows:
    """The N hypotheses of a [sentences, beam] grid that are worth a step. The others cost almost nothing."""

    def __init__(self, grid: tuple[int, ...], live: Tensor | None = None) -> None:
        """`live` is a mask of the grid's shape; None is all of it."""
        self.grid = tuple(grid)
        self._live = self._places = None
        if live is not None:
            found = live.flatten().nonzero()[:, 0]
            # Kernels are compiled for each N, so it is rounded up, by an eighth at most.
            unit = max(4, 1 << max(0, len(found).bit_length() - 4))
            self._live = F.pad(found, (0, -len(found) % unit))
            self._places = live.flatten().cumsum(0).sub_(1).clamp_(min=0)

    def pick(self, x: Tensor) -> Tensor:
        """[sentences, beam, ...] to [N, ...]"""
        x = x.flatten(0, 1)
        return x if self._live is None else x.index_select(0, self._live)

    def spread(self, x: Tensor) -> Tensor:
        """[N, ...] to [sentences, beam, ...]. A place that is not live repeats one that is."""
        x = x if self._places is None else x.index_select(0, self._places)
        return x.view(*self.grid, *x.shape[1:])


class Logits(NamedTuple):
    """Scaling is left to the reader, who needs it for only a few of the values."""

    values: Tensor  # [N, vocabulary]
    scales: Tensor | None = None  # [N, 1], positive

    def scaled(self) -> Tensor:
        return self.values if self.scales is None else self.values * self.scales


def inherited(x: Tensor, parents: Tensor) -> Tensor:
    """The entries of x [sentences, beam, length] that `parents` [sentences, beam] name."""
    return x.gather(1, parents[:, :, None].expand(-1, -1, x.shape[2]))


class DecoderState(Protocol):
    def reorder(self, parents: Tensor) -> None:
        """Continue each hypothesis from the one that `parents` [sentences, beam] names."""

    def keep(self, sentences: Tensor) -> None:
        """Drop all but these sentences."""


State = TypeVar("State", bound=DecoderState)


class SearchModel(Protocol[State]):
    pad_id: int
    bos_id: int
    eos_id: int

    def start(self, source: Tensor, beam: int, max_length: int) -> State:
        """Encode `source` [sentences, length]."""

    def step(self, tokens: Tensor, state: State, rows: Rows) -> Logits:
        """What follows the `rows` of `tokens` [sentences, beam]."""
