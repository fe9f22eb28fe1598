"""Counting the lines and words of a corpus, and how far a vocabulary would reach."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from termnmt.errors import TermnmtError
from termnmt.language.pairs import Langs
from termnmt.language.wording import counted
from termnmt.language.words import tidy, word_splitter
from termnmt.text.files import read_lines
from termnmt.text.parallel import Data, read_corpus

_VOCABULARY_SIZES = (100, 1000, 2000, 5000, 10_000, 20_000, 50_000)


class Side(NamedTuple):
    """One language of one part: train, dev or test."""

    part: str
    language: str
    lengths: pd.Series  # words in each line
    frequencies: pd.Series  # by word, the commonest first

    def share_in(self, vocabulary: pd.Index) -> float:
        """The share of running words that `vocabulary` holds."""
        return self.frequencies[self.frequencies.index.isin(vocabulary)].sum() / self.frequencies.sum()


@dataclass(frozen=True)
class CorpusStats:
    langs: Langs
    pairs: int
    duplicates: int  # pairs that repeat an earlier one
    incomplete: int  # pairs with an empty side
    source: list[Side]  # train comes first
    target: list[Side]

    @property
    def counts(self) -> pd.DataFrame:
        """By language and part. `unknown` is the share of running words that training lacks."""
        rows = [
            {
                "language": side.language,
                "part": side.part,
                "lines": len(side.lengths),
                "words": side.lengths.sum(),
                "distinct": len(side.frequencies),
                "seen once": (side.frequencies == 1).sum(),
                "mean length": side.lengths.mean(),
                "longest": side.lengths.max(),
                "unknown": None if side is sides[0] else 1 - side.share_in(sides[0].frequencies.index),
            }
            for sides in (self.source, self.target)
            for side in sides
        ]
        return pd.DataFrame(rows).astype({"unknown": float}).set_index(["language", "part"])

    @property
    def coverage(self) -> pd.DataFrame:
        """The share of running words among the n commonest training words, with a column for each n."""
        largest = max(len(sides[0].frequencies) for sides in (self.source, self.target))
        sizes = [size for size in _VOCABULARY_SIZES if size < largest] + [largest]
        rows = [
            [side.share_in(sides[0].frequencies.index[:size]) for size in sizes]
            for sides in (self.source, self.target)
            for side in sides
        ]
        return pd.DataFrame(rows, self.counts.index, sizes)

    def __str__(self) -> str:
        formats = {"mean length": "{:.1f}".format, "unknown": "{:.2%}".format}
        counts = self.counts.dropna(axis="columns", how="all")
        counts_text = counts.to_string(
            formatters={name: formats.get(name, "{:,}".format) for name in counts}, na_rep="-", col_space=8
        )
        coverage = self.coverage.rename(columns="{:,}".format).to_string(float_format="{:.1%}".format)
        text = (
            f"{counted(self.pairs, f'{self.langs} training pair')}: {self.duplicates:,} repeated, "
            f"{self.incomplete:,} with an empty side\n\n{counts_text}\n\n"
            f"Running words covered by a vocabulary of the commonest training words\n{coverage}"
        )
        return "\n".join(line.rstrip() for line in text.split("\n"))


def corpus_stats(data: Data, langs: str | Langs | None = None, encoding: str | None = None) -> CorpusStats:
    """Describe a file of pairs, a (source, target) tuple of files, or a folder with dev and test files.

    `langs` and `encoding` are detected unless they are given.
    """
    pairs, pair, folder = read_corpus(data, langs, encoding)
    sides = []
    for language, lines in zip(pair, zip(*pairs)):
        parts = [_count("train", language, lines)]
        if parts[0].frequencies.empty:
            raise TermnmtError(f"holds no {language} text", data[0] if isinstance(data, tuple) else data)
        for part in ("dev", "test"):
            if folder and (path := folder.file(part, language)):
                parts.append(_count(part, language, read_lines(path, encoding)))
        sides.append([side for side in parts if not side.frequencies.empty])
    incomplete = sum(not (source.strip() and target.strip()) for source, target in pairs)
    return CorpusStats(pair, len(pairs), len(pairs) - len(set(pairs)), incomplete, *sides)


def _count(part: str, language: str, lines: Sequence[str]) -> Side:
    splitter, frequencies, lengths = word_splitter(language), Counter[str](), []
    for line in lines:
        text = tidy(line, language)
        words = [text[start:end] for start, end in splitter.spans(text)]
        frequencies.update(words)
        lengths.append(len(words))
    return Side(part, language, pd.Series(lengths), pd.Series(dict(frequencies.most_common())))
