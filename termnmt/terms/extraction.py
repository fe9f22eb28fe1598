"""Proposing a glossary from a parallel corpus."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from math import inf, sqrt

import pandas as pd
import regex

from termnmt.errors import TermnmtError
from termnmt.language.alignment import align
from termnmt.language.lemmas import lemma
from termnmt.language.pairs import Langs
from termnmt.language.words import TOKEN, tidy
from termnmt.terms.evidence import gather_evidence
from termnmt.terms.glossary import Glossary
from termnmt.text.parallel import Pair

_PHRASE = regex.compile(r"[\w\p{M}]+(?:[ '’·-][\w\p{M}]+)*")
_COHESION = 0.25  # a phrase is a term if it accounts for this share of one of its words


def extract_terms(
    pairs: Sequence[Pair], langs: Langs, *, min_count: int = 3, min_agreement: float = 0.6
) -> pd.DataFrame:
    """Terms with their commonest rendering, best first: source, target, seen, agreed and score.

    The aligner must link the two in `min_count` pairs, and `min_agreement` of the pairs that show
    the term must hold the target.
    """
    if not 0 <= min_agreement <= 1:  # also NaN
        raise TermnmtError(f"`min_agreement=` must be from 0 to 1, not {min_agreement}")
    if not 1 <= min_count < inf:
        raise TermnmtError(f"`min_count=` must be at least 1, not {min_count}")
    tidied = ((tidy(source, langs.source), tidy(target, langs.target)) for source, target in pairs)
    pairs = [pair for pair in dict.fromkeys(tidied) if all(map(TOKEN.search, pair))]
    candidates = _candidates(pairs, langs, min_count) if pairs else {}
    rows = []
    for source, found in gather_evidence(Glossary(candidates), pairs, langs).items():
        agreed = found.agreed(candidates[source])
        if agreed >= max(min_count, min_agreement * found.seen):
            rows.append((source, candidates[source], found.seen, agreed, _wilson_bound(agreed, found.seen)))
    rows.sort(key=lambda row: (-row[-1], row[0]))
    return pd.DataFrame(rows, columns=["source", "target", "seen", "agreed", "score"]).round(3)


def _candidates(pairs: list[Pair], langs: Langs, min_count: int) -> dict[str, str]:
    """Each source phrase with the target that it is linked to most often."""
    sources, targets = zip(*pairs)
    links: dict[str, Counter[str]] = defaultdict(Counter)  # in lower case
    spellings: dict[tuple[int, str], Counter[str]] = defaultdict(Counter)  # by side
    for pair, a, b, c, d in align(sources, targets, langs).tolist():
        phrases = sources[pair][a:b], targets[pair][c:d]
        if len(phrases[0]) > 1 and all(map(_PHRASE.fullmatch, phrases)):
            links[phrases[0].lower()][phrases[1].lower()] += 1
            for side, start in enumerate((a, c)):
                # The capital that opens a sentence says little about the word.
                spellings[side, phrases[side].lower()][phrases[side]] += 100 if start else 1

    def is_cohesive(source: str) -> bool:
        totals = [links[word].total() for word in source.split() if word in links]
        return links[source].total() >= _COHESION * min(totals, default=0)

    best = {source: found.most_common(1)[0] for source, found in links.items()}
    kept = {s: target for s, (target, count) in best.items() if count >= min_count and is_cohesive(s)}

    def is_inflection(source: str) -> bool:
        """Whether another candidate matches this one too, and has the same target."""
        base = " ".join(lemma(word, langs.source).lower() for word in source.split())
        return base != source and kept.get(base) == kept[source]

    return {
        spellings[0, source].most_common(1)[0][0]: spellings[1, target].most_common(1)[0][0]
        for source, target in kept.items()
        if not is_inflection(source)
    }


def _wilson_bound(agreed: int, seen: int) -> float:
    """The lower end of Wilson's 95% interval: high only for a term that is both steady and well attested."""
    z = 1.96
    return (agreed + z * z / 2 - z * sqrt(agreed * (seen - agreed) / seen + z * z / 4)) / (seen + z * z)
