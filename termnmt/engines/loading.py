"""Makes the engine for what the user names."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import torch

from termnmt.config import Precision
from termnmt.engines.seq2seq.engine import Seq2SeqEngine
from termnmt.errors import StrPath, TermnmtError
from termnmt.language.pairs import Langs
from termnmt.models.devices import choose_device
from termnmt.models.loading import open_model

_FEWEST_PROCESSES, _MOST_PROCESSES = 3, 8
_LARGE_TEXT, _SMALL_MODEL = 500_000, 100_000_000  # bytes


def load_engine(
    names: Sequence[StrPath], langs: str | Langs | None, device: str, precision: Precision
) -> Seq2SeqEngine:
    """`names` are model folders or Hugging Face names. Several are an ensemble."""
    models = [open_model(name, langs, choose_device(device)) for name in names]
    first = models[0]
    for name, model in zip(names, models):
        if (model.vocabulary, model.info.strategies) != (first.vocabulary, first.info.strategies):
            raise TermnmtError(
                f"differs from {names[0]} in vocabulary or strategies; train an ensemble's members "
                "on the same data with the same tokenizer settings",
                name,
            )
    return Seq2SeqEngine(*models, precision=precision)


def devices_for(names: Sequence[StrPath], text_bytes: int) -> str:
    """Several CPU processes where they repay their start and fit in memory, and otherwise "auto".

    The threads of one process share its interpreter, so they cannot keep many cores busy.
    """
    count = min(_MOST_PROCESSES, torch.get_num_threads() // 2)
    if count < _FEWEST_PROCESSES or text_bytes < _LARGE_TEXT or choose_device().type != "cpu":
        return "auto"
    weights = [Path(name, "model.safetensors") for name in names]
    is_small = (
        all(map(Path.is_file, weights)) and sum(path.stat().st_size for path in weights) <= _SMALL_MODEL
    )
    return ",".join(["cpu"] * count) if is_small else "auto"


def worker_loaders(
    load: Callable[[str], Seq2SeqEngine], devices: Sequence[str]
) -> list[Callable[[], Seq2SeqEngine]]:
    """For a worker process on each of `devices`: a call of `load` with an equal share of the threads."""
    threads = max(1, torch.get_num_threads() // len(devices))
    return [partial(_load_in_worker, load, str(choose_device(name)), threads) for name in devices]


def _load_in_worker(load: Callable[[str], Seq2SeqEngine], device: str, threads: int) -> Seq2SeqEngine:
    torch.set_num_threads(threads)
    return load(device)
