"""The spans of the training pairs that can be marked as terms."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from termnmt.store import Lexicon
from termnmt.terms.alignment import align
from termnmt.terms.glossary import Glossary
from termnmt.terms.protected import unbreakable, with_numbers
from termnmt.terms.requirement import Requirement
from termnmt.terms.verify import locate
from termnmt.text.languages import Langs
from termnmt.training.marking import Link

_USUAL_COUNT, _USUAL_SHARE = 3, 0.2


def term_links(
    sources: Sequence[str], targets: Sequence[str], langs: Langs, glossary: Glossary | None
) -> np.ndarray:
    """Aligned phrases, and glossary terms that both sides hold: rows of a pair's index and a Link."""
    rows = align(sources, targets, langs)
    if glossary:
        known = [
            (pair, *link)
            for pair, (source, target) in enumerate(zip(sources, targets))
            for link in _confirmed(glossary.match(source, langs), target)
        ]
        rows = np.unique(np.concatenate([rows, np.array(known, rows.dtype).reshape(-1, 5)]), axis=0)
    return rows


def usual_renderings(sources: Sequence[str], targets: Sequence[str], links: np.ndarray) -> Lexicon:
    """For each source phrase, in lower case, the targets that it is often linked with."""
    pairs = Counter((sources[p][a:b].lower(), targets[p][c:d]) for p, a, b, c, d in zip(*links.T.tolist()))
    totals = Counter[str]()
    for (source, _), count in pairs.items():
        totals[source] += count
    lexicon: Lexicon = {}
    for (source, target), count in pairs.most_common():
        if count >= max(_USUAL_COUNT, _USUAL_SHARE * totals[source]):
            lexicon.setdefault(source, []).append(target)
    return lexicon


def number_links(sources: Sequence[str], targets: Sequence[str], langs: Langs) -> dict[int, list[Link]]:
    """By pair, the numbers and protected text that the target writes as translation will."""
    found = {}
    for pair, (source, target) in enumerate(zip(sources, targets)):
        if owed := with_numbers(source, unbreakable(source, langs), langs):
            ungrouped = [r._replace(targets=(*r.targets, r.targets[0].replace(",", ""))) for r in owed]
            found[pair] = _confirmed(ungrouped, target)
    return found


def _confirmed(requirements: Iterable[Requirement], target: str) -> list[Link]:
    owed = list(requirements)
    return [Link(*r.span, *span) for r, span in zip(owed, locate(target, owed)) if r.span and span]
