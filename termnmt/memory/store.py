"""A translation memory: past translations, and the look-up of those whose source is like a line."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import Indel

from termnmt.errors import StrPath, TermnmtError
from termnmt.language.pairs import Langs, base_language
from termnmt.memory.index import WordIndex
from termnmt.memory.reading import read_memory_file
from termnmt.memory.similarity import masked_tokens, similarity
from termnmt.runtime import without_garbage_collection
from termnmt.text.parallel import Pair

_LEAST_SIMILARITY = 0.6
_INDEX_SLACK = 0.8  # the index counts only words, so it may find two lines less alike than they are
_GROUPS, _MEMBERS = 4, 3  # how many of the index's groups are looked at, and how many texts of each
_LONGEST_COMPARED = 5_000  # characters; a longer line matches only its own text


class Match(NamedTuple):
    source: str
    target: str
    similarity: float  # 1 only if the source is the very line


class Memory:
    """Pairs of a source and its translation. Several threads may use one at once.

    Attributes:
        langs: Its direction, if that is known.
        left_out: How many entries of its files were "fuzzy", "obsolete" or "unreviewed".
    """

    def __init__(self, pairs: Iterable[Pair], langs: str | Langs | None = None) -> None:
        """Of several translations of one source, a later one is preferred."""
        self.langs = Langs.parse(langs) if langs else None
        self.left_out = Counter[str]()
        with without_garbage_collection():
            self._targets: dict[str, list[str]] = {}
            for pair in pairs:
                match pair:
                    case str(source), str(target):
                        if (source := source.strip()) and (target := target.strip()):
                            self._targets.setdefault(source, []).append(target)
                    case _:
                        raise TermnmtError("a Memory is made of pairs of texts; Memory.load reads a file")
            self._sources = list(reversed(self._targets))
            self._index = WordIndex(self._sources)

    @classmethod
    def load(cls, *paths: StrPath, langs: str | Langs | None = None, encoding: str | None = None) -> "Memory":
        """Read TMX, PO or XLIFF files, or files of pairs. A later file is preferred to an earlier one.

        Args:
            paths: The files.
            langs: The direction, as in "en-de". Without it, the first file must show it.
            encoding: In place of the one that a file declares or that is detected.
        """
        pairs: list[Pair] = []
        left_out = Counter[str]()
        pair = Langs.parse(langs) if langs else None
        with without_garbage_collection():
            for path in paths:
                own, pair, own_left_out = read_memory_file(path, pair, encoding)
                pairs += own
                left_out += own_left_out
        memory = cls(pairs, pair)
        memory.left_out = left_out
        return memory

    def __len__(self) -> int:
        return sum(map(len, self._targets.values()))

    def lookup(self, line: str, *, least: float = _LEAST_SIMILARITY, most: int = 3) -> list[Match]:
        """The pairs whose source is most like `line`, the best first.

        Args:
            line: A source text.
            least: The lowest similarity to return, above 0 and up to 1.
            most: How many to return at most.
        """
        if not 0 < least <= 1:
            raise TermnmtError(f"`least=` must be above 0 and at most 1, not {least}")
        line = line.strip()
        scores = {line: 1.0} if line in self._targets else {}
        if 0 < len(line) <= _LONGEST_COMPARED and (sources := self._similar_sources(line, least)):
            own = masked_tokens(line)
            scores = {source: similarity(own, masked_tokens(source)) for source in sources} | scores
        ranked = sorted(
            (source for source, score in scores.items() if score >= least),
            key=lambda source: (-scores[source], Indel.distance(line, source)),
        )
        return [
            Match(source, target, scores[source])
            for source in ranked[:most]
            for target in dict.fromkeys(reversed(self._targets[source]))
        ][:most]

    def _similar_sources(self, line: str, least: float) -> list[str]:
        found = []
        for group in self._index.nearest(line, _INDEX_SLACK * least, _GROUPS):
            sources = [self._sources[number] for number in group]
            found += [one[0] for one in process.extract(line, sources, scorer=Indel.distance, limit=_MEMBERS)]
        return found


Memories = Memory | StrPath | Sequence[StrPath] | None


def as_memory(memory: Memories, langs: Langs) -> Memory | None:
    """What a caller passed as `memory=`, loaded if it names files, for a model that translates `langs`."""
    if isinstance(memory, Memory):
        if memory.langs and [*map(base_language, memory.langs)] != [*map(base_language, langs)]:
            raise TermnmtError(f"the memory is for {memory.langs}, but the model translates {langs}")
        return memory
    paths = [] if memory is None else memory if isinstance(memory, list | tuple) else [memory]
    if not all(isinstance(path, str | os.PathLike) for path in paths):
        raise TermnmtError("`memory=` must be a Memory, a path or a list of paths")
    return Memory.load(*paths, langs=langs) if paths else None
