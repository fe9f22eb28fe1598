"""Correct terms for a test set: words that the aligner links between each line and its reference."""

from collections import Counter

from termnmt.language.alignment import align
from termnmt.language.pairs import Langs
from termnmt.language.words import tidy
from termnmt.text.parallel import Pair

_MOST_OCCURRENCES = 50  # in the training text; commoner words are not what glossaries hold


def reference_terms(
    test: list[Pair], training: list[Pair], langs: Langs, most: int = 2
) -> list[dict[str, str]]:
    """For each test pair, up to `most` of its rarest linked words, with the reference's rendering."""
    pairs = [(source, tidy(target, langs.target)) for source, target in test + training]
    sources, targets = zip(*pairs)
    links = [
        (pair, sources[pair][a:b], targets[pair][c:d])
        for pair, a, b, c, d in align(sources, targets, langs).tolist()
    ]
    counts = Counter(source.lower() for _, source, _ in links)
    terms: list[dict[str, str]] = [{} for _ in test]
    for pair, source, target in sorted(links, key=lambda link: counts[link[1].lower()]):
        if pair >= len(test) or len(terms[pair]) == most or target in terms[pair].values():
            continue
        is_single_word = (
            source.isalpha() and len(source) > 3 and sources[pair].lower().count(source.lower()) == 1
        )
        if is_single_word and counts[source.lower()] <= _MOST_OCCURRENCES:
            terms[pair][source] = target
    return terms
