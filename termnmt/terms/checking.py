"""A report on each row of a glossary: its problems, and how often a corpus agrees with it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

from termnmt.language.pairs import Langs
from termnmt.language.wording import counted
from termnmt.terms.audit import suspicions
from termnmt.terms.entry import Entry
from termnmt.terms.evidence import Evidence, gather_evidence
from termnmt.terms.formats.options import Note
from termnmt.terms.glossary import Glossary
from termnmt.text.parallel import Pair


@dataclass(frozen=True)
class Checked:
    """Without a corpus, `table` holds only the rows that have problems."""

    table: pd.DataFrame
    rows: int
    problems: Counter[str]

    def __str__(self) -> str:
        counts = ", ".join(f"{count:,} {name}" for name, count in self.problems.most_common())
        summary = f"Checked {counted(self.rows, 'row')}: {counts or 'no problems'}"
        if "seen" not in self.table:
            return summary
        seen = self.table[self.table["seen"] > 0]
        return (
            f"{summary}. The corpus shows {len(seen):,} of the rows, and agrees with "
            f"{(2 * seen['agreed'] >= seen['seen']).sum():,} of those at least half of the time"
        )


def check_glossary(
    entries: Iterable[Entry],
    pairs: Sequence[Pair] | None = None,
    langs: Langs | None = None,
    *,
    ignore_case: bool = False,
    lemmas: bool = True,
    notes: Iterable[Note] = (),
) -> Checked:
    """Check a file's rows, as `read_glossary` gives them. A `Glossary` has already merged repeated rows.

    `pairs`, in the languages `langs`, add how often a corpus agrees with each row. `ignore_case` and `lemmas`
    are as for a `Glossary`. The `notes` that `read_glossary` removed are listed with their rows.
    """
    removed: dict[int, list[str]] = defaultdict(list)
    for note in notes:
        removed[note.line].append(note.text)
    entries = list(entries)
    glossary = Glossary(entries, ignore_case=ignore_case, lemmas=lemmas)
    evidence = gather_evidence(glossary, pairs, langs or glossary.guess_langs()) if pairs else {}
    rows = []
    counts: Counter[str] = Counter()
    for entry, problems in zip(entries, _problems(entries, glossary)):
        if entry.line in removed:
            problems["note removed"] = ": " + " ".join(removed.pop(entry.line))
        counts.update(problems.keys())
        if problems or pairs is not None:
            found = evidence.get(entry.source) or Evidence()
            described = "; ".join(name + detail for name, detail in problems.items())
            targets, seen = " | ".join(entry.targets), found.seen if entry.targets else 0
            rows.append((entry.line, entry.source, targets, described, seen, found.agreed(*entry.targets)))
    table = pd.DataFrame(rows, columns=["line", "source", "target", "problems", "seen", "agreed"])
    if pairs is None:
        table = table.drop(columns=["seen", "agreed"])
    else:
        table["agreement"] = (table["agreed"].astype(float) / table["seen"].astype(float)).round(2)
    return Checked(table, len(entries), counts)


def _problems(entries: list[Entry], glossary: Glossary) -> Iterator[dict[str, str]]:
    """For each row, the names of its problems with their details."""
    earlier: dict[str, dict[frozenset[str], int]] = defaultdict(dict)  # lines, by source and targets
    for entry in entries:
        problems = {}
        if targets := frozenset(entry.targets):
            lines = earlier[entry.source]
            if targets in lines:
                problems["duplicate"] = f" of line {lines[targets]}"
            elif lines:
                problems["conflict"] = f" with line {next(iter(lines.values()))}"
            lines.setdefault(targets, entry.line)
        if not targets.isdisjoint(glossary.entries[entry.source].forbidden):
            problems["also forbidden"] = ""
        yield problems | dict.fromkeys(suspicions(entry), "")
