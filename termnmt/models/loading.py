"""Opens a model by its name: a folder of ours, or a Hugging Face folder or name."""

import re
from importlib import import_module
from pathlib import Path

import torch

from termnmt.errors import StrPath, TermnmtError
from termnmt.language.pairs import Langs, base_language
from termnmt.models.folder import SavedModel
from termnmt.text.files import read_bytes

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)


def open_model(name: StrPath, langs: str | Langs | None, device: torch.device) -> SavedModel:
    pair = Langs.parse(langs) if langs else None
    if is_pretrained(name):
        model = _open_pretrained(str(Path(name)) if Path(name).exists() else Path(name).as_posix(), pair)
        model.network.to(device)
        return model
    model = SavedModel.load(name, device)
    if pair and [*map(base_language, pair)] != [*map(base_language, model.info.langs)]:
        raise TermnmtError(f"the model translates {model.info.langs}, not {pair}", name)
    return model


def is_pretrained(name: StrPath) -> bool:
    """`owner/name` is a Hub name unless `owner` is a folder here."""
    path = Path(name)
    if (config := path / "config.json").is_file():
        return b'"model_type"' in read_bytes(config)
    return bool(_HUB_NAME.fullmatch(path.as_posix())) and not path.parent.exists()


def _open_pretrained(name: str, langs: Langs | None) -> SavedModel:
    try:
        loading = import_module("termnmt.models.pretrained.loading")
    except ImportError as error:
        raise TermnmtError(
            f"is not a termnmt model folder, and a Hugging Face model needs {error.name}: "
            'pip install "termnmt[pretrained]"',
            name,
        ) from None
    return loading.load_pretrained(name, langs)
