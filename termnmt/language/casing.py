"""Telling names from ordinary words, and capitals that only mark a heading."""

import re
from collections.abc import Callable, Iterator

import regex

from termnmt.language.lemmas import dictionary_form, inflects
from termnmt.language.pairs import base_language
from termnmt.language.words import Span

_CAPITALISED_NOUNS = {"de", "lb"}
_WORD = regex.compile(r"(?<![\p{L}\p{M}\d'’])[\p{L}\p{M}]+(?![\p{L}\p{M}\d])")
_WITH_CAPITAL = regex.compile(r"(?<![\p{L}\p{M}\d])\p{Ll}?\p{Lu}[\p{L}\p{M}]+(?![\p{L}\p{M}\d]|['’][tT]\b)")
_LOWER_CASE_WORD = re.compile(r"\b[a-z]{5}")
_SHORT_WORD = 4  # letters; Title Case leaves such words in lower case


def ordinary_case(text: str, language: str) -> str:
    """Text in capitals or Title Case as an ordinary sentence of the same length; other text as it is."""
    if _LOWER_CASE_WORD.search(text) or not inflects(language):
        return text
    later = [word[0] for word in _WORD.finditer(text) if not _begins_sentence(word)]
    capitals = sum(word[0].isupper() for word in later)
    is_title = capitals > max(1, len(later) / 2) and not text.endswith(".")
    is_title &= base_language(language) not in _CAPITALISED_NOUNS
    is_shouted = text.isupper() and (bool(later) or len(text) > _SHORT_WORD)
    if not (is_shouted or is_title):
        return text

    def lowered(found: regex.Match[str]) -> str:
        word = found[0]
        if len(word.lower()) != len(word) or word == "I" or not (is_shouted or word.istitle()):
            return word
        if not is_shouted and dictionary_form(word, language) == word:  # it may be a name
            return word
        if word.endswith("N") and found.string[found.end() : found.end() + 2] in ("'T", "’T"):
            return word.title() if _begins_sentence(found) else word.lower()
        form = dictionary_form(word.lower(), language) or dictionary_form(word.title(), language)
        if len(word) > 1 and (not form or form.isupper()):
            return word.title() if len(word) > _SHORT_WORD else word
        return word.title() if _begins_sentence(found) or (form or "")[:1].isupper() else word.lower()

    return re.sub(r"(?<=[a-zI]['’])[A-Z]+\b", lambda tail: tail[0].lower(), _WORD.sub(lowered, text))


def unknown_names(text: str, language: str, knows: Callable[[str], bool]) -> Iterator[Span]:
    """Runs of names and acronyms, such as "Ada Lovelace", in which `knows` denies at least one."""
    words = list(_WITH_CAPITAL.finditer(text))
    if all(knows(word[0]) for word in words):
        return
    runs: list[list[regex.Match[str]]] = []
    for word in (word for word in words if _is_name(word, language)):
        if runs and text[runs[-1][-1].end() : word.start()] in (" ", "-"):
            runs[-1].append(word)
        else:
            runs.append([word])
    yield from ((run[0].start(), run[-1].end()) for run in runs if not all(knows(word[0]) for word in run))


def _begins_sentence(word: regex.Match[str]) -> bool:
    before = word.string[max(0, word.start() - 4) : word.start()].rstrip(' "“‘(-#>*')
    return not before or before[-1] in ".!?:\t"


def _is_name(found: regex.Match[str], language: str) -> bool:
    word = found[0]
    if not word.istitle():  # NASA, iPhone
        return not found.string.isupper() or len(word) <= _SHORT_WORD
    if base_language(language) in _CAPITALISED_NOUNS:
        return False
    is_first = _begins_sentence(found)
    if not inflects(language):  # without a dictionary, a sentence's first word cannot be told from a name
        return not is_first
    is_ordinary = (dictionary_form(word.lower(), language) or "").islower()
    return not is_ordinary or (not is_first and dictionary_form(word, language) == word)
