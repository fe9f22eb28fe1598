"""Cleaning a glossary by the evidence of a parallel corpus.

A target's expected agreement is the share of pairs that hold it, pulled towards the usual share for
targets of its kind. So a few pairs decide little, and a term that is never seen is judged by its kind.
"""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from termnmt.language.pairs import Langs
from termnmt.language.wording import counted
from termnmt.terms.entry import Entry
from termnmt.terms.evidence import Evidence, gather_evidence
from termnmt.terms.glossary import Glossary
from termnmt.text.parallel import Pair

logger = logging.getLogger(__name__)

_SOFT_BELOW = 0.5  # forcing it would be wrong more often than right
_DROP_BELOW = 0.2
_KIND_DROPPED_BELOW = 0.1
_KIND_WEIGHT = 2  # in pairs
_TRUST, _TRUST_WEIGHT = 0.8, 5  # a kind starts out as if five of its targets agreed this often
_SENSE_PAIRS, _SENSE_SHARE = 50, 0.02  # so much support shows a real, if minor, sense of the term


class _Kind(NamedTuple):
    is_lower_case: bool
    is_copy: bool

    @classmethod
    def of(cls, source: str, target: str) -> "_Kind":
        # A word such as covid-19 counts as a name: it is often left untranslated on purpose.
        return cls(source.islower() and not any(map(str.isdigit, source)), source == target)

    def __str__(self) -> str:
        terms = "lower-case terms" if self.is_lower_case else "names"
        return f"{terms} that map to themselves" if self.is_copy else f"translated {terms}"


class _Change(NamedTuple):
    line: int
    source: str
    target: str
    change: str
    seen: int
    agreed: int
    reason: str


@dataclass(frozen=True)
class Cleaned:
    """`changes` has a row for each target dropped, and for each entry made soft or reordered."""

    glossary: Glossary
    changes: pd.DataFrame
    given: int  # entries before cleaning

    def __str__(self) -> str:
        counts = self.changes["change"].value_counts()
        return (
            f"Kept {len(self.glossary):,} of {counted(self.given, 'entry', 'entries')}: "
            f"{counted(counts.get('dropped', 0), 'target')} dropped, "
            f"{counts.get('soft', 0):,} made soft, {counts.get('reordered', 0):,} reordered"
        )


def clean_glossary(glossary: Glossary, pairs: Sequence[Pair], langs: Langs) -> Cleaned:
    """Drop the targets that `pairs` contradict, put the best first, and make doubtful entries soft."""
    evidence = gather_evidence(glossary, pairs, langs)
    usual = _usual_agreement(glossary, evidence)
    entries: list[Entry] = []
    changes: list[_Change] = []
    if _is_mismatch(glossary, evidence):
        logger.warning(
            "the corpus agrees with almost no entry, so nothing was cleaned; is it in the same languages?"
        )
        entries = list(glossary)
    else:
        for entry in glossary:
            cleaned, its_changes = _clean_entry(entry, evidence.get(entry.source) or Evidence(), usual)
            changes += its_changes
            if cleaned.targets or cleaned.forbidden:
                entries.append(cleaned)
    table = pd.DataFrame(changes, columns=list(_Change._fields))
    return Cleaned(glossary.with_entries(entries), table, len(glossary))


def _is_mismatch(glossary: Glossary, evidence: dict[str, Evidence]) -> bool:
    """Whether not even one translated entry in twenty is ever used, as with a corpus in another language."""
    used = [
        found.agreed(*targets) > 0
        for source, found in evidence.items()
        if (targets := set(glossary.entries[source].targets) - {source})
    ]
    return len(used) >= 20 and sum(used) < len(used) / 20


def _usual_agreement(glossary: Glossary, evidence: dict[str, Evidence]) -> dict[_Kind, float]:
    """The mean over each kind's targets, so that a frequent term weighs no more than a rare one."""
    shares: dict[_Kind, list[float]] = defaultdict(lambda: [_TRUST] * _TRUST_WEIGHT)
    for source, found in evidence.items():
        for target in glossary.entries[source].targets:
            shares[_Kind.of(source, target)].append(found.agreed(target) / found.seen)
    return defaultdict(lambda: _TRUST, {kind: sum(own) / len(own) for kind, own in shares.items()})


def _clean_entry(entry: Entry, found: Evidence, usual: dict[_Kind, float]) -> tuple[Entry, list[_Change]]:
    changes = []

    def expected(*targets: str) -> float:
        prior = max(usual[_Kind.of(entry.source, target)] for target in targets)
        return (found.agreed(*targets) + _KIND_WEIGHT * prior) / (found.seen + _KIND_WEIGHT)

    def note(change: str, reason: str, *targets: str) -> None:
        target, agreed = " | ".join(targets), found.agreed(*targets)
        changes.append(_Change(entry.line, entry.source, target, change, found.seen, agreed, reason))

    kept = []
    for target in entry.targets:
        kind, agreed = _Kind.of(entry.source, target), found.agreed(target)
        is_a_sense = agreed >= max(_SENSE_PAIRS, _SENSE_SHARE * found.seen)
        if not found.seen and usual[kind] < _KIND_DROPPED_BELOW:
            note("dropped", f"not in the corpus, which nearly always contradicts {kind}", target)
        elif found.seen and expected(target) < _DROP_BELOW and not is_a_sense:
            note("dropped", f"the corpus {'rarely' if agreed else 'never'} uses it", target)
        else:
            kept.append(target)
    ordered = sorted(kept, key=found.agreed, reverse=True)
    if ordered != kept:
        note("reordered", "the most used target comes first", *ordered)
    if kept and not entry.soft and found.agreed(*kept) < found.seen and expected(*kept) < _SOFT_BELOW:
        reason = "right only some of the time" if found.agreed(*kept) else "not used, but seldom seen"
        note("soft", reason, *ordered)
        entry = entry._replace(soft=True)
    return entry._replace(targets=tuple(ordered)), changes
