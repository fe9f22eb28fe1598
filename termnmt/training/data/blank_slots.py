"""The spans on which a model practises slots that show no text.

In translation such a slot holds code, an address, a format field or a name, which all act as nouns.
"""

import re
from collections.abc import Iterator

from termnmt.language.pairs import Langs, base_language, uses_spaces
from termnmt.language.words import Span, is_word_char

_ARTICLES = {
    "en": "the|an?",
    "de": "de[rnms]|die|das|ein(?:e[rnms]?)?",
    "fr": "les?|la|une?",
    "es": "el|los|las?|una?",
    "it": "il|lo|la|gli|le|un[ao]?",
    "nl": "de|het|een",
    "pt": "os?|as?|uma?",
}
_LATIN_WORDS = re.compile(r"[A-Za-z][A-Za-z\d]+(?:[ ._-][A-Z][A-Za-z\d]*)*")


class NounFinder:
    """Tells nouns and names by their surroundings, without a tagger."""

    def __init__(self, langs: Langs) -> None:
        articles = _ARTICLES.get(base_language(langs.source), "(?!)")
        self._article = re.compile(rf"\b(?:{articles}) $", re.IGNORECASE)
        self._both_spaced = uses_spaces(langs.source) and uses_spaces(langs.target)

    def article_start(self, source: str, start: int) -> int | None:
        """Where the article begins that stands right before `start`, if one does."""
        found = self._article.search(source, max(0, start - 8), start)
        return found.start() if found else None

    def is_name(self, source: str, start: int) -> bool:
        """Whether the word at `start` has a capital in the middle of a sentence."""
        return source[start].isupper() and source[max(0, start - 2) : start].strip()[-1:].isalpha()

    def copies(self, source: str, target: str) -> Iterator[tuple[Span, Span]]:
        """The Latin words that stand once in `source` and once in `target`, with their span in each.

        Between two languages with spaces they need a capital, since short words are often alike by chance.
        """
        for found in _LATIN_WORDS.finditer(target):
            word = found[0]
            if source.count(word) == target.count(word) == 1 and not (self._both_spaced and word.islower()):
                span = source.index(word), source.index(word) + len(word)
                if _is_whole(source, *span) and _is_whole(target, *found.span()):
                    yield span, found.span()


def _is_whole(text: str, start: int, end: int) -> bool:
    return not (is_word_char(text[start - 1 : start]) or is_word_char(text[end : end + 1]))
