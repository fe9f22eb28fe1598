"""The model folder. Nothing in it is code or a pickle."""

import hashlib
import os
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import safetensors.torch
import torch

from termnmt.errors import StrPath, TermnmtError
from termnmt.model_info import FORMAT_VERSION, ModelInfo
from termnmt.models.factory import build_network
from termnmt.models.network import Network
from termnmt.text.files import read_bytes, replacing
from termnmt.text.subwords import Subwords
from termnmt.text.units import Units
from termnmt.text.vocabulary import Vocabulary

_CONFIG, _WEIGHTS, _LOG = "config.json", "model.safetensors", "log.jsonl"
_SOURCE, _TARGET, _LEXICON = "source.tokenizer", "target.tokenizer", "lexicon.json"
_NEEDED = (_CONFIG, _WEIGHTS, _SOURCE, _TARGET, _LEXICON)

Lexicon = dict[str, list[str]]  # the usual renderings of source phrases in the training text


class LogRecord(msgspec.Struct):
    seconds: float
    step: int
    epoch: float
    loss: float
    tokens_per_second: float
    dev_bleu: float | None = None


class _Versioned(msgspec.Struct):
    format_version: int


@dataclass
class SavedModel:
    info: ModelInfo
    vocabulary: Vocabulary
    network: Network
    lexicon: Lexicon = field(default_factory=dict)
    log: list[LogRecord] = field(default_factory=list)  # of the run that is training it

    def save(self, folder: StrPath) -> None:
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        # Copies, since cuDNN keeps a recurrent layer's weights in one buffer, which safetensors refuses.
        weights = {name: weight.to("cpu", copy=True) for name, weight in self.network.state_dict().items()}
        files = {
            _CONFIG: msgspec.json.format(msgspec.json.encode(self.info)) + b"\n",
            _WEIGHTS: safetensors.torch.save(weights),
            _SOURCE: self.vocabulary.source.stored,
            _TARGET: self.vocabulary.target.stored,
            _LEXICON: msgspec.json.encode(self.lexicon),
            _LOG: msgspec.json.Encoder().encode_lines(self.log),
        }
        with ExitStack() as stack:  # all are written before any is replaced, and the settings go last
            for name, content in files.items():
                stack.enter_context(replacing(folder / name)).write_bytes(content)

    @classmethod
    def load(cls, folder: StrPath, device: torch.device) -> "SavedModel":
        info = read_info(folder)
        files = {name: read_bytes(Path(folder, name)) for name in _NEEDED}
        tokenizer = Subwords if info.tokenizer == "subwords" else Units
        try:
            vocabulary = Vocabulary(
                tokenizer(files[_SOURCE]), tokenizer(files[_TARGET]), info.langs, info.frame
            )
            network = build_network(info.model, vocabulary.size, vocabulary.target_size)
            network.load_state_dict(safetensors.torch.load(files[_WEIGHTS]))
            lexicon = msgspec.json.decode(files[_LEXICON], type=Lexicon)
        except (RuntimeError, ValueError, msgspec.DecodeError, safetensors.SafetensorError):
            raise TermnmtError(
                "the model's files are damaged, or belong to different models", folder
            ) from None
        return cls(info, vocabulary, network.to(device).eval(), lexicon)


def fingerprint(folder: StrPath) -> str:
    """SHA-256 over the files that decide a model's output."""
    return hashlib.sha256(b"".join(read_bytes(Path(folder, name)) for name in _NEEDED)).hexdigest()


def read_info(folder: StrPath) -> ModelInfo:
    path = Path(folder, _CONFIG)
    if not path.is_file():
        raise TermnmtError(
            "there is no model here; make one with `termnmt train`, or name it with --model", folder
        )
    content = read_bytes(path)
    try:
        version = msgspec.json.decode(content, type=_Versioned).format_version
        if version > FORMAT_VERSION:
            raise TermnmtError(f"the model has format {version}, which needs a newer termnmt", folder)
        return msgspec.json.decode(content, type=ModelInfo)
    except msgspec.DecodeError as error:
        raise TermnmtError(f"not the settings of a termnmt model ({error})", path) from None


def check_writable(folder: StrPath, overwrite: bool) -> None:
    """Refuse, before training, a folder that cannot be made or that holds something."""
    folder = Path(folder)
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise TermnmtError(
            f"cannot be a model folder, since {nearest} is no folder that can be written", folder
        )
    occupied = folder.exists() and any(folder.iterdir())
    if occupied and not overwrite:
        what = "already holds a model" if (folder / _WEIGHTS).exists() else "is not empty"
        raise TermnmtError(f"{what}; choose another --model, or pass --overwrite", folder)
