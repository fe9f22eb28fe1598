"""Teacher forcing below 1: the decoder sometimes reads its own guess instead of the right token."""

import torch
from torch import Tensor

from termnmt.models.dropout import thread_random
from termnmt.models.network import Network
from termnmt.search.interface import Rows
from termnmt.text.vocabulary import EOS


@torch.no_grad()
def with_own_guesses(network: Network, source: Tensor, previous: Tensor, ratio: float) -> Tensor:
    """`previous` [B, T], each token kept with probability `ratio` or else replaced by the model's guess.

    No gradient flows through a guess, so drawing them first and then training on the result
    equals the classic loop, and works for every network.
    """
    inputs = previous.clone()
    generator = torch.Generator().manual_seed(thread_random.rng.getrandbits(32))
    guessed = torch.rand(previous.shape, generator=generator) >= ratio
    guessed = guessed.to(previous.device, non_blocking=previous.is_cuda)
    state = network.start(source, 1, previous.shape[1])
    for step in range(1, previous.shape[1]):
        guesses = network.step(inputs[:, step - 1 : step], state, Rows((len(inputs), 1))).values[:, EOS:]
        guesses = guesses.argmax(1) + EOS  # never padding, or the start of another sentence
        inputs[:, step] = torch.where(guessed[:, step], guesses, inputs[:, step])
    return inputs
