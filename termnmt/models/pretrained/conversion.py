"""Converting a Hugging Face model into one of ours. No code that comes with it is ever run."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from msgspec.structs import replace

from termnmt.errors import TermnmtError
from termnmt.language.pairs import Langs
from termnmt.models.folder import SavedModel, all_finite
from termnmt.models.info import DecodingDefaults, ModelInfo
from termnmt.models.pretrained.cache import assembled
from termnmt.models.pretrained.embeddings import rearranged
from termnmt.models.pretrained.languages import Direction, direction
from termnmt.models.pretrained.layers import converted
from termnmt.models.pretrained.tokenizers import sides

_FAMILIES = ("marian", "m2m_100", "mbart", "t5", "mt5")
_LOCAL: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
_DECODING = DecodingDefaults(
    length_ratio=1.4, length_reward=0.3, clause_pieces=128, segment_pieces=160, repetition=0.5
)


class Unreadable(TermnmtError):
    """The files are incomplete or damaged."""


def read_settings(name: str, folder: Path, langs: Langs | None) -> tuple[Any, Direction]:
    with _reading(name):
        family = transformers.PretrainedConfig.get_config_dict(folder, **_LOCAL)[0].get("model_type")
        if family not in _FAMILIES:
            raise TermnmtError(f"is a {family} model; termnmt takes Marian, M2M100, NLLB, mBART and T5", name)
        config = transformers.AutoConfig.from_pretrained(folder, **_LOCAL)
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **_LOCAL)
        if 2 * len(tokenizer) < config.vocab_size:  # without its files, a tokenizer loads almost empty
            raise ValueError("the tokenizer's files are missing")
        return tokenizer, direction(name, config, tokenizer, langs)


@torch.no_grad()
def convert(name: str, folder: Path, langs: Langs | None) -> SavedModel:
    tokenizer, way = read_settings(name, folder, langs)
    with _reading(name):
        model, report = transformers.AutoModelForSeq2SeqLM.from_pretrained(
            folder, dtype=torch.float32, weights_only=True, output_loading_info=True, **_LOCAL
        )
        if missing := report["missing_keys"]:
            raise ValueError(f"{min(missing)} is missing")
        shape, weights = converted(name, model)
        vocabulary, tables = rearranged(model, tokenizer.unk_token_id, way, *sides(tokenizer, way.langs))
        extras = {"own_output": "output_table" in tables, "output_bias": True, "lead": len(way.start) > 1}
        shape = replace(shape, style=replace(shape.style, **extras))
    info = ModelInfo(
        model=shape,
        tokenizer="subwords",
        langs=way.langs,
        strategies=("constrained",),
        decoding=_DECODING,
        pretrained=name if name != str(folder) else folder.resolve().name,
        frame=vocabulary.frame,
    )
    if not all_finite(weights | tables):
        raise TermnmtError("is damaged: some weights are NaN or infinite", name)
    with _reading(name):
        return assembled(info, vocabulary, weights | tables)


@contextmanager
def _reading(name: str) -> Iterator[None]:
    """Keeps Transformers quiet, and turns its many kinds of error into one."""
    log = transformers.logging
    verbosity, had_bars = log.get_verbosity(), log.is_progress_bar_enabled()
    log.set_verbosity_error()
    log.disable_progress_bar()
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (TermnmtError, MemoryError):
        raise
    except Exception as error:
        reason = str(error).strip().partition("\n")[0][:200]
        raise Unreadable(f"cannot be read as a pretrained model ({reason})", name) from error
    finally:
        log.set_verbosity(verbosity)
        if had_bars:
            log.enable_progress_bar()
