"""The model folder. Nothing in it is code or a pickle, and its files change together or not at all."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import safetensors.torch
import torch

from termnmt.errors import StrPath, TermnmtError
from termnmt.models.factory import build_network
from termnmt.models.info import FORMAT_VERSION, ModelInfo
from termnmt.models.network import Network
from termnmt.models.tokenizers.subwords import Subwords
from termnmt.models.tokenizers.vocabulary import Vocabulary
from termnmt.models.tokenizers.words import Units
from termnmt.text.transaction import holds_file, read_files, write_files

_CONFIG, _WEIGHTS, _LOG = "config.json", "model.safetensors", "log.jsonl"
_SOURCE, _TARGET, _LEXICON = "source.tokenizer", "target.tokenizer", "lexicon.json"
_NEEDED = (_CONFIG, _WEIGHTS, _SOURCE, _TARGET, _LEXICON)
MODEL_FILES = (*_NEEDED, _LOG)

Weights = dict[str, torch.Tensor]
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
        write_files(folder, self.files())

    def files(self, weights: Weights | None = None) -> dict[str, bytes]:
        """The contents of its folder, with `weights` if given in place of the network's."""
        info = msgspec.structs.replace(self.info, format_version=FORMAT_VERSION)
        return {
            _WEIGHTS: encode_tensors(weights or self.network.state_dict()),
            _SOURCE: self.vocabulary.source.stored,
            _TARGET: self.vocabulary.target.stored,
            _LEXICON: msgspec.json.encode(self.lexicon),
            _LOG: msgspec.json.Encoder().encode_lines(self.log),
            _CONFIG: msgspec.json.format(msgspec.json.encode(info)) + b"\n",
        }

    @classmethod
    def load(cls, folder: StrPath, device: torch.device) -> "SavedModel":
        return cls.from_files(read_files(folder, _NEEDED), folder, device)

    @classmethod
    def from_files(cls, files: Mapping[str, bytes], folder: StrPath, device: torch.device) -> "SavedModel":
        """`folder` is named in errors."""
        info = _decode_info(files, folder)
        if missing := [name for name in _NEEDED if name not in files]:
            raise TermnmtError(f"the model is damaged: it lacks {', '.join(missing)}", folder)
        tokenizer = Subwords if info.tokenizer == "subwords" else Units
        try:
            vocabulary = Vocabulary(
                tokenizer(files[_SOURCE]), tokenizer(files[_TARGET]), info.langs, info.frame
            )
            network = build_network(info.model, vocabulary.size, vocabulary.target_size)
            network.load_state_dict(safetensors.torch.load(files[_WEIGHTS]))
            lexicon = msgspec.json.decode(files[_LEXICON], type=Lexicon)
            log = msgspec.json.Decoder(LogRecord).decode_lines(files.get(_LOG, b""))
        except (RuntimeError, ValueError, msgspec.DecodeError, safetensors.SafetensorError):
            raise TermnmtError(
                "the model's files are damaged, or belong to different models", folder
            ) from None
        return cls(info, vocabulary, network.to(device).eval(), lexicon, log)


def encode_tensors(tensors: Weights) -> bytes:
    return safetensors.torch.save({name: tensor.cpu().contiguous() for name, tensor in tensors.items()})


def fingerprint(folder: StrPath) -> str:
    """SHA-256 over the files that decide a model's output."""
    return hashlib.sha256(b"".join(read_files(folder, _NEEDED).values())).hexdigest()


def holds_model(folder: StrPath) -> bool:
    """Whether termnmt saved a model here, of whatever format and in whatever condition."""
    return holds_file(folder, _SOURCE)


def _decode_info(files: Mapping[str, bytes], folder: StrPath) -> ModelInfo:
    if _CONFIG not in files:
        raise TermnmtError(
            "there is no model here; make one with `termnmt train`, or name another folder", folder
        )
    try:
        version = msgspec.json.decode(files[_CONFIG], type=_Versioned).format_version
        if version > FORMAT_VERSION:
            raise TermnmtError(f"the model has format {version}, which needs a newer termnmt", folder)
        return msgspec.json.decode(files[_CONFIG], type=ModelInfo)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise TermnmtError(
            f"damaged, or not the settings of a termnmt model ({error})", Path(folder, _CONFIG)
        ) from None
