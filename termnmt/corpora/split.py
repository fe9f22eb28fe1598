"""Splitting pairs into train, dev and test sets that share no source sentence."""

import logging
import random
import unicodedata
from collections import Counter
from typing import NamedTuple

from termnmt.errors import StrPath, TermnmtError
from termnmt.language.pairs import Langs, base_language
from termnmt.language.wording import counted
from termnmt.text.files import read_bytes
from termnmt.text.parallel import Data, Pair, read_corpus
from termnmt.text.transaction import check_new_folder, write_new_folder

logger = logging.getLogger(__name__)

_DEFAULT_SHARE, _DEFAULT_MOST = 0.05, 1000


class Split(NamedTuple):
    train: list[Pair]
    dev: list[Pair]
    test: list[Pair]


def split_corpus(
    data: Data,
    output: StrPath,
    *,
    dev: float | None = None,
    test: float | None = None,
    seed: int = 1,
    langs: str | Langs | None = None,
    encoding: str | None = None,
) -> Split:
    """Write the pairs of `data` to the new or empty folder `output`, in the contest's layout.

    `data` is a file of pairs, a (source, target) tuple of files or a contest folder. `dev` and `test` are
    numbers of pairs or, below 1, shares; `seed` decides which pairs they get. `langs` and `encoding` are
    detected unless they are given.
    """
    check_new_folder(output)
    pairs, pair, folder = read_corpus(data, langs, encoding)
    source, target = map(base_language, pair)
    if source == target or len(source + target) != 4:
        raise TermnmtError(f"the contest's layout needs two different two-letter languages, not {pair}")
    if folder and any(part != "train" for part, _ in folder.sides):
        logger.warning("only the training pairs of %s are split, not its dev and test files.", folder.path)
    split = split_pairs(pairs, dev, test, seed)

    texts = {"train.txt": ["\t".join(side.replace("\t", " ") for side in row) for row in split.train]}
    for part, held in (("dev", split.dev), ("test", split.test)):
        texts |= {f"{part}_{code}.txt": list(lines) for code, lines in zip((source, target), zip(*held))}
    files = {name: "".join(line + "\n" for line in lines).encode() for name, lines in texts.items()}
    # Even an empty dictionary is written, because its name records the direction.
    dictionaries = folder.dictionaries if folder else []
    files[f"{source}-{target}.dic"] = next(
        (read_bytes(path) for path in dictionaries if path.stem == f"{source}-{target}"), b""
    )
    write_new_folder(output, files)
    return split


def split_pairs(
    pairs: list[Pair], dev: float | None = None, test: float | None = None, seed: int = 1
) -> Split:
    """`dev` and `test` are numbers of `pairs` or, below 1, shares; `seed` decides which pairs they get.

    Pairs keep their order, and those with an empty side go to the training set.
    """
    keys = [_source_key(source) for source, _ in pairs]
    incomplete = {key for key, (_, target) in zip(keys, pairs) if not (key and target.strip())}
    groups = [(key, size) for key, size in Counter(keys).items() if key not in incomplete]
    random.Random(seed).shuffle(groups)

    wanted = {"dev": _count(dev, len(pairs)), "test": _count(test, len(pairs))}
    room, held = dict(wanted), {}
    for key, size in groups:
        if part := next((part for part in room if size <= room[part]), None):
            held[key] = part
            room[part] -= size
    if len(held) == len(groups):
        raise TermnmtError(
            f"taking {wanted['dev']:,} for dev and {wanted['test']:,} for test from "
            f"{counted(len(pairs), 'pair')} leaves nothing to train on; lower `dev=` and `test=`"
        )
    for part in filter(room.get, room):
        logger.warning(f"{part} is {room[part]:,} short, since pairs with the same source stay together.")

    split = Split([], [], [])
    for key, pair in zip(keys, pairs):
        getattr(split, held.get(key, "train")).append(pair)
    return split


def _source_key(source: str) -> str:
    """The same for sentences that differ only in case, spacing or character width."""
    return "".join(unicodedata.normalize("NFKC", source).casefold().split())


def _count(size: float | None, total: int) -> int:
    if size is None:
        return min(_count(_DEFAULT_SHARE, total), _DEFAULT_MOST)
    if 0 < size < 1:
        return max(1, round(size * total))
    if size < 0 or not float(size).is_integer():
        raise TermnmtError(f"{size:g} is neither a number of pairs nor a share below 1")
    return int(size)
