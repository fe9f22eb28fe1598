"""Dictionary forms of words, by simplemma."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cache, lru_cache
from itertools import islice, takewhile
from typing import Any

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
_LAST_WORD = re.compile(r"(?<![^\W\d_])[^\W\d_]{3,60}$")
_PLURAL_ENDINGS = {"de": "er e en s n", "nl": "en s", "fr": "s x"} | dict.fromkeys(("en", "es", "pt"), "s es")
_COMPOUNDING = {"da", "de", "et", "fi", "hu", "is", "lb", "nb", "nl", "nn", "sv"}
_LINKS = ("", "s", "n", "e", "en", "es")  # between the parts of a compound
_SURELY_A_WORD = 9  # letters; the rest of a compound may be another, which no dictionary lists
_SAMPLING, _ENDINGS, _MOST_FORMS = 97, 60, 8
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
    language = base_language(language)
    found = _lemmatizer().lemmatize(word, language)
    if language == "en" and found == word and word.lower() not in _english():
        return word if word.endswith(("us", "sis")) else _unlisted_singular(word)
    return found


def dictionary_form(word: str, language: str) -> str | None:
    """The lemma of exactly this spelling, if the dictionary lists it."""
    return _dictionary(base_language(language)).get(word) if inflects(language) else None


@lru_cache(maxsize=1 << 14)
def inflected_forms(text: str, language: str) -> tuple[str, ...]:
    """`text`, and the same with each other ending that its last word takes.

    A compound that the dictionary lacks takes the endings of its last part, and a loan word may take -s.
    """
    if not (inflects(language) and (found := _LAST_WORD.search(text)) and found[0][1:].islower()):
        return (text,)
    word = found[0]
    tails = (word[start:] for start in range(len(word) - 3 if base_language(language) in _COMPOUNDING else 0))
    spelled = (form for tail in [word, *tails] for form in (tail, tail.capitalize()))
    head = next((form for form in spelled if dictionary_form(form, language)), "")
    base, stem = dictionary_form(head, language), text[: len(text) - len(head) + 1]
    guesses = (head[: len(head) - cut] + ending for cut, ending in _endings(base_language(language)))
    forms = [
        stem + form[1:]
        for form in guesses
        if head and len(form) > 2 and dictionary_form(form, language) == base
    ]
    if len(set(forms)) < 2 and not dictionary_form(word + "s", language):
        forms.append(text + "s")
    return tuple(dict.fromkeys([text, *forms]))[:_MOST_FORMS]


def plural(noun: str, language: str) -> str:
    """A likely plural, by the language's usual endings; or else `noun` itself."""
    forms = inflected_forms(noun, language)
    if base_language(language) == "de" and noun.endswith(("er", "el", "en")) and noun + "s" in forms:
        return noun  # Fehler, but Nummern
    guesses = (noun + ending for ending in _PLURAL_ENDINGS.get(base_language(language), "").split())
    return next((guess for guess in guesses if guess in forms), noun)


@cache
def _endings(language: str) -> list[tuple[int, str]]:
    """The commonest ways to inflect: how many letters a lemma loses, and what it gains."""
    dictionary = _dictionary(language)
    changes = Counter[tuple[int, str]]()
    for form in islice(dictionary, 0, None, _SAMPLING):
        base = dictionary[form]
        shared = sum(takewhile(bool, map(str.__eq__, form, base)))
        changes[len(base) - shared, form[shared:]] += 1
    return [change for change, _ in changes.most_common(_ENDINGS) if change[0] < 3]


def compound_parts(word: str, part: str, language: str) -> Iterator[tuple[int, int]]:
    """Where `part` begins or ends the compound `word`, as Speicher does Speicherressourcen."""
    if base_language(language) not in _COMPOUNDING or len(part) < 3 or len(word) < len(part) + 3:
        return

    def is_word(text: str) -> bool:
        spellings = (text.lower(), text.capitalize())
        return len(text) >= _SURELY_A_WORD or (
            len(text) > 2 and any(dictionary_form(s, language) for s in spellings)
        )

    lowered, stem = word.lower(), part.lower()
    if len(lowered) != len(word):
        return
    rest = lowered[len(stem) :]
    if lowered.startswith(stem) and any(
        rest.startswith(link) and is_word(rest[len(link) :]) for link in _LINKS
    ):
        yield 0, len(part)
    if stem[:-1] in lowered[3:]:
        for form in inflected_forms(part, language):
            first = word[: len(word) - len(form)]
            if lowered.endswith(form.lower()) and any(is_word(first.removesuffix(link)) for link in _LINKS):
                yield len(first), len(word)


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


def _english() -> Mapping[str, str]:
    return _dictionary("en")


@cache
def _dictionary(language: str) -> Mapping[str, str]:
    return _dictionaries().get_dictionary(language)


@cache
def _lemmatizer() -> Any:
    from simplemma import Lemmatizer
    from simplemma.strategies import DefaultStrategy

    return Lemmatizer(lemmatization_strategy=DefaultStrategy(dictionary_factory=_dictionaries()))


@cache
def _dictionaries() -> Any:
    """Tries, which simplemma keeps in the user's cache folder. They load at once, unlike its dicts."""
    from simplemma.strategies.dictionaries import TrieDictionaryFactory

    return TrieDictionaryFactory()
