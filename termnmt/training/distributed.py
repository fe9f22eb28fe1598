"""The processes that train together under torchrun. Without it, the world is one process.

Rank 0 alone reads data, validates, saves and logs. Messages go over gloo on the host,
so that they never make a CUDA stream wait.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

import torch
import torch.distributed as dist

from termnmt.errors import TermnmtError
from termnmt.models.devices import choose_device
from termnmt.models.threads import worker_count

Result = TypeVar("Result")

_LONGEST_WAIT = timedelta(hours=3)  # for rank 0, which may be aligning a large corpus


def _process_count() -> int:
    launched = dist.is_available() and dist.is_torchelastic_launched()
    return int(os.environ["WORLD_SIZE"]) if launched else 1


def is_rank_zero() -> bool:
    return _process_count() == 1 or os.environ["RANK"] == "0"


@dataclass(frozen=True)
class World:
    device: torch.device
    rank: int = 0
    size: int = 1
    _host: Any = None  # a gloo process group

    @property
    def is_rank_zero(self) -> bool:
        return self.rank == 0

    @property
    def batches_per_step(self) -> int:
        """One for each process, or for each worker thread of a lone process."""
        return self.size if self.size > 1 else worker_count(self.device)

    def from_rank_zero(self, work: Callable[[], Result]) -> Result:
        """Rank 0 does `work`, and every process gets the result or fails with it."""
        if self.size == 1:
            return work()
        message: list[Any] = [False, "see its output"]
        try:
            if self.is_rank_zero:
                message = [True, work()]
        except TermnmtError as error:
            message = [False, str(error)]
            raise
        finally:
            dist.broadcast_object_list(message, 0, self._host)
        succeeded, result = message
        if not succeeded:
            raise TermnmtError(f"rank 0 has stopped: {result}")
        return result

    def highest(self, *values: float) -> list[float]:
        """The maximum of each value over the processes."""
        if self.size == 1:
            return list(values)
        shared = torch.tensor(values, dtype=torch.float64)
        dist.all_reduce(shared, dist.ReduceOp.MAX, self._host)
        return shared.tolist()


@contextmanager
def joined_world(device_name: str) -> Iterator[World]:
    """Join the other processes of torchrun, if there are any, on the device called `device_name`."""
    if _process_count() == 1:
        yield World(choose_device(device_name))
        return
    device = choose_device(device_name, gpu=int(os.environ["LOCAL_RANK"]))
    if device.type == "cuda":
        torch.cuda.set_device(device)
    elif device.type != "cpu":
        raise TermnmtError(f"torchrun cannot train on {device.type}; pass `device='cpu'`")
    if is_ours := not dist.is_initialized():
        dist.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=_LONGEST_WAIT)
    try:
        host = dist.new_group(backend="gloo", timeout=_LONGEST_WAIT)
        yield World(device, dist.get_rank(), dist.get_world_size(), host)
    except RuntimeError as error:
        if isinstance(error, dist.DistError) or "gloo" in str(error):  # gloo has no error class of its own
            raise TermnmtError(
                f"rank {dist.get_rank()} lost contact with another process; "
                f"`resume=True` continues from the last save ({str(error).splitlines()[0]})"
            ) from None
        raise
    finally:
        if is_ours:
            dist.destroy_process_group()
