"""What only resuming needs. It lies in a subfolder of the model's, and is saved together with the model."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import safetensors.torch

from termnmt.config import TrainConfig
from termnmt.errors import StrPath, TermnmtError
from termnmt.models.folder import MODEL_FILES, Weights, all_finite, checksum, encode_tensors
from termnmt.models.info import ModelInfo
from termnmt.text.transaction import holds_file, read_files, write_files
from termnmt.training.data.inputs import Inputs

_SUBFOLDER = "resume"
_STATE, _TENSORS = f"{_SUBFOLDER}/state.json", f"{_SUBFOLDER}/state.safetensors"
BACK_TRANSLATED = f"{_SUBFOLDER}/back-translated.json"  # written once, by the first save
_VERSION = 1


class Counters(msgspec.Struct):
    """How far a run has come."""

    step: int = 0
    epoch: float = 0  # also the place in the stream of batches
    share: float = 0  # of the budget, from 0 to 1
    tokens: int = 0
    loss: float = 0  # of the latest steps
    warmup_from: int = 0  # the step at which the budget last changed
    finished: bool = False

    command_seconds: float = 0  # of all its commands, preparation included
    training_seconds: float = 0
    validation_seconds: float = 0  # of the latest

    round: int = 0  # see Budget.round; a validation is due when it changes
    validated_step: int = 0
    best_bleu: float = 0
    kept_bleu: float = 0  # of the weights that would be the result if the run ended now
    stale: int = 0  # validations since the best

    @property
    def tokens_per_second(self) -> float:
        return self.tokens / (self.training_seconds or 1)


class StartingModel(msgspec.Struct):
    """The model that is being fine-tuned. It stays the result until other weights score as well on dev."""

    info: ModelInfo  # which names only the strategies that its own weights were taught
    is_kept: bool = True  # no scheduled validation has matched it
    is_published: bool = True  # no validation at all has


class RunState(msgspec.Struct, kw_only=True):
    version: int = _VERSION
    config: TrainConfig  # complete
    inputs: Inputs
    digests: dict[str, str]  # of what the inputs held
    most_pairs: int  # that the first budget had time to prepare
    counters: Counters = msgspec.field(default_factory=Counters, name="standing")  # its key on disk
    start: StartingModel | None = None
    checksum: str | None = None  # of the file of tensors; from model format 3


class _Versioned(msgspec.Struct):
    version: int


@dataclass
class Checkpoint:
    state: RunState
    model_files: dict[str, bytes]
    tensors: Weights = field(default_factory=dict)  # named "group/name"; none before the first step

    def save(self, folder: StrPath) -> None:
        tensors = encode_tensors(self.tensors)
        state = msgspec.json.encode(msgspec.structs.replace(self.state, checksum=checksum(tensors)))
        files = {_STATE: msgspec.json.format(state) + b"\n", _TENSORS: tensors}
        write_files(folder, self.model_files | files)

    @classmethod
    def load(cls, folder: StrPath) -> "Checkpoint":
        files = read_files(folder, (_STATE, _TENSORS, BACK_TRANSLATED, *MODEL_FILES))
        try:
            if msgspec.json.decode(files[_STATE], type=_Versioned).version > _VERSION:
                raise TermnmtError("resuming this run needs a newer termnmt", folder)
            state = msgspec.json.decode(files.pop(_STATE), type=RunState)
            if state.checksum and state.checksum != checksum(files[_TENSORS]):
                raise _damaged(folder)
            tensors = safetensors.torch.load(files.pop(_TENSORS))
        except (KeyError, ValueError, msgspec.DecodeError, safetensors.SafetensorError):
            raise _damaged(folder) from None
        if not all_finite(tensors):
            raise _damaged(folder)
        return cls(state, files, tensors)


def holds_run(folder: StrPath) -> bool:
    return holds_file(folder, _STATE)


def flattened(groups: Mapping[str, Weights]) -> Weights:
    return {f"{group}/{name}": tensor for group, part in groups.items() for name, tensor in part.items()}


def restore(groups: Mapping[str, Weights], saved: Weights, folder: StrPath) -> None:
    """Copy the `saved` tensors into those of `groups`."""
    for name, tensor in flattened(groups).items():
        if name not in saved or saved[name].shape != tensor.shape:
            raise _damaged(folder)
        tensor.copy_(saved[name])


def _damaged(folder: StrPath) -> TermnmtError:
    return TermnmtError(
        "the saved run is damaged; `start_from=` trains on from its model, and `overwrite=True` starts anew",
        Path(folder, _SUBFOLDER),
    )
