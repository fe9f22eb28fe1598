"""Opens what `--model` names."""

import torch

from termnmt.errors import StrPath, TermnmtError
from termnmt.store import SavedModel
from termnmt.text.languages import Langs, base_language


def open_model(name: StrPath, langs: str | Langs | None, device: torch.device) -> SavedModel:
    model = SavedModel.load(name, device)
    if langs and [*map(base_language, Langs.parse(langs))] != [*map(base_language, model.info.langs)]:
        raise TermnmtError(f"the model translates {model.info.langs}, not {langs}", name)
    return model
