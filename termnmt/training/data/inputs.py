"""The files that a run learns from: naming them for a later command, and reading them."""

import hashlib
import os
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from termnmt.errors import StrPath
from termnmt.language.pairs import Langs
from termnmt.terms.glossary import Glossary
from termnmt.text.contest import default_folder
from termnmt.text.parallel import Data, Pair, ParallelText, read_corpus, read_pairs

_DIGEST_ROWS = 10_000  # encoded at a time

Paths = str | tuple[str, str]


class Texts(NamedTuple):
    corpus: ParallelText
    dev: list[Pair]
    glossary: Glossary

    def digests(self) -> dict[str, str]:
        terms = [(entry.source, entry.targets) for entry in self.glossary]
        parts: dict[str, Sequence[object]] = {
            "training data": self.corpus.pairs,
            "dev set": self.dev,
            "glossary": terms,
        }
        return {name: _digest(rows) for name, rows in parts.items()}


class Inputs(msgspec.Struct, frozen=True):
    """What is not given is None."""

    data: Paths | None = None
    dev: Paths | None = None
    terms: tuple[str, ...] | None = None
    langs: str | None = None
    encoding: str | None = None
    start_from: str | None = None
    back_translate: str | None = None

    def filled_from(self, other: "Inputs") -> "Inputs":
        given = {name: value for name, value in msgspec.structs.asdict(self).items() if value}
        return msgspec.structs.replace(other, **given)

    def read(self, glossary: Glossary | None, langs: Langs | None) -> Texts:
        """`glossary` and `langs` take the place of those named here."""
        corpus = read_corpus(self.data or default_folder(), langs or self.langs, self.encoding)
        dev = self.dev or (corpus.folder.parallel("dev", corpus.langs) if corpus.folder else None)
        if glossary is None:
            glossary = Glossary.load(*self.terms or (), langs=corpus.langs)
        return Texts(corpus, read_pairs(dev, self.encoding) if dev else [], glossary)

    def absolute(self) -> "Inputs":
        """The same files, from whatever working directory."""
        return msgspec.structs.replace(
            self,
            data=as_paths(self.data or default_folder(), absolute=True),
            dev=as_paths(self.dev, absolute=True),
            terms=self.terms and tuple(map(_absolute, self.terms)),
        )


def as_paths(data: Data | None, *, absolute: bool = False) -> Paths | None:
    name = _absolute if absolute else os.fspath
    if isinstance(data, tuple):
        return name(data[0]), name(data[1])
    return name(data) if data else None


def _absolute(path: StrPath) -> str:
    """Bytes that the locale could not decode are taken as UTF-8, since JSON cannot hold them."""
    return os.path.abspath(path).encode(errors="surrogateescape").decode(errors="replace")


def _digest(rows: Sequence[object]) -> str:
    digest = hashlib.sha256()
    for start in range(0, len(rows), _DIGEST_ROWS):
        digest.update(msgspec.json.encode(rows[start : start + _DIGEST_ROWS]))
    return digest.hexdigest()
