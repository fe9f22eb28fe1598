"""Opens a model by its name: a folder of ours, or a Hugging Face folder or name."""

import re
from importlib import import_module
from pathlib import Path

import torch

from termnmt.errors import StrPath, TermnmtError
from termnmt.language.pairs import Langs
from termnmt.models.folder import SavedModel
from termnmt.models.pretrained.variants import canonical
from termnmt.text.files import read_bytes

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*(?:@\w[\w./-]*)?", re.ASCII)
# OPUS-MT has a model from and into English for each of these. M2M100 has a hundred languages.
_OPUS_LANGUAGES = re.findall(r"\w+", "ar bg cs da de es et fi fr hi hu id it nl ru sk sv uk vi zh")
_MULTILINGUAL = "facebook/m2m100_418M"


def open_model(name: StrPath, langs: str | Langs | None, device: torch.device) -> SavedModel:
    pair = Langs.parse(langs) if langs else None
    if is_pretrained(name):
        model = _open_pretrained(str(Path(name)) if Path(name).exists() else Path(name).as_posix(), pair)
        model.network.to(device)
        return model
    if pair and Path(name) == Path("model") and not Path(name).exists():
        raise TermnmtError(
            "there is no model here; make one with `termnmt train`, or take a pretrained one: "
            f"termnmt translate FILE `model='{_suitable_model(pair)}'` `langs='{pair}'`",
            name,
        )
    model = SavedModel.load(name, device)
    if pair and [*map(canonical, pair)] != [*map(canonical, model.info.langs)]:
        raise TermnmtError(f"the model translates {model.info.langs}, not {pair}", name)
    return model


def is_pretrained(name: StrPath) -> bool:
    """`owner/name`, with or without `@revision`, is a Hub name unless `owner` is a folder here."""
    path = Path(name)
    if (config := path / "config.json").is_file():
        return b'"model_type"' in read_bytes(config)
    return bool(_HUB_NAME.fullmatch(path.as_posix())) and not Path(path.parts[0]).exists()


def _open_pretrained(name: str, langs: Langs | None) -> SavedModel:
    try:
        return import_module("termnmt.models.pretrained.loading").load_pretrained(name, langs)
    except ImportError as error:
        raise TermnmtError(
            f"is not a termnmt model folder, and a Hugging Face model needs {error.name}: "
            'pip install "termnmt[pretrained]"',
            name,
        ) from None


def _suitable_model(langs: Langs) -> str:
    source, target = map(canonical, langs)
    has_opus = "en" in (source, target) and not {source, target}.isdisjoint(_OPUS_LANGUAGES)
    return f"Helsinki-NLP/opus-mt-{source}-{target}" if has_opus else _MULTILINGUAL
