"""The model folder. Nothing in it is code or a pickle."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec
import safetensors.torch
import torch

from termnmt.config import DecodingDefaults, Settings, Strategy, TransformerShape
from termnmt.errors import StrPath, TermnmtError
from termnmt.models.transformer import Transformer
from termnmt.text.files import read_bytes, replacing
from termnmt.text.languages import Langs
from termnmt.text.subwords import Subwords
from termnmt.text.vocabulary import Vocabulary

FORMAT_VERSION = 1
_CONFIG, _WEIGHTS, _SOURCE, _TARGET = "config.json", "model.safetensors", "source.spm", "target.spm"


class ModelInfo(Settings, kw_only=True, frozen=True):
    """The content of config.json."""

    format_version: int = FORMAT_VERSION
    model: TransformerShape
    tokenizer: Literal["subwords"] = "subwords"
    langs: Langs
    strategies: tuple[Strategy, ...]
    decoding: DecodingDefaults
    demonstration: bool = False  # trained on the embedded sample


class _Versioned(msgspec.Struct):
    format_version: int


@dataclass
class SavedModel:
    info: ModelInfo
    vocabulary: Vocabulary
    network: Transformer

    def save(self, folder: StrPath) -> None:
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        files = {
            _WEIGHTS: safetensors.torch.save(self.network.state_dict()),
            _SOURCE: self.vocabulary.source.proto,
            _TARGET: self.vocabulary.target.proto,
            _CONFIG: msgspec.json.format(msgspec.json.encode(self.info)) + b"\n",
        }
        with ExitStack() as stack:  # all are written before any is replaced
            for name, content in reversed(files.items()):
                stack.enter_context(replacing(folder / name)).write_bytes(content)

    @classmethod
    def load(cls, folder: StrPath, device: torch.device) -> "SavedModel":
        info = read_info(folder)
        files = {name: read_bytes(Path(folder, name)) for name in (_SOURCE, _TARGET, _WEIGHTS)}
        try:
            vocabulary = Vocabulary(Subwords(files[_SOURCE]), Subwords(files[_TARGET]), info.langs)
            network = Transformer(info.model, vocabulary.size, vocabulary.target_size)
            network.load_state_dict(safetensors.torch.load(files[_WEIGHTS]))
        except (RuntimeError, ValueError, safetensors.SafetensorError):
            raise TermnmtError(
                "the model's files are damaged, or belong to different models", folder
            ) from None
        return cls(info, vocabulary, network.to(device).eval())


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
    try:
        folder.mkdir(parents=True, exist_ok=True)
        occupied = any(folder.iterdir())
    except OSError as error:
        raise TermnmtError(f"cannot be a model folder ({error.strerror})", folder) from None
    if occupied and not overwrite:
        what = "already holds a model" if (folder / _WEIGHTS).exists() else "is not empty"
        raise TermnmtError(f"{what}; choose another --model, or pass --overwrite", folder)
