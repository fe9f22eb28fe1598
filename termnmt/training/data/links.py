"""The spans of the training pairs that can be marked as terms."""

from collections.abc import Iterable, Sequence

import numpy as np

from termnmt.language.alignment import align
from termnmt.language.interning import number_texts
from termnmt.language.pairs import Langs
from termnmt.models.folder import Lexicon
from termnmt.terms.glossary import Glossary
from termnmt.terms.locating import locate
from termnmt.terms.protected import unbreakable, with_numbers
from termnmt.terms.requirement import Requirement
from termnmt.training.data.marking import Link, source_phrases

_USUAL_COUNT, _USUAL_SHARE = 3, 0.2


def term_links(
    sources: Sequence[str], targets: Sequence[str], langs: Langs, glossary: Glossary | None
) -> np.ndarray:
    """Aligned phrases, and glossary terms that both sides hold: rows of a pair's index and a Link."""
    rows = align(sources, targets, langs)
    if not glossary:
        return rows
    known = (
        (pair, *link)
        for pair, (source, target) in enumerate(zip(sources, targets))
        if (terms := glossary.match(source, langs))
        for link in _confirmed(terms, target)
    )
    rows = np.concatenate([rows, np.fromiter(known, (rows.dtype, 5))])
    rows = rows[np.lexsort(rows.T[::-1])]
    return rows[np.diff(rows, axis=0, prepend=-1).any(1)]  # each once


def usual_renderings(sources: Sequence[str], targets: Sequence[str], links: np.ndarray) -> Lexicon:
    """For each source phrase, in lower case, the targets that it is often linked with."""
    phrase_ids, phrases = source_phrases(sources, links)
    totals = np.bincount(phrase_ids)
    often = totals[phrase_ids] >= _USUAL_COUNT
    phrase_ids, (pairs, _, _, starts, ends) = phrase_ids[often], (column.data for column in links[often].T)
    rendering_ids, renderings = number_texts(targets[p][c:d] for p, c, d in zip(pairs, starts, ends))
    keys = phrase_ids.astype(np.int64) * len(renderings) + rendering_ids
    _, rows, counts = np.unique(keys, return_index=True, return_counts=True)
    usual = counts >= np.maximum(_USUAL_COUNT, _USUAL_SHARE * totals[phrase_ids[rows]])
    lexicon: Lexicon = {}
    for _, row in sorted(zip((-counts[usual]).tolist(), rows[usual].tolist())):  # the commonest first
        lexicon.setdefault(phrases[phrase_ids[row]], []).append(renderings[rendering_ids[row]])
    return lexicon


def number_links(sources: Sequence[str], targets: Sequence[str], langs: Langs) -> dict[int, list[Link]]:
    """By pair, the numbers and protected text that the target writes as translation will."""
    found = {}
    for pair, (source, target) in enumerate(zip(sources, targets)):
        if required := with_numbers(source, unbreakable(source, langs), langs):
            ungrouped = [
                r._replace(targets=(*r.targets, r.targets[0].replace(",", "")), quantity=None)
                for r in required
                if not r.fixed
            ]
            found[pair] = _confirmed(ungrouped, target)
    return found


def _confirmed(requirements: Iterable[Requirement], target: str) -> list[Link]:
    required = list(requirements)
    return [Link(*r.span, *span) for r, span in zip(required, locate(target, required)) if r.span and span]
