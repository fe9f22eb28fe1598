"""Several examples in a row train as they would in a row each."""

import random
from itertools import chain, takewhile
from types import SimpleNamespace

import pytest
import torch

from termnmt.models.presets import ALIGNED, Style, TransformerShape
from termnmt.models.tokenizers.vocabulary import EOS
from termnmt.training.data.batches import Group, batches
from termnmt.training.data.packing import by_length, packed
from test_models import network_of


def examples_of(count, seed):
    rng = random.Random(seed)

    def sentence(length):
        return [*rng.choices(range(3, 40), k=max(1, length)), EOS]

    lengths = [int(rng.lognormvariate(2.2, 0.7)) for _ in range(count)]
    return [(sentence(length), sentence(length + rng.randint(-3, 3))) for length in lengths]


@pytest.mark.parametrize("seed", range(4))
def test_every_example_is_packed_once_and_with_little_padding(seed):
    examples = examples_of(2000, seed)
    layouts = packed(examples, 600, random.Random(seed))
    assert sorted(example for layout in layouts for row in layout.rows for example in row) == sorted(examples)
    batches = [Group(layout, 0).collated() for layout in layouts]
    assert sum(len(batch.labels) for batch in batches) > 0.88 * sum(b.previous.numel() for b in batches)


@pytest.mark.parametrize("style", [Style(), ALIGNED], ids=["plain", "aligned"])
def test_examples_in_one_row_do_not_see_each_other(style):
    network, examples = network_of(TransformerShape(32, style=style)), examples_of(30, 0)

    def vectors(layouts):
        found = {}
        for layout in layouts:
            source, previous, real, _ = Group(layout, 0).collated()
            targets = [tuple(target) for row in layout.rows for _, target in row]
            hidden = network(source, previous).flatten(0, 1)[real]
            found |= zip(targets, hidden.split(list(map(len, targets))))
        return found

    layouts = packed(examples, 200, random.Random(0))
    assert max(len(row) for layout in layouts for row in layout.rows) > 3
    torch.testing.assert_close(vectors(layouts), vectors(by_length(examples, 1)), atol=1e-4, rtol=0)


@pytest.mark.parametrize(("joining", "fewest", "most"), [(False, 0, 0.03), (True, 0.35, 0.55)])
def test_an_epoch_holds_each_pair_once_alone_or_joined(joining, fewest, most):
    marker = SimpleNamespace(
        sources=["a few words"] * 900 + ["long " * 70] * 100,
        example=lambda pairs, rng, dense: (pairs, [3]),
        phrase=lambda rng: None,
    )
    groups = takewhile(lambda group: group.epoch <= 1, batches(marker, 64, 1, joining=joining))
    examples = [pairs for group in groups for row in group.layout.rows for pairs, _ in row]
    assert sorted(chain(*examples)) == list(range(1000))
    assert fewest <= sum(len(pairs) > 1 for pairs in examples) / len(examples) <= most
