"""The network for a shape."""

import torch

from termnmt.models.network import Network
from termnmt.models.presets import RecurrentShape, Shape
from termnmt.models.recurrent import Recurrent
from termnmt.models.transformer import Transformer


def build_network(shape: Shape, size: int, target_size: int, dropout: float = 0.0, seed: int = 0) -> Network:
    """A network that reads `size` ids and writes the first `target_size`. `seed` decides its weights."""
    with torch.random.fork_rng(devices=[]):  # torch's layers draw from its global generator
        torch.default_generator.manual_seed(seed)
        if isinstance(shape, RecurrentShape):
            return Recurrent(shape, size, target_size, dropout)
        return Transformer(shape, size, target_size, dropout)
