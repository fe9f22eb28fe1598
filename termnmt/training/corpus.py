"""Cleaning the training pairs, and holding some out."""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import median

from termnmt.config import TrainConfig
from termnmt.text.languages import Langs, uses_spaces
from termnmt.text.parallel import Pair
from termnmt.text.punctuation import Punctuation
from termnmt.text.words import tidy
from termnmt.training.subtitles import without_one_sided_directions

_MISMATCH = 3.0  # how far a pair's length ratio may be from the corpus's


def clean(pairs: Sequence[Pair], langs: Langs, config: TrainConfig) -> tuple[list[Pair], Counter[str]]:
    """The pairs worth learning from, tidied, and how many were dropped for each reason."""
    tidied = [
        (tidy(source, langs.source).strip(), tidy(target, langs.target).strip()) for source, target in pairs
    ]
    if config.clean_subtitles:
        tidied = list(map(without_one_sided_directions, tidied))
    if not uses_spaces(langs.target):  # one style, so that the model does not mix them
        punctuation = Punctuation(target for _, target in tidied[:: len(tidied) // 10_000 + 1])
        tidied = [(source, punctuation.apply(target)) for source, target in tidied]
    ratio = median([len(target) / len(source) for source, target in tidied if source and target] or [1])
    # A word is about 6 characters with its space, or 2 in a script without spaces.
    source_word, target_word = (6 if uses_spaces(language) else 2 for language in langs)
    kept: dict[Pair, None] = {}
    dropped = Counter[str]()
    for source, target in tidied:
        # One word of slack keeps short pairs, whose ratios vary most.
        balance = (len(target) + target_word) / (len(source) * ratio + target_word)
        if not (source and target):
            dropped["empty"] += 1
        elif (source, target) in kept:
            dropped["duplicate"] += 1
        elif len(source) > config.max_words * source_word or len(target) > config.max_words * target_word:
            dropped["overlong"] += 1
        elif not 1 / _MISMATCH < balance < _MISMATCH:
            dropped["mismatched in length"] += 1
        else:
            kept[source, target] = None
    return list(kept), dropped


def hold_out(
    pairs: Sequence[Pair], size: int, rng: random.Random, like: Sequence[Pair] = ()
) -> tuple[list[Pair], list[Pair]]:
    """The rest and about `size` pairs, with no source on both sides and lengths like those of `like`."""

    def length_class(pair: Pair) -> int:
        return int(2 * math.log(1 + len(pair[0])))

    by_length = defaultdict(list)
    for pair in pairs:
        by_length[length_class(pair)].append(pair)
    held = []
    for length, count in Counter(map(length_class, rng.choices(like or pairs, k=size))).items():
        held += rng.sample(by_length[length], min(count, math.ceil(len(by_length[length]) / 10)))
    sources = {source for source, _ in held}
    rng.shuffle(held)
    return [pair for pair in pairs if pair[0] not in sources], held
