"""Cleaning a glossary by the evidence of a parallel corpus.

A target's expected agreement is the share of pairs that hold it, pulled towards the usual share for
targets of its kind. So a few pairs decide little, and a term that is never seen is judged by its kind.
"""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from termnmt.terms.entry import Entry
from termnmt.terms.evidence import Evidence, gather_evidence
from termnmt.terms.glossary import Glossary
from termnmt.text.languages import Langs
from termnmt.text.parallel import Pair

logger = logging.getLogger(__name__)

_DROP_BELOW = 0.2
_SOFT_BELOW = 0.6
_KIND_WEIGHT = 2
_TRUST, _TRUST_WEIGHT = 0.8, 5


@dataclass(frozen=True)
class Cleaned:
    glossary: Glossary
    changes: pd.DataFrame

    def __str__(self) -> str:
        return f"Kept {len(self.glossary):,} entries, {sum(e.soft for e in self.glossary):,} of them soft"


def _kind(source: str, target: str) -> tuple[bool, bool]:
    return source.islower(), source == target


def clean_glossary(glossary: Glossary, pairs: Sequence[Pair], langs: Langs) -> Cleaned:
    evidence = gather_evidence(glossary, pairs, langs)
    shares = defaultdict(list)
    for source, found in evidence.items():
        for target in glossary.entries[source].targets:
            shares[_kind(source, target)].append(found.agreed(target) / found.seen)

    def expected(source: str, found: Evidence, *targets: str) -> float:
        kind = shares[_kind(source, targets[0])]
        usual = (sum(kind) + _TRUST * _TRUST_WEIGHT) / (len(kind) + _TRUST_WEIGHT)
        return (found.agreed(*targets) + _KIND_WEIGHT * usual) / (found.seen + _KIND_WEIGHT)

    entries: list[Entry] = []
    rows = []
    for entry in glossary:
        found = evidence.get(entry.source, Evidence())
        kept = [t for t in entry.targets if expected(entry.source, found, t) >= _DROP_BELOW]
        kept.sort(key=found.agreed, reverse=True)
        rows += [(entry.line, entry.source, t, "dropped") for t in entry.targets if t not in kept]
        soft = bool(kept and found.seen) and expected(entry.source, found, *kept) < _SOFT_BELOW
        if kept or entry.forbidden:
            entries.append(entry._replace(targets=tuple(kept), soft=entry.soft or soft))
    return Cleaned(
        glossary.with_entries(entries), pd.DataFrame(rows, columns=["line", "source", "target", "change"])
    )
