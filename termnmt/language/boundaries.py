"""Word boundaries in Chinese and Japanese, so that a term does not match inside a longer word."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

import regex

from termnmt.language.words import WordSplitter

# Longer terms are phrases, not words, and jieba's time grows with the square of a word's length.
_LONGEST_WORD = 32
_HAN_RUN = re.compile("[\u3400-\u9fff]{2,}")
_HAN_PAIR = re.compile("[\u3400-\u9fff]{2}")
# jieba has words such as 亿港元, whose first part belongs to the number before it.
_SCALED_NUMBER = re.compile(r"(?<=\d) ?[百千万亿兆]+")
# Sudachi refuses a text of more than 48 kB, so a very long run without punctuation is cut.
_JAPANESE_RUN = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}ーｰﾞﾟ\u3099\u309a]{2,2000}")


class ChineseBoundaries:
    """By jieba, with `terms` added to its dictionary. Traditional text is cut as its Simplified form is."""

    def __init__(self, terms: Iterable[str]) -> None:
        self._splitter = WordSplitter("zh", (_simplified(t) for t in terms if len(t) <= _LONGEST_WORD))

    def inside_words(self, line: str) -> Iterator[int]:
        """The offsets in `line` that lie between two Chinese characters of one word."""
        text = _simplified(line)
        units = {number.end() for number in _SCALED_NUMBER.finditer(text)}
        for start, end in self._splitter.spans(text):
            yield from (n for n in range(start + 1, end) if n not in units and _HAN_PAIR.match(line, n - 1))


class JapaneseBoundaries:
    """By Sudachi's shortest units. `terms` help to divide the words that its dictionary lacks."""

    def __init__(self, terms: Iterable[str]) -> None:
        self._terms = set(terms)

    def inside_words(self, line: str) -> Iterator[int]:
        """The offsets in `line` that lie between two kanji or kana of one word."""
        tokenizer = _sudachi().tokenizer("A")  # one for each call, since threads cannot share it
        for run in _JAPANESE_RUN.finditer(line):
            for word in tokenizer.tokenize(run[0]):
                text, start = run[0][word.begin() : word.end()], run.start() + word.begin()
                places = range(1, len(text))
                yield from (start + n for n in places if not (word.is_oov() and self._divides(text, n)))

    def _divides(self, word: str, place: int) -> bool:
        """Whether a term stands on one side of `place`, and a term or a known word on the other."""
        if not (1 < place <= _LONGEST_WORD and 1 < len(word) - place <= _LONGEST_WORD):
            return False
        others = [part for part in (word[:place], word[place:]) if part not in self._terms]
        return not others or (len(others) == 1 and len(_sudachi().lookup(others[0])) > 0)


def _simplified(text: str) -> str:
    """`text` in Simplified characters, each at its old offset."""

    def convert(run: re.Match[str]) -> str:
        converted = _opencc().convert(run[0])
        return converted if len(converted) == len(run[0]) else run[0]

    return _HAN_RUN.sub(convert, text)


@cache
def _opencc() -> Any:
    import opencc

    return opencc.OpenCC("t2s")


@cache
def _sudachi() -> Any:
    import sudachipy

    return sudachipy.Dictionary(dict="small")
