"""Training on from an existing model, which keeps its vocabulary and shape."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import msgspec

from termnmt.config import TrainConfig
from termnmt.errors import TermnmtError
from termnmt.language.pairs import Langs, base_language, infer_language
from termnmt.models.folder import Lexicon, SavedModel
from termnmt.models.info import ModelInfo
from termnmt.text.parallel import Pair
from termnmt.training.data.inputs import Inputs
from termnmt.training.validation import longest_source, piece_counts

# The defaults of fine-tuning. `epochs` applies if neither epochs nor steps are given.
_OUR_MODELS = {"matrix_rate": 0.003, "embedding_rate": 0.001, "weight_decay": 0.0, "epochs": 20}
_PRETRAINED = {
    "optimiser": "relative_adam",
    "matrix_rate": 0.001,
    "embedding_rate": 0.0002,
    "warmup_steps": 10,
    "weight_decay": 0.0,
    "epochs": 10,
}

_FIXED = {
    "preset": "`preset=`",
    "tokenizer": "`tokenizer=`",
    "model": "a [model] table",
    "vocabulary_size": "vocabulary_size",
    "target_vocabulary_size": "target_vocabulary_size",
    "min_frequency": "min_frequency",
}


def check_settings(given: Mapping[str, Any]) -> None:
    """Refuse those of the settings `given` by the user that the starting model fixes."""
    if refused := [option for name, option in _FIXED.items() if name in given]:
        raise TermnmtError(
            f"`start_from=` keeps the model's shape and vocabulary; leave out {', '.join(refused)}"
        )


def check_languages(pairs: Sequence[Pair], inputs: Inputs, langs: Langs) -> None:
    """Refuse pairs whose file names or scripts show other languages, unless the user named the languages."""
    paths = inputs.data if isinstance(inputs.data, tuple) else (None, None)
    for lines, path, expected in zip(zip(*pairs[:: len(pairs) // 1000 + 1]), paths, langs):
        found = infer_language(lines, [path])
        if found and not inputs.langs and base_language(found) != base_language(expected):
            raise TermnmtError(
                f"the model translates {langs}, but the data has {found} in place of {expected}; "
                f"if that is wrong, pass `langs='{langs}'`",
                inputs.start_from,
            )


def gentle_config(start: SavedModel, given: Mapping[str, Any]) -> TrainConfig:
    """The settings for fine-tuning `start`: lower learning rates, unless the user has `given` others."""
    defaults: dict[str, Any] = dict(_PRETRAINED if start.info.pretrained else _OUR_MODELS)
    if "steps" in given:
        del defaults["epochs"]
    return TrainConfig().updated(
        **defaults | dict(given),
        model=start.info.model,
        tokenizer=start.info.tokenizer,
        vocabulary_size=len(start.vocabulary.target.pieces),
    )


def adapted(start: SavedModel, pairs: Sequence[Pair], config: TrainConfig, demonstration: bool) -> SavedModel:
    """`start` with an empty log, ready to learn from `pairs`. `demonstration`: they are the sample."""
    info = start.info
    longest = longest_source(piece_counts(pairs[:: len(pairs) // 20_000 + 1], start.vocabulary))
    info = msgspec.structs.replace(
        info.with_decoding(segment_pieces=max(longest, info.decoding.segment_pieces)),
        demonstration=info.demonstration or demonstration,
    )
    return replace(start, info=info, log=[])


def taught(info: ModelInfo, config: TrainConfig) -> ModelInfo:
    """`info` with the strategies and slots that training under `config` adds."""
    marked = [strategy for strategy in (*info.strategies, *config.teach) if strategy != "constrained"]
    return msgspec.structs.replace(
        info,
        strategies=(*dict.fromkeys(marked), "constrained"),
        blank_slots=info.blank_slots or "placeholder" in config.teach,
    )


def merged_lexicon(old: Lexicon, new: Lexicon) -> Lexicon:
    """A phrase's new renderings come before its old ones."""
    return old | {source: list(dict.fromkeys(new[source] + old.get(source, []))) for source in new}
