"""Dictionary forms of words, by simplemma."""

import re
from collections.abc import Mapping
from functools import cache, lru_cache

from termnmt.language.pairs import base_language

# Plurals that simplemma takes for verbs or leaves alone, and words that only look like plurals.
_SINGULARS = {
    "axes": "axis",
    "calves": "calf",
    "diagnoses": "diagnosis",
    "halves": "half",
    "leaves": "leaf",
    "lives": "life",
    "mules": "mule",
    "people": "person",
    "poles": "pole",
    "sales": "sale",
    "shelves": "shelf",
} | {
    word: word
    for word in re.findall(
        r"\w+",
        """capita cola cornea customs does earnings goods has maria media odds opera premises proceedings
        savings surroundings thanks trivia was""",
    )
}
_IRREGULAR_PLURAL = re.compile(r"(?:men|children|oxen|[lm]ice|feet|teeth|geese|people|[aix]|ae)$")


@cache
def inflects(language: str) -> bool:
    """Whether lemmas are known for the language."""
    from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

    return base_language(language) in SUPPORTED_LANGUAGES


@lru_cache(maxsize=1 << 17)
def lemma(word: str, language: str) -> str:
    if len(word) < 3 or not word.isalpha() or not inflects(language):
        return word
    import simplemma

    language = base_language(language)
    found = simplemma.lemmatize(word, lang=language)
    if language == "en" and found == word and word.lower() not in _english():
        return word if word.endswith(("us", "sis")) else _unlisted_singular(word)
    return found


def singular(word: str) -> str:
    """Of an English word in lower case. Other inflections stay: "training" is not about a train."""
    if len(word) < 3 or not word.isalpha() or not (word[-1] == "s" or _IRREGULAR_PLURAL.search(word)):
        return word
    found = _SINGULARS.get(word) or _english().get(word)
    if found is None:
        return _unlisted_singular(word)
    if found == word:
        return _english().get(word.title(), word).lower()  # Americans
    return word[:-1] if word.endswith("ings") else found.lower()


def is_plural(form: str, word: str) -> bool:
    """Of English words in lower case. Spelling has a say, since "bases" and "lenses" have two singulars."""
    if (found := singular(form)) == form:
        return False
    if word.endswith(("y", "is")):
        return found == word or form == (word[:-1] + "ies" if word[-1] == "y" else word[:-2] + "es")
    return found == word or (form == word + "es" and len(word) > 2 and word.endswith(("s", "x", "ch", "sh")))


def plural_stem(word: str) -> str:
    """The same for any two words that `is_plural` relates, and for some that it does not."""
    return singular(word).rstrip("eisy") or word[:1]


def is_english_name(word: str) -> bool:
    """Whether a capitalised word is one in its own right: Williams is not the plural of William."""
    return _english().get(word) == word


def _unlisted_singular(word: str) -> str:
    """Glossaries are full of nouns that no dictionary has: "tokenizers", "APIs"."""
    if word.endswith(("sses", "ches", "shes", "xes", "ruses")):
        return word[:-2]
    if word.endswith("ies"):
        return word[:-3] + "y"
    return word if word.endswith("ss") else word.removesuffix("s")


@cache
def _english() -> Mapping[str, str]:
    from simplemma.strategies.dictionaries.dictionary_factory import DEFAULT_DICTIONARY_FACTORY

    return DEFAULT_DICTIONARY_FACTORY.get_dictionary("en")
