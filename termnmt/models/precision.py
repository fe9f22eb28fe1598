"""A network in the lowest precision that its device runs faster."""

import copy

import torch
from torch import nn

from termnmt.models.devices import has_fast_bf16
from termnmt.models.int8 import Int8Linear, has_int8
from termnmt.models.network import Network


@torch.no_grad()
def fast_copy(network: Network) -> Network:
    """For translation only. It shares the weights that it does not convert."""
    if not has_int8(network.device):
        return network
    fast = copy.deepcopy(
        network, {id(weight): weight for weight in network.state_dict(keep_vars=True).values()}
    )
    for module in list(fast.modules()):
        for name, child in module.named_children():
            if isinstance(child, nn.Linear):
                setattr(module, name, Int8Linear(child.weight, child.bias))
    # What all tokens share changes no probability, and would waste the integers' range.
    table = network.output_weight
    fast.output_layer = Int8Linear(table - table.mean(0), network.output_bias)
    return fast
