"""Converted models on disk, one file for each model and pair of languages. They open without Transformers."""

import hashlib
import logging
import os
import tempfile
from pathlib import Path

import msgspec
import safetensors.torch
import torch
from huggingface_hub import constants

from termnmt.language.pairs import Langs
from termnmt.models.folder import SavedModel, Weights, all_finite
from termnmt.models.info import ModelInfo
from termnmt.models.presets import TransformerShape
from termnmt.models.tokenizers.subwords import Subwords
from termnmt.models.tokenizers.vocabulary import Vocabulary
from termnmt.models.transformer import Transformer

logger = logging.getLogger(__name__)

_TOKENIZERS = ("source.tokenizer", "target.tokenizer")  # stored as tensors of bytes


class CacheEntry:
    def __init__(self, name: str, folder: Path, langs: Langs | None) -> None:
        """For the model `name`, whose files are in `folder`. It lasts until they or our code change."""
        root = os.environ.get("TERMNMT_CACHE") or Path(constants.HF_ASSETS_CACHE, "termnmt")
        self._path = Path(
            root, _digest(name if name != str(folder) else folder.resolve(), langs) + ".safetensors"
        )
        files = sorted([*folder.glob("*"), *Path(__file__).parents[1].rglob("*.py")])
        states = [(path.name, path.stat()) for path in files if path.is_file()]
        self._stamp = _digest([(file, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for file, s in states])

    def load(self) -> SavedModel | None:
        """None if it is missing, outdated or damaged."""
        try:
            with safetensors.safe_open(self._path, "pt") as file:
                if (notes := file.metadata() or {}).get("stamp") != self._stamp:
                    return None
            info = msgspec.json.decode(notes["info"], type=ModelInfo)
            weights = safetensors.torch.load_file(self._path)
            source, target = (weights.pop(name).numpy().tobytes() for name in _TOKENIZERS)
            vocabulary = Vocabulary(Subwords(source), Subwords(target), info.langs, info.frame)
            return assembled(info, vocabulary, weights) if all_finite(weights) else None
        except (OSError, KeyError, RuntimeError, ValueError, safetensors.SafetensorError):
            return None

    def save(self, model: SavedModel) -> None:
        """A cache that cannot be written only costs time."""
        tensors = {name: tensor.contiguous() for name, tensor in model.network.state_dict().items()}
        for name, side in zip(_TOKENIZERS, (model.vocabulary.source, model.vocabulary.target)):
            tensors[name] = torch.frombuffer(bytearray(side.stored), dtype=torch.uint8)
        notes = {"stamp": self._stamp, "info": msgspec.json.encode(model.info).decode()}
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self._path.parent) as scratch:
                safetensors.torch.save_file(tensors, Path(scratch, "model"), notes)
                os.replace(Path(scratch, "model"), self._path)
        except (OSError, RuntimeError, safetensors.SafetensorError) as error:
            logger.info("The converted model was not cached in %s (%s).", self._path.parent, error)


def assembled(info: ModelInfo, vocabulary: Vocabulary, weights: Weights) -> SavedModel:
    """A model around `weights`, which are not copied."""
    assert isinstance(info.model, TransformerShape)
    with torch.device("meta"):
        network = Transformer(info.model, vocabulary.size, vocabulary.target_size)
    network.load_state_dict({name: weight.data for name, weight in weights.items()}, assign=True)
    return SavedModel(info, vocabulary, network.eval())


def _digest(*values: object) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:32]
