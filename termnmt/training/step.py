"""One update: each worker takes a batch, and their gradients are summed."""

from collections.abc import Sequence

import torch
from torch import Tensor

from termnmt.config import TrainConfig
from termnmt.models.dropout import thread_random
from termnmt.models.network import Network
from termnmt.models.workers import run_all
from termnmt.training.batches import Batch
from termnmt.training.loss import output_loss
from termnmt.training.optimiser import Optimiser, rate_factor
from termnmt.training.sampling import with_own_guesses


class Stepper:
    def __init__(self, network: Network, config: TrainConfig, dtype: torch.dtype) -> None:
        self._network, self._config, self._dtype = network, config, dtype
        self._parameters = list(network.parameters())
        self._optimiser = Optimiser(network, config, dtype)

    def step(self, batches: Sequence[Batch], step: int, progress: float) -> Tensor:
        """Returns the summed loss. `progress` runs from 0 to 1 over the whole run."""
        config, network = self._config, self._network
        tokens = sum(len(batch.labels) for batch in batches)
        first, final = config.teacher_forcing, config.final_teacher_forcing
        forcing = first if final is None else first + (final - first) * progress

        def gradients(place: int) -> tuple[Tensor, Sequence[Tensor]]:
            thread_random.rng.seed(f"{config.seed} {step} {place}")
            source, previous, real, labels = batches[place].to(network.device)
            if forcing < 1:
                previous = with_own_guesses(network, source, previous, forcing)
            with torch.autocast(network.device.type, torch.bfloat16, enabled=self._dtype == torch.bfloat16):
                hidden = network(source, previous)
            hidden = hidden.flatten(0, 1).index_select(0, real).to(self._dtype)
            loss = output_loss(hidden, network.output_weight, labels, config.label_smoothing)
            return loss.detach(), torch.autograd.grad(loss / tokens, self._parameters)

        losses, found = zip(*run_all(gradients, range(len(batches)), network.device))
        self._optimiser.step(
            dict(zip(self._parameters, zip(*found))), rate_factor(step, progress, config.warmup_steps)
        )
        return torch.stack(losses).sum()
