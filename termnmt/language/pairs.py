"""Language pairs, and working them out from file names and scripts."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import babel.localedata
import regex

from termnmt.errors import StrPath, TermnmtError

_UNSPACED = {"zh", "ja", "th", "lo", "km", "my", "yue"}
_CODE = r"[a-zA-Z]{2,3}(?:_[a-zA-Z0-9]{2,4})*"
_SCRIPTS = {"ja": r"[\p{Hiragana}\p{Katakana}]", "ko": r"\p{Hangul}", "th": r"\p{Thai}", "zh": r"\p{Han}"}
_CODE_IN_NAME = regex.compile(r"(?:^|[._])([a-z]{2})(?:[-_][A-Z][A-Za-z]+)?(?=\.|$)")
_PAIR_IN_NAME = regex.compile(
    r"(?<![A-Za-z])([a-z]{2}|[A-Z]{2})([-_][A-Z][A-Za-z]+)?(?:[-_2]|[-_]to[-_])([a-z]{2}|[A-Z]{2})"
    r"([-_](?:[A-Z]{2}|Han[st]))?(?![A-Za-z])"
)
_WORDS_IN_NAMES = {"am", "an", "as", "be", "id", "is", "my", "no", "or", "so", "to"}  # as in data_to.txt
_ENGLISH_WORDS = {"the", "and", "of", "you", "that", "is", "it", "with", "this", "to", "he", "what", "are"}


class Langs(NamedTuple):
    """Language codes such as `en`, or `zh_TW` with a variant."""

    source: str
    target: str

    @classmethod
    def parse(cls, pair: "str | Langs") -> "Langs":
        if isinstance(pair, Langs):
            return pair
        found = regex.fullmatch(f"({_CODE})-({_CODE})", pair)
        if not found:
            raise TermnmtError(f"{pair!r} is not a language pair; write it like en-zh or en-zh_TW")
        return cls(*(base_language(code) + "".join(code.partition("_")[1:]) for code in found.groups()))

    def __str__(self) -> str:
        return f"{self.source}-{self.target}"


@lru_cache(maxsize=256)
def base_language(code: str) -> str:
    """`zh` for `zh_CN` or `ZH-Hans`."""
    return code.replace("-", "_").partition("_")[0].lower()


@lru_cache(maxsize=256)
def uses_spaces(language: str) -> bool:
    return base_language(language) not in _UNSPACED


def language_of_file(path: StrPath) -> str | None:
    """The language that a name such as `train.de` or `dev_zh.txt` states."""
    for found in reversed(list(_CODE_IN_NAME.finditer(Path(path).name))):
        code, is_suffix = found[1], found[0].startswith(".")
        if babel.localedata.exists(code) and (is_suffix or code not in _WORDS_IN_NAMES):
            return code
    return None


def langs_of_file(path: StrPath) -> Langs | None:
    """The pair that a name such as `tm.en-de.tsv` or `en_US-pt_BR.csv` states."""
    for found in _PAIR_IN_NAME.finditer(Path(path).name, overlapped=True):
        source, target = found[1].lower(), found[3].lower()
        if source == target or found[1].isupper() != found[3].isupper() or {source, target} & _WORDS_IN_NAMES:
            continue
        is_region = source != "en" and babel.localedata.exists(f"{source}_{target.upper()}")  # as in pt-br
        if not is_region and all(map(babel.localedata.exists, (source, target))):
            return Langs(
                *((code + (found[n] or "")).replace("-", "_") for code, n in ((source, 2), (target, 4)))
            )
    return None


def language_of_text(lines: Sequence[str]) -> str | None:
    """The language that the script gives away; among those in Latin letters, only English."""
    text = " ".join(lines[:: len(lines) // 500 + 1])
    letters = len(regex.findall(r"\p{L}", text))
    for language, script in _SCRIPTS.items():
        if len(regex.findall(script, text)) > 0.1 * letters:
            return language
    words = regex.findall(r"\p{L}+", text.lower())
    common = [word for word in words if word in _ENGLISH_WORDS]
    # Dutch has "is" and "of" too, and Polish "to".
    is_english = len(common) > 0.08 * len(words) and sum(len(word) > 2 for word in common) > 0.2 * len(common)
    return "en" if is_english else None


def infer_language(lines: Sequence[str], paths: Iterable[StrPath | None] = ()) -> str | None:
    """From the text, or else from a file's name: `train.tr` may be short for "translation"."""
    named = (language_of_file(path) for path in paths if path)
    return language_of_text(lines) or next(filter(None, named), None)
