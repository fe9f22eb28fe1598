"""Chooses the settings that the user left open, from the data, the device and the budget."""

import math
from collections.abc import Sequence
from functools import cache

import msgspec
import torch

from termnmt.config import TrainConfig
from termnmt.models.devices import has_fast_bf16
from termnmt.models.factory import build_network
from termnmt.models.presets import PRESETS, RecurrentShape, Shape, TransformerShape
from termnmt.text.parallel import Pair

FEWEST_TO_GENERALISE = 200  # fewer pairs can only be learnt by heart, and none is held out
_MATRIX_RATE = {TransformerShape: 0.012, RecurrentShape: 0.016}  # for widths from 128 to 256
_EMBEDDING_RATE = 0.003
_LONG_RUN_STEPS = 4000  # a run with fewer gets higher rates and less momentum
_TINY_TOKENS = 0.9e6  # after these, the tiny Transformer has overtaken the micro
# The output layer is costly, so an aligned Transformer gets fewer target than source pieces.
_TARGET_SHARE, _FEWEST_TARGET_PIECES = 0.6, 3000
_MOST_BATCH, _MOST_CPU_BATCH = 16_384, 3840  # tokens; the latter, up to width 256, bounds a process's memory
_DEFAULT_MINUTES = 15
_MOST_EPOCHS = 60  # more gain nothing
_FEWEST_STEPS = 400  # a tiny corpus gets more epochs, to reach these

# Useful FLOP/s in training, roughly. They are constants so that a seeded run can be repeated.
_CORE_SPEED = {torch.float32: 6e10, torch.bfloat16: 2e11}
_TOKEN_OVERHEAD = 4e6  # what a token costs besides its matrix products
_DEVICE_SPEED = {"cuda": 1e13, "mps": 1e12}


def default_minutes(pairs: int) -> float:
    return min(_DEFAULT_MINUTES, math.ceil(pairs / 5000))


def most_epochs(pairs: Sequence[Pair]) -> float:
    """The limit of a run that is given neither epochs nor steps."""
    return max(_MOST_EPOCHS, _FEWEST_STEPS * min(1, 256 / _tokens(pairs)))


def _tokens(pairs: Sequence[Pair]) -> float:
    """Of one side, roughly."""
    return sum(len((source + target).encode()) for source, target in pairs) / 7.5


def choose_dtype(config: TrainConfig, device: torch.device) -> torch.dtype:
    use_bf16 = has_fast_bf16(device) if config.precision == "auto" else config.precision == "bf16"
    return torch.bfloat16 if use_bf16 else torch.float32


def complete(
    config: TrainConfig, pairs: Sequence[Pair], device: torch.device, processes: int = 1
) -> TrainConfig:
    """`config` with a model, vocabulary size, batch size, dropout, rates and a limit on epochs.

    They suit training on `pairs` with as many `processes`, each on a device like `device`.
    """
    tokens = _tokens(pairs)
    if device.type in _DEVICE_SPEED:
        speed = _DEVICE_SPEED[device.type] * processes**0.8
    else:
        speed = _CORE_SPEED[choose_dtype(config, device)] * (processes * torch.get_num_threads()) ** 0.8
    vocabulary_size = int(min(16_000, max(500, 6 * tokens**0.5)))
    vocabulary_size = config.vocabulary_size or vocabulary_size * (1 if config.tokenizer == "subwords" else 3)
    chosen = PRESETS[config.preset].shape if config.preset else config.model
    target_size = config.target_vocabulary_size or vocabulary_size
    is_open = config.tokenizer == "subwords" and not (config.vocabulary_size or config.target_vocabulary_size)
    if is_open and (chosen is None or _is_aligned(chosen)):
        target_size = min(target_size, max(_FEWEST_TARGET_PIECES, int(_TARGET_SHARE * target_size)))
    if not (config.epochs or config.steps):
        config = config.updated(epochs=most_epochs(pairs))

    def time_for(shape: Shape) -> float:
        """The tokens that the minutes allow."""
        cost = _TOKEN_OVERHEAD + 6 * (_matrix_weights(shape) + shape.width * target_size)
        return (config.minutes or math.inf) * 60 * speed / cost

    def tokens_seen(shape: Shape, batch_tokens: int) -> float:
        limits = (config.epochs or math.inf) * tokens, (config.steps or math.inf) * batch_tokens
        return min(time_for(shape), *limits)

    def suits(shape: Shape) -> bool:
        """Whether there are enough data, and enough time, for the larger model to overtake a smaller."""
        weights = _matrix_weights(shape)
        needed_data = weights / 60 * max(1, weights / 4e6)
        needed_training = 0.75e6 * (weights / 1e6) ** 1.2  # fitted up to width 256
        return tokens > needed_data and tokens_seen(shape, config.batch_tokens or 2048) > needed_training

    micro, tiny, *larger = (shape for shape, _ in PRESETS.values() if _is_aligned(shape))
    smallest = micro if time_for(tiny) < min(_TINY_TOKENS, 10 * tokens) else tiny
    shape = chosen or [smallest, *filter(suits, larger if smallest is tiny else [])][-1]
    seen = tokens_seen(shape, config.batch_tokens or 2048)
    most = _MOST_CPU_BATCH * processes * min(1, 256 / shape.width) if device.type == "cpu" else _MOST_BATCH
    batch_tokens = config.batch_tokens or int(min(most, max(512, min(2000, tokens / 100), 1.2 * seen**0.5)))
    dropout = 0.0 if config.dropout is None and len(pairs) < FEWEST_TO_GENERALISE else config.dropout
    if dropout is None:  # needed only once the data is seen many times
        safe_epochs = 3 if _is_aligned(shape) else 4  # an aligned Transformer fits the data sooner
        dropout = round(min(0.3, max(0.0, 0.06 * math.log2(seen / tokens / safe_epochs))), 2)
    boost = min(2.5, max(1, _LONG_RUN_STEPS * batch_tokens / seen) ** 0.5)
    return msgspec.structs.replace(
        config,
        preset=None,
        model=shape,
        vocabulary_size=vocabulary_size,
        target_vocabulary_size=target_size,
        batch_tokens=batch_tokens,
        dropout=dropout,
        matrix_rate=config.matrix_rate
        or _MATRIX_RATE[type(shape)]
        * (min(1, 256 / shape.width) if shape.width >= 128 else 1.5)
        * boost**0.5,
        embedding_rate=config.embedding_rate or _EMBEDDING_RATE * boost,
        warmup_steps=config.warmup_steps or round(30 / boost),
        momentum=round(1 - 0.1 * boost**0.75, 2) if config.momentum is None else config.momentum,
    )


def _is_aligned(shape: Shape) -> bool:
    return isinstance(shape, TransformerShape) and shape.style.alignment_head


@cache
def _matrix_weights(shape: Shape) -> int:
    with torch.device("meta"):
        return sum(parameter.numel() for parameter in build_network(shape, 0, 0).parameters())
