"""What counts as a word, in scripts with and without spaces."""

import re
import unicodedata
import warnings
from collections.abc import Iterable
from functools import cache
from itertools import accumulate
from typing import Any

import regex

from termnmt.language.pairs import base_language, uses_spaces

Span = tuple[int, int]

# Scripts in which a word may touch its neighbours. Korean is among them for its particles.
_TOUCHING = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD_CHAR = rf"[[\p{{L}}\p{{Nd}}\p{{M}}_\xad]--[{_TOUCHING}]]"
_TOUCHING_CHAR = regex.compile(f"[{_TOUCHING}]")
_IS_WORD_CHAR = regex.compile(_WORD_CHAR, regex.V1)

# A token is a run of word characters, with the tail of "can't", "C++" or "C#", or any other character.
_TAIL = rf"(?:(?<=[nN])['’][tT]\b|[+＋]{{2}}(?![A-Za-z])|[#＃](?!{_WORD_CHAR}))?"
TOKEN = regex.compile(rf"{_WORD_CHAR}+{_TAIL}|[^\s\x1c-\x1f\u200b\ufeff]\p{{M}}*", regex.V1)
_ASCII_TOKEN = re.compile(r"\w+(?:(?<=[nN])'[tT]\b|\+\+(?![A-Za-z])|#(?!\w))?|\S")  # the same, but faster

LAYOUT = re.compile(r"[\t\n\v\f\r\x1c-\x1e\x85\u2028\u2029]")  # white space that ends a cell or a line

_WIDE = r"[\p{Han}\p{Hiragana}\p{Katakana}\u3001-\u303f\uff01-\uff20]"
_SPACE_BESIDE_WIDE = regex.compile(f" (?:(?={_WIDE})|(?<={_WIDE} ))")
_IN_NUMBERS = frozenset(".,:")
_SPACES = regex.compile(r"\s+")


def tokens(text: str) -> list[str]:
    return _ASCII_TOKEN.findall(text) if text.isascii() else TOKEN.findall(text)


@cache
def is_word_char(char: str) -> bool:
    """Whether `char` is a letter or digit of a script that puts spaces between words."""
    return _IS_WORD_CHAR.match(char) is not None


@cache
def is_touching_char(char: str) -> bool:
    return _TOUCHING_CHAR.match(char) is not None


def glued(left: str, right: str) -> bool:
    """Whether `left + right` would run two words or numbers into one. A number may take a suffix: 21st."""
    if not (is_word_char(left[-1:]) and is_word_char(right[:1])):
        return _one_number(left, right)
    return right[0].isdigit() or any(char.isalpha() for char in left)


def join_apart(left: str, right: str) -> str:
    """`left + right`, with a space between them where two words would touch."""
    touch = (is_word_char(left[-1:]) and is_word_char(right[:1])) or _one_number(left, right)
    return f"{left} {right}" if touch else left + right


def _one_number(left: str, right: str) -> bool:
    """As are "1," and "5", or "20" and ",000"."""
    if right[:1].isdigit():
        return left[-1:] in _IN_NUMBERS and left[-2:-1].isdigit()
    return right[:1] in _IN_NUMBERS and right[1:2].isdigit() and left[-1:].isdigit()


def tidy(text: str, language: str) -> str:
    """Text as a model sees it: composed, with single spaces, and none beside Chinese characters."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text)
    if "  " in text or not text.isprintable():
        text = _SPACES.sub(" ", text.encode(errors="replace").decode())  # lone surrogates become "?"
    return _SPACE_BESIDE_WIDE.sub("", text) if " " in text and not uses_spaces(language) else text


class WordSplitter:
    """Finds words: with jieba in Chinese, where `extra_words` join its dictionary, else as tokens."""

    def __init__(self, language: str, extra_words: Iterable[str] | None = None) -> None:
        self._is_chinese = base_language(language) == "zh"
        self._jieba = _load_jieba(extra_words) if self._is_chinese and extra_words is not None else None

    def spans(self, text: str) -> list[Span]:
        if not self._is_chinese:
            return [token.span() for token in TOKEN.finditer(text)]
        words = self._jieba.lcut(text, HMM=False) if self._jieba else chinese_words(text)
        ends = accumulate(map(len, words))
        return [(end - len(word), end) for word, end in zip(words, ends) if not word.isspace()]


def chinese_words(text: str) -> list[str]:
    """Words and spaces, by jieba's Rust port, which is several times faster but takes no new words."""
    import rjieba

    return rjieba.cut(text.encode(errors="replace").decode(), hmm=False)


@cache
def word_splitter(language: str) -> WordSplitter:
    return WordSplitter(language)


def _load_jieba(extra_words: Iterable[str]) -> Any:
    with warnings.catch_warnings(action="ignore"):
        import jieba

    # Not initialize(), which logs and keeps a cache in the shared temporary folder, to no gain.
    tokenizer = jieba.Tokenizer()
    tokenizer.FREQ, tokenizer.total = tokenizer.gen_pfdict(tokenizer.get_dict_file())
    tokenizer.initialized = True
    for word in extra_words:
        # Common enough to beat its own parts, too rare to break up a longer word.
        tokenizer.add_word(word, max(tokenizer.FREQ.get(word, 0), 2000))
    return tokenizer
