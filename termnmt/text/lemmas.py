"""Dictionary forms of words, by simplemma."""

from functools import cache, lru_cache

from termnmt.text.languages import base_language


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
    # Glossaries are full of nouns that no dictionary has: "tokenizers", "APIs".
    if language == "en" and found == word and word[-1] == "s" and not simplemma.is_known(word, lang="en"):
        return word if word.endswith(("ss", "us", "sis")) else word[:-1]
    return found
