"""The network for a shape."""

from termnmt.models.network import Network
from termnmt.models.presets import RecurrentShape, Shape
from termnmt.models.recurrent import Recurrent
from termnmt.models.transformer import Transformer


def build_network(shape: Shape, size: int, target_size: int, dropout: float = 0.0) -> Network:
    if isinstance(shape, RecurrentShape):
        return Recurrent(shape, size, target_size, dropout)
    return Transformer(shape, size, target_size, dropout)
