"""One update: each worker thread or process takes a batch, and their gradients are summed."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from termnmt.config import TrainConfig
from termnmt.models.dropout import thread_random
from termnmt.models.network import Network
from termnmt.models.threads import run_all
from termnmt.models.tokenizers.vocabulary import EOS
from termnmt.training.data.batches import Group
from termnmt.training.distributed import World
from termnmt.training.loss import alignment_loss, output_loss
from termnmt.training.optimiser import Optimiser
from termnmt.training.sizing import choose_dtype

_ALIGNMENT_WEIGHT = 0.3


class _Loss(nn.Module):
    """The summed loss of a batch. It is a module because DistributedDataParallel must see all of it."""

    def __init__(self, network: Network, smoothing: float, dtype: torch.dtype) -> None:
        super().__init__()
        self.network, self._smoothing, self._dtype = network, smoothing, dtype

    def forward(
        self, source: Tensor, previous: Tensor, real: Tensor, labels: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The loss to minimise, and its part that is the negative log-likelihood. See `Batch` for shapes."""
        network = self.network
        with torch.autocast(source.device.type, torch.bfloat16, enabled=self._dtype == torch.bfloat16):
            hidden, weights = network.forward_with_alignment(source, previous)
        hidden = hidden.flatten(0, 1).index_select(0, real).to(self._dtype)
        loss = output_loss(hidden, network.output_weight, labels, self._smoothing, network.output_bias)
        if weights is None or network.lexical_table is None:
            return loss, loss.detach()
        target = torch.zeros_like(previous).put_(real, labels)
        misalignment = alignment_loss(weights, source, target, network.lexical_table)
        return loss + _ALIGNMENT_WEIGHT * misalignment, loss.detach()


class Stepper:
    def __init__(self, network: Network, config: TrainConfig, world: World) -> None:
        self._network, self._config, self._world = network, config, world
        self._parameters = list(network.parameters())
        dtype = choose_dtype(config, world.device)
        self.optimiser = Optimiser(network, config, dtype)
        self._loss: nn.Module = _Loss(network, config.label_smoothing, dtype)
        if world.size > 1:
            keyword = "forward_sync_buffers" if torch.__version__ >= "2.13" else "broadcast_buffers"
            unsynced: dict[str, Any] = {keyword: False}  # no buffer changes
            self._loss = DistributedDataParallel(self._loss, **unsynced)

    def step(self, groups: Sequence[Group], step: int, progress: float, rate: float) -> tuple[Tensor, int]:
        """The summed loss of this process's part of `groups`, and its tokens.

        `progress` runs from 0 to 1 over the whole run, and `rate` scales the learning rates.
        """
        config, network, world = self._config, self._network, self._world
        tokens = [group.tokens for group in groups]
        first, final = config.teacher_forcing, config.final_teacher_forcing
        forcing = first if final is None else first + (final - first) * progress

        def gradients(place: int) -> tuple[Tensor, Sequence[Tensor]]:
            thread_random.rng.seed(f"{config.seed} {step} {place}")
            source, previous, real, labels = groups[place].collated().to(world.device)
            if forcing < 1:
                previous = with_own_guesses(network, source, previous, forcing)
            loss, likelihood_loss = self._loss(source, previous, real, labels)
            return likelihood_loss, self._gradients(loss / sum(tokens))

        if world.size > 1:
            results, own_tokens = [gradients(world.rank)], tokens[world.rank]
        else:
            results, own_tokens = run_all(gradients, range(len(groups)), world.device), sum(tokens)
        losses, found = zip(*results)
        self.optimiser.step(dict(zip(self._parameters, zip(*found))), rate)
        return torch.stack(losses).sum(), own_tokens

    def _gradients(self, loss: Tensor) -> Sequence[Tensor]:
        if self._world.size == 1:  # threads share the parameters, so none may write to their `grad`
            return torch.autograd.grad(loss, self._parameters)
        (loss * self._world.size).backward()  # DistributedDataParallel takes the mean, and we want the sum
        found = [parameter.grad for parameter in self._parameters if parameter.grad is not None]
        assert len(found) == len(self._parameters)
        self._network.zero_grad()
        return found


@torch.no_grad()
def with_own_guesses(network: Network, source: Tensor, previous: Tensor, ratio: float) -> Tensor:
    """Scheduled sampling: each token of `previous` [B, T] stays with probability `ratio`, or is a guess.

    No gradient flows through a guess, so drawing them first and then training on the result
    equals the classic loop, and works for every network.
    """
    inputs = previous.clone()
    generator = torch.Generator().manual_seed(thread_random.rng.getrandbits(32))
    guessed = torch.rand(previous.shape, generator=generator) >= ratio
    guessed = guessed.to(previous.device, non_blocking=previous.is_cuda)
    state, parents = network.start(source, previous.shape[1]), torch.arange(len(source), device=source.device)
    for step in range(1, previous.shape[1]):
        guesses = network.step(inputs[:, step - 1], parents, state).values[:, EOS:]
        guesses = guesses.argmax(1) + EOS  # never padding, or the start of another sentence
        inputs[:, step] = torch.where(guessed[:, step], guesses, inputs[:, step])
    return inputs
