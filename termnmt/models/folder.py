"""The model folder. Nothing in it is code or a pickle, and its files change together or not at all."""

import hashlib
import zlib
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
from termnmt.models.training_log import LOG_FILE, LogRecord, decode_log, encode_log
from termnmt.text.transaction import holds_file, read_files, write_files

_CONFIG, _WEIGHTS = "config.json", "model.safetensors"
_SOURCE, _TARGET, _LEXICON = "source.tokenizer", "target.tokenizer", "lexicon.json"
_NEEDED = (_CONFIG, _WEIGHTS, _SOURCE, _TARGET, _LEXICON)
MODEL_FILES = (*_NEEDED, LOG_FILE)

Weights = dict[str, torch.Tensor]
Lexicon = dict[str, list[str]]  # the usual renderings of source phrases in the training text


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
        files = {
            _WEIGHTS: encode_tensors(weights or self.network.state_dict()),
            _SOURCE: self.vocabulary.source.stored,
            _TARGET: self.vocabulary.target.stored,
            _LEXICON: msgspec.json.encode(self.lexicon),
        }
        # config.json has no checksum, because users may edit it.
        checksums = {name: checksum(content) for name, content in files.items()}
        info = msgspec.structs.replace(self.info, format_version=FORMAT_VERSION, checksums=checksums)
        return files | {
            LOG_FILE: encode_log(self.log),
            _CONFIG: msgspec.json.format(msgspec.json.encode(info)) + b"\n",
        }

    @classmethod
    def load(cls, folder: StrPath, device: torch.device) -> "SavedModel":
        return cls.from_files(read_files(folder, _NEEDED), folder, device)

    @classmethod
    def from_files(cls, files: Mapping[str, bytes], folder: StrPath, device: torch.device) -> "SavedModel":
        """The model in `files`, the contents of a folder by name, on `device`. Errors name `folder`."""
        info = _decode_info(files, folder)
        if missing := [name for name in _NEEDED if name not in files]:
            raise TermnmtError(f"the model is damaged: it lacks {', '.join(missing)}", folder)
        for name in _NEEDED:
            if name in info.checksums and checksum(files[name]) != info.checksums[name]:
                raise TermnmtError(
                    f"is damaged, or belongs to another model: its checksum is not the one in {_CONFIG}",
                    Path(folder, name),
                )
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
        if not all_finite(network.state_dict()):
            raise TermnmtError("is damaged: some weights are NaN or infinite", Path(folder, _WEIGHTS))
        log = decode_log(files.get(LOG_FILE, b""), Path(folder, LOG_FILE))
        info = msgspec.structs.replace(info, checksums={})  # they describe the files, not the model
        return cls(info, vocabulary, network.to(device).eval(), lexicon, log)


def encode_tensors(tensors: Weights) -> bytes:
    return safetensors.torch.save({name: tensor.cpu().contiguous() for name, tensor in tensors.items()})


def checksum(content: bytes) -> str:
    """CRC-32, which finds accidental damage and is quick enough for every load."""
    return f"{zlib.crc32(content):08x}"


def all_finite(tensors: Weights) -> bool:
    """A NaN or an infinity anywhere in a tensor shows in its sum."""
    sums = [tensor.sum() for tensor in tensors.values()]
    return not sums or bool(torch.stack(sums).isfinite().all())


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
