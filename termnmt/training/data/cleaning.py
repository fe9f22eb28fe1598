"""Cleaning the training pairs, and holding some out."""

import math
import random
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import median

from termnmt.config import TrainConfig
from termnmt.language.pairs import Langs, uses_spaces
from termnmt.language.punctuation import Punctuation
from termnmt.language.words import tidy
from termnmt.text.parallel import Pair

_MISMATCH = 3.0  # how far a pair's length ratio may be from the corpus's

_DIRECTIONS = (
    r"laugh\w*|applau\w*|cheer\w*|clapping|music\w*|sings|singing|sighs?|video|audio|recording|inaudible"
    r"|gelächter|lachen|beifall|musik|rires?|risas?|aplausos|musique|música"
    r"|笑|掌声|掌聲|鼓掌|拍手|欢呼|歡呼|音乐|音樂|歌声|叹气|视频|录像|录音"
)
_REMARK = re.compile(r"\s?[(（\[【]([^()（）\[\]【】]{1,30})[)）\]】]")
_DIRECTION = re.compile(
    rf"(?:\w+ )?(?:{_DIRECTIONS})(?:[ ,]+\w+){{0,2}}|\w{{0,3}}(?:{_DIRECTIONS})[\w，、]{{0,3}}", re.IGNORECASE
)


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


def without_one_sided_directions(pair: Pair) -> Pair:
    """(Applause) or （笑声） goes if the other side has no remark in brackets at all."""
    source, target = pair
    if bool(_REMARK.search(source)) == bool(_REMARK.search(target)):
        return pair
    source, target = (
        _REMARK.sub(lambda remark: "" if _DIRECTION.fullmatch(remark[1].strip()) else remark[0], side).strip()
        for side in pair
    )
    return source, target
