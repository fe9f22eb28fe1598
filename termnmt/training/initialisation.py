"""A new model for a corpus: its tokenizers, its network and its first embeddings."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
import torch

from termnmt.config import TrainConfig
from termnmt.language.pairs import Langs, uses_spaces
from termnmt.models.factory import build_network
from termnmt.models.folder import SavedModel
from termnmt.models.info import DecodingDefaults, ModelInfo, Strategy
from termnmt.models.presets import Style, TransformerShape
from termnmt.models.tokenizers.base import Tokenizer
from termnmt.models.tokenizers.casing import lower_cased
from termnmt.models.tokenizers.subwords import Subwords
from termnmt.models.tokenizers.vocabulary import CASE_FRAME, NO_FRAME, Vocabulary
from termnmt.models.tokenizers.words import Units
from termnmt.terms.glossary import Glossary
from termnmt.text.parallel import Pair
from termnmt.training.validation import length_ratio, longest_source, piece_counts

_FEW_PAIRS = 5000  # with no more than these, even a word seen once gets a place

_MOST_LINKS = 150_000
_LIKENESS = 0.9  # the cosine with the translations' mean; the rest stays random, to tell synonyms apart


def new_model(
    pairs: Sequence[Pair], langs: Langs, config: TrainConfig, glossary: Glossary, demonstration: bool
) -> SavedModel:
    """`config` is complete. The vocabulary does not depend on the seed, so that runs can be ensembled."""
    assert config.model and config.dropout is not None
    terms = [entry.source for entry in glossary], [target for entry in glossary for target in entry.targets]
    style = config.model.style if isinstance(config.model, TransformerShape) else Style()
    frame = CASE_FRAME if style.case_feature and config.tokenizer == "subwords" else NO_FRAME
    sources = [lower_cased(source) if frame.case_feature else source for source, _ in pairs]
    sides, sizes = (
        (sources, [target for _, target in pairs]),
        (config.vocabulary_size, config.target_vocabulary_size or config.vocabulary_size),
    )
    with ThreadPoolExecutor(2) as pool:  # SentencePiece trains without the interpreter lock
        source, target = pool.map(_tokenizer, sides, langs, sizes, terms, [config] * 2)
    vocabulary = Vocabulary(source, target, langs, frame)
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
        frame=frame,
        blank_slots="placeholder" in config.teach,
    )
    network = build_network(
        config.model, vocabulary.size, vocabulary.target_size, config.dropout, config.seed
    )
    return SavedModel(info, vocabulary, network)


def _tokenizer(
    lines: Sequence[str], language: str, size: int, terms: Sequence[str], config: TrainConfig
) -> Tokenizer:
    spaced = uses_spaces(language)
    if config.tokenizer == "subwords":
        return Subwords.train(lines, size, spaced=spaced)
    return Units.train(
        (" " * spaced + line for line in lines),
        size,
        language,
        characters=config.tokenizer == "characters",
        min_frequency=config.min_frequency or (1 if len(lines) <= _FEW_PAIRS else 2),
        extra_words=() if spaced else terms,
    )


@torch.no_grad()
def initialise_embeddings(
    model: SavedModel, sources: Sequence[str], targets: Sequence[str], links: np.ndarray
) -> None:
    """Start each source piece's embedding near those of its translations, so that a short run learns sooner.

    `links` are rows of a pair's index, a source span and a target span.
    """
    vocabulary, table = model.vocabulary, model.network.embedding
    sample = links[:: len(links) // _MOST_LINKS + 1].tolist()
    weights: dict[tuple[int, int], float] = defaultdict(float)
    for (phrase, rendering), count in Counter(
        (sources[p][a:b], targets[p][c:d]) for p, a, b, c, d in sample
    ).items():
        read = vocabulary.source_pieces(vocabulary.source_space + phrase)
        written = vocabulary.encode_target(vocabulary.target_space + rendering)
        for pair in product(read, written):
            weights[pair] += count / (len(read) * len(written))
    if not weights:
        return
    read_ids, written_ids = torch.tensor(list(weights)).T
    shares = torch.tensor(list(weights.values()))[:, None]
    sums = torch.zeros_like(table).index_add_(0, read_ids, shares * table[written_ids])
    linked = read_ids.unique()
    means = torch.nn.functional.normalize(sums[linked]) * table.norm(dim=1).mean()
    table[linked] = _LIKENESS * means + (1 - _LIKENESS**2) ** 0.5 * table[linked]
