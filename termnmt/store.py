"""The model folder. Nothing in it is code or a pickle.

Its files change together or not at all. A save writes them into one hidden subfolder, commits by renaming
that, and then moves them into place. Readers prefer a committed file that has not been moved yet.
"""

import hashlib
import os
import shutil
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import msgspec
import safetensors.torch
import torch

from termnmt.errors import StrPath, TermnmtError
from termnmt.model_info import FORMAT_VERSION, ModelInfo
from termnmt.models.factory import build_network
from termnmt.models.network import Network
from termnmt.text.subwords import Subwords
from termnmt.text.units import Units
from termnmt.text.vocabulary import Vocabulary

_CONFIG, _WEIGHTS, _LOG = "config.json", "model.safetensors", "log.jsonl"
_SOURCE, _TARGET, _LEXICON = "source.tokenizer", "target.tokenizer", "lexicon.json"
_NEEDED = (_CONFIG, _WEIGHTS, _SOURCE, _TARGET, _LEXICON)
MODEL_FILES = (*_NEEDED, _LOG)
UNCOMMITTED, _COMMITTED = ".termnmt-writing", ".termnmt-written"
_ATTEMPTS = 100

Found = TypeVar("Found")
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
    # Copies, since cuDNN keeps a recurrent layer's weights in one buffer, which safetensors refuses.
    return safetensors.torch.save(
        {name: tensor.to("cpu", copy=True).contiguous() for name, tensor in tensors.items()}
    )


def fingerprint(folder: StrPath) -> str:
    """SHA-256 over the files that decide a model's output."""
    return hashlib.sha256(b"".join(read_files(folder, _NEEDED).values())).hexdigest()


def holds_model(folder: StrPath) -> bool:
    """Whether termnmt saved a model here, of whatever format and in whatever condition."""
    return _newest(folder, _SOURCE, os.stat) is not None


def read_info(folder: StrPath) -> ModelInfo:
    return _decode_info(read_files(folder, [_CONFIG]), folder)


def _decode_info(files: Mapping[str, bytes], folder: StrPath) -> ModelInfo:
    if _CONFIG not in files:
        raise TermnmtError(
            "there is no model here; make one with `termnmt train`, or name it with --model", folder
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


def read_files(folder: StrPath, names: Iterable[str]) -> dict[str, bytes]:
    """Those of `names` that exist, all from one save even if another is under way."""
    names = list(names)
    for _ in range(_ATTEMPTS):
        with ExitStack() as stack:
            opened = {
                name: _newest(folder, name, lambda path: stack.enter_context(path.open("rb")))
                for name in names
            }
            before = [file and os.fstat(file.fileno()).st_ino for file in opened.values()]
            if before == [_newest(folder, name, lambda path: path.stat().st_ino) for name in names]:
                return {name: file.read() for name, file in opened.items() if file}
    raise TermnmtError("keeps changing while it is read; try again", folder)


def _newest(folder: StrPath, name: str, use: Callable[[Path], Found]) -> Found | None:
    for path in (Path(folder, _COMMITTED, name), Path(folder, name)):
        try:
            return use(path)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            raise TermnmtError(f"cannot be read ({error.strerror})", Path(folder, name)) from None
    return None


def write_files(folder: StrPath, files: Mapping[str, bytes]) -> None:
    """Replace all of `files` or, if the process dies or the disk is full, none."""
    staged = Path(folder, UNCOMMITTED)
    try:
        settle(folder)
        for name, content in files.items():
            (staged / name).parent.mkdir(parents=True, exist_ok=True)
            with (staged / name).open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        _move(staged, Path(folder, _COMMITTED))
        settle(folder)
    except OSError as error:
        raise TermnmtError(
            f"cannot be written ({error.strerror}); any earlier save is intact", folder
        ) from None
    finally:
        shutil.rmtree(staged, ignore_errors=True)


def settle(folder: StrPath) -> None:
    """Complete a save that was committed, and discard one that was not."""
    committed = Path(folder, _COMMITTED)
    for path in [path for path in committed.rglob("*") if path.is_file()]:
        target = Path(folder, path.relative_to(committed))
        target.parent.mkdir(exist_ok=True)
        _move(path, target)
    for leftover in (committed, Path(folder, UNCOMMITTED)):
        shutil.rmtree(leftover, ignore_errors=True)


def _move(source: Path, target: Path) -> None:
    for _ in range(_ATTEMPTS):
        with suppress(PermissionError):  # on Windows, for as long as a reader has the file open
            return os.replace(source, target)
        time.sleep(0.05)
    os.replace(source, target)
