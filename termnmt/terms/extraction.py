"""Proposing a glossary from a parallel corpus."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from math import inf, sqrt
from typing import NamedTuple

import pandas as pd

from termnmt.errors import TermnmtError
from termnmt.language.alignment import align
from termnmt.language.function_words import determiners
from termnmt.language.pairs import Langs
from termnmt.language.scripts import foreign_letter
from termnmt.language.tags import TaggedText
from termnmt.language.verbatim import Protection, blanked, find_verbatim
from termnmt.language.words import TOKEN, tidy
from termnmt.terms.evidence import gather_evidence
from termnmt.terms.glossary import Glossary
from termnmt.terms.phrases import Use, completed, is_fragment, noun_share, phrase_key, plain_form
from termnmt.text.parallel import Pair

_BLANKS = re.compile("\0+")
_COHESION = 0.25  # a phrase is a term if it accounts for this share of one of its words
_SAMPLE = 200  # uses of a phrase that are looked at
_NOUN_SHARE = 0.05  # of them, that must be a noun phrase
_NOT_NOUN = 0.5  # scales the score of a verb or an adjective


class _Candidate(NamedTuple):
    target: str
    is_noun: bool


def extract_terms(
    pairs: Sequence[Pair], langs: Langs, *, min_count: int = 3, min_agreement: float = 0.6
) -> pd.DataFrame:
    """Terms and their commonest renderings in dictionary form: source, target, seen, agreed and score.

    The best come first. The aligner must link the two in `min_count` pairs, and `min_agreement` of the pairs
    that show the term must hold the target. Markup, code, function words and untranslated words are left out.
    """
    if not 0 <= min_agreement <= 1:  # also NaN
        raise TermnmtError(f"`min_agreement=` must be from 0 to 1, not {min_agreement}")
    if not 1 <= min_count < inf:
        raise TermnmtError(f"`min_count=` must be at least 1, not {min_count}")
    tidied = ((_prose(source, langs.source), _prose(target, langs.target)) for source, target in pairs)
    pairs = [pair for pair in dict.fromkeys(tidied) if all(map(TOKEN.search, pair))]
    candidates = _candidates(pairs, langs, min_count) if pairs else {}
    rows = []
    glossary = Glossary({source: candidate.target for source, candidate in candidates.items()})
    for source, found in gather_evidence(glossary, pairs, langs).items():
        target, is_noun = candidates[source]
        if (agreed := found.agreed(target)) >= max(min_count, min_agreement * found.seen):
            score = _wilson_bound(agreed, found.seen) * (1 if is_noun else _NOT_NOUN)
            rows.append((source, target, found.seen, agreed, score))
    rows.sort(key=lambda row: (-row[-1], row[0]))
    return pd.DataFrame(rows, columns=["source", "target", "seen", "agreed", "score"]).round(3)


def _prose(line: str, language: str) -> str:
    """Without paired tags, and with one sign in place of each piece of code."""
    text = TaggedText(line).text
    return tidy(_BLANKS.sub("¤", blanked(text, find_verbatim(text, Protection()))), language)


def _candidates(pairs: list[Pair], langs: Langs, min_count: int) -> dict[str, _Candidate]:
    """Each source phrase with the target that it is linked to most often, all their forms counted as one."""
    sources, targets = zip(*pairs)
    links: dict[str, Counter[str]] = defaultdict(Counter)
    places: dict[tuple[str, str], list[list[int]]] = defaultdict(list)
    for place in align(sources, targets, langs).tolist():
        pair, a, b, c, d = place
        source = b - a > 1 and phrase_key(sources[pair][a:b], langs.source)
        if source and (target := phrase_key(targets[pair][c:d], langs.target)):
            links[source][target] += 1
            places[source, target].append(place)

    def is_cohesive(source: str) -> bool:
        words = (phrase_key(word, langs.source) for word in source.split())
        totals = [links[word].total() for word in words if word and word in links]
        return links[source].total() >= _COHESION * min(totals, default=0)

    candidates: dict[str, _Candidate] = {}
    for source, found in sorted(links.items(), key=lambda item: -item[1].total()):
        [(target, count)] = found.most_common(1)
        if count < min_count or not is_cohesive(source):
            continue
        sample = places[source, target][:: count // _SAMPLE + 1]
        source_uses = [Use.at(sources[pair], a, b) for pair, a, b, _, _ in sample]
        target_uses = [Use.at(targets[pair], c, d) for pair, _, _, c, d in sample]
        if is_fragment(source_uses, langs.source):
            continue
        sides = list(zip((completed(source_uses, langs.source), completed(target_uses, langs.target)), langs))
        shares = [noun_share(uses, language) for uses, language in sides if determiners(language)]
        is_noun = max(shares, default=1) >= _NOUN_SHARE
        term, rendering = (plain_form(uses, language, is_noun) for uses, language in sides)
        if term and rendering and not _is_left_as_it_is(term, rendering, langs):
            candidates.setdefault(term, _Candidate(rendering, is_noun or term[0].isupper()))
    return candidates


def _is_left_as_it_is(term: str, rendering: str, langs: Langs) -> bool:
    """Also where only a part of it was linked, so that it has no letter of the target's script."""
    is_foreign = all(foreign_letter(langs.target).match(char) for char in rendering if char.isalpha())
    return is_foreign or term.casefold() == rendering.casefold()


def _wilson_bound(agreed: int, seen: int) -> float:
    """The lower end of Wilson's 95% interval: high only for a term that is both steady and well attested."""
    z = 1.96
    return (agreed + z * z / 2 - z * sqrt(agreed * (seen - agreed) / seen + z * z / 4)) / (seen + z * z)
