"""A small English-Chinese Marian model with OPUS-MT's tokenizer, trained without any markup."""

import random
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
import transformers
from torch import Tensor
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from termnmt.models.devices import has_fast_bf16

Example = tuple[list[int], list[int]]

_WIDTH, _BATCH_TOKENS, _LONGEST = 192, 2048, 64
_WARMUP_STEPS, _UNSEEN_BIAS = 40, -10.0


def opus_tokenizer(data: Path, source: str = "eng", target: str = "zho") -> transformers.MarianTokenizer:
    folder = data / "opus-tokenizer"
    models = {"zho": str(folder / "source.spm"), "eng": str(folder / "target.spm")}
    return transformers.MarianTokenizer(
        models[source], models[target], str(folder / "vocab.json"), None, source, target
    )


def random_marian(tokenizer: transformers.MarianTokenizer, width: int = _WIDTH) -> transformers.MarianMTModel:
    """In the style of OPUS-MT."""
    torch.manual_seed(0)
    sizes = {"layers": 2, "attention_heads": 4, "ffn_dim": 3 * width}
    config = transformers.MarianConfig(
        vocab_size=len(tokenizer),
        d_model=width,
        pad_token_id=tokenizer.pad_token_id,
        decoder_start_token_id=tokenizer.pad_token_id,
        activation_function="swish",
        scale_embedding=True,
        dropout=0.0,
        init_std=0.04,
        **{f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in sizes.items()},
    )
    return transformers.MarianMTModel(config)


def train_marian(data: Path, pairs: Sequence[tuple[str, str]], folder: Path, minutes: float) -> int:
    """Saves it as a Hugging Face folder, and returns the target tokens that it saw. `minutes` are CPU time.

    The softmax runs over the tokens of each batch, corrected for how often a token is in one.
    """
    tokenizer = opus_tokenizer(data)
    model, examples = random_marian(tokenizer), _encoded(tokenizer, pairs)
    counts = torch.tensor([token for _, target in examples for token in target]).bincount(
        minlength=len(tokenizer)
    )
    log_presence = (-torch.expm1(-counts / counts.sum() * _BATCH_TOKENS)).log()
    table, bias = model.lm_head.weight, (counts / counts.sum()).log().clamp(min=-20) / 2
    bias = (bias + _UNSEEN_BIAS * (counts == 0)).requires_grad_()
    weights = [weight for weight in model.parameters() if weight.requires_grad and weight is not table]
    optimisers = [
        torch.optim.Muon([weight for weight in weights if weight.dim() == 2], 0.008, weight_decay=0.01),
        torch.optim.Adam(
            [table, bias, *(w for w in weights if w.dim() == 1)], 0.006, (0.9, 0.98), fused=True
        ),
    ]
    rates, started, seen = [one.param_groups[0]["lr"] for one in optimisers], time.thread_time(), 0
    for step, (source, target) in enumerate(_batches(examples, pad := tokenizer.pad_token_id), 1):
        if (left := 1 - (time.thread_time() - started) / (60 * minutes)) <= 0:
            break
        classes, labels = target[target != pad].unique(return_inverse=True)
        previous = F.pad(target[:, :-1], (1, 0), value=pad)
        with torch.autocast("cpu", enabled=has_fast_bf16(torch.device("cpu"))):
            states = model.model(source, source != pad, previous, use_cache=False).last_hidden_state
            logits = states[target != pad] @ table[classes].T
        F.cross_entropy(logits.float() + (bias - log_presence)[classes], labels).backward()
        for optimiser, rate in zip(optimisers, rates):
            optimiser.param_groups[0]["lr"] = rate * min(step / _WARMUP_STEPS, 1, 2 * left)
            optimiser.step()
            optimiser.zero_grad()
        seen += len(labels)
    model.final_logits_bias[0] = bias.detach()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return seen


def _encoded(tokenizer: transformers.MarianTokenizer, pairs: Sequence[tuple[str, str]]) -> list[Example]:
    sources, targets = zip(*pairs)
    encoded = tokenizer([f">>zho<< {source}" for source in sources], text_target=list(targets))
    return [pair for pair in zip(encoded.input_ids, encoded.labels) if max(map(len, pair)) <= _LONGEST]


def _batches(examples: list[Example], pad: int) -> Iterator[tuple[Tensor, ...]]:
    """Sources and targets of like length, without end."""
    rng = random.Random(0)
    while True:
        batches: list[list[Example]] = [[]]
        for example in sorted(examples, key=lambda pair: (len(pair[1]) // 3, len(pair[0]), rng.random())):
            if len(batches[-1]) * max(map(len, example)) >= _BATCH_TOKENS:
                batches.append([])
            batches[-1].append(example)
        for batch in rng.sample(batches, len(batches)):
            yield tuple(pad_sequence(list(map(torch.tensor, side)), True, pad) for side in zip(*batch))
