"""A new, untrained model for a corpus."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import torch

from termnmt.config import DecodingDefaults, Strategy, TrainConfig
from termnmt.model_info import ModelInfo
from termnmt.models.factory import build_network
from termnmt.store import SavedModel
from termnmt.terms.glossary import Glossary
from termnmt.text.languages import Langs, uses_spaces
from termnmt.text.parallel import Pair
from termnmt.text.pieces import Tokenizer
from termnmt.text.subwords import Subwords
from termnmt.text.units import Units
from termnmt.text.vocabulary import Vocabulary
from termnmt.training.validation import length_ratio, longest_source, piece_counts

_FEW_PAIRS = 5000  # with no more than these, even a word seen once gets a place


def new_model(
    pairs: Sequence[Pair], langs: Langs, config: TrainConfig, glossary: Glossary, demonstration: bool
) -> SavedModel:
    """`config` is complete. The vocabulary does not depend on the seed, so that runs can be ensembled."""
    assert config.model and config.dropout is not None
    terms = [entry.source for entry in glossary], [target for entry in glossary for target in entry.targets]
    sides = [source for source, _ in pairs], [target for _, target in pairs]
    with ThreadPoolExecutor(2) as pool:  # SentencePiece trains without the interpreter lock
        source, target = pool.map(_tokenizer, sides, langs, terms, [config] * 2)
    vocabulary = Vocabulary(source, target, langs)
    lengths = piece_counts(pairs[:: len(pairs) // 20_000 + 1], vocabulary)
    longest = longest_source(lengths)
    decoding = DecodingDefaults(
        length_ratio(lengths), length_reward=2.0, clause_pieces=longest, segment_pieces=longest
    )
    strategies: tuple[Strategy, ...] = (*dict.fromkeys(config.teach), "constrained")
    info = ModelInfo(
        model=config.model,
        tokenizer=config.tokenizer,
        langs=langs,
        strategies=strategies,
        decoding=decoding,
        demonstration=demonstration,
    )
    torch.manual_seed(config.seed)
    return SavedModel(
        info, vocabulary, build_network(config.model, vocabulary.size, vocabulary.target_size, config.dropout)
    )


def _tokenizer(lines: Sequence[str], language: str, terms: Sequence[str], config: TrainConfig) -> Tokenizer:
    assert config.vocabulary_size
    spaced = uses_spaces(language)
    if config.tokenizer == "subwords":
        return Subwords.train(lines, config.vocabulary_size, spaced=spaced)
    return Units.train(
        (" " * spaced + line for line in lines),
        config.vocabulary_size,
        language,
        characters=config.tokenizer == "characters",
        min_frequency=config.min_frequency or (1 if len(lines) <= _FEW_PAIRS else 2),
        extra_words=() if spaced else terms,
    )
