"""The file beside a submission that says how it was made."""

import hashlib
import platform
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec

import termnmt
from termnmt.config import TranslateOptions
from termnmt.errors import StrPath, TermnmtError
from termnmt.models.folder import fingerprint
from termnmt.models.loading import is_pretrained
from termnmt.text.files import read_bytes, read_text
from termnmt.text.outputs import write_lines

_LIBRARIES = ("torch", "sentencepiece", "sentencex", "simplemma", "sacrebleu")
_PRETRAINED_SUFFIXES = (".json", ".spm", ".model", ".safetensors", ".bin")  # settings, tokenizer, weights


class Record(msgspec.Struct, kw_only=True):
    options: TranslateOptions
    clean: bool  # whether the cleaned dictionary was used
    models: dict[str, str]  # SHA-256 by path, as are the inputs
    inputs: dict[str, str]
    scores: dict[str, Any] = {}
    trials: list[dict[str, Any]] = []  # each choice that tuning scored
    versions: dict[str, str] = msgspec.field(default_factory=lambda: _versions())

    @classmethod
    def load(cls, path: StrPath) -> "Record":
        try:
            return msgspec.json.decode(read_text(path), type=cls)
        except msgspec.DecodeError as error:
            raise TermnmtError(f"not the record of a submission ({error})", path) from None

    def save(self, path: StrPath) -> None:
        write_lines(path, [msgspec.json.format(msgspec.json.encode(self)).decode()])

    def differences(self, earlier: "Record") -> list[str]:
        """The models and inputs that `earlier` was not made with."""
        known = {*earlier.models.values(), *earlier.inputs.values()}
        return [path for path, digest in (self.models | self.inputs).items() if digest not in known]


def record_path(submission: StrPath) -> Path:
    """Where the record of the file `submission` goes."""
    return Path(f"{submission}.json")


def digests(paths: Iterable[StrPath]) -> dict[str, str]:
    """The SHA-256 of each file, by its path."""
    return {str(path): hashlib.sha256(read_bytes(path)).hexdigest() for path in paths}


def model_digests(models: Iterable[StrPath]) -> dict[str, str]:
    """The SHA-256 of each of `models`. One from the Hub must have been opened, to be in the Hub's cache."""
    return {
        str(model): _pretrained_fingerprint(Path(model)) if is_pretrained(model) else fingerprint(model)
        for model in models
    }


def _pretrained_fingerprint(model: Path) -> str:
    from termnmt.models.pretrained.hub import cached

    folder = model if model.is_dir() else cached(model.as_posix())
    assert folder
    whole = hashlib.sha256()
    for name in sorted(path.name for path in folder.iterdir() if path.suffix in _PRETRAINED_SUFFIXES):
        with (folder / name).open("rb") as file:
            whole.update(hashlib.file_digest(file, "sha256").digest())
    return whole.hexdigest()


def _versions() -> dict[str, str]:
    return {"termnmt": termnmt.__version__, "python": platform.python_version()} | {
        name: version(name) for name in _LIBRARIES
    }
