"""Results as tables: of systems, of terms and of sentences."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from termnmt.evaluation.metrics import Evaluation
from termnmt.evaluation.scores import FIGURES, Scores
from termnmt.evaluation.standard import bleu_details
from termnmt.evaluation.term_checks import by_term
from termnmt.language.wording import counted

if TYPE_CHECKING:
    import pandas

_TERM_COLUMNS = [
    "term",
    "targets",
    "occurrences",
    "hits",
    "misses",
    "in_reference",
    "renderings",
    "lines_missed",
]
_MAX_LINES_LISTED = 3000  # an XLSX cell holds 32,767 characters


class ScoreRow(NamedTuple):
    label: str
    meaning: str
    values: list[str]  # one for each system


def side_by_side(scores: Sequence[Scores]) -> list[ScoreRow]:
    """A row for each figure that any of the systems has."""
    rows = [
        ScoreRow(figure.label, figure.meaning, [system.shown(name) for system in scores])
        for name, figure in FIGURES.items()
        if any(getattr(system, name) is not None for system in scores)
    ]
    if scores[0].terms:
        reference = f"{scores[0].reference_term_accuracy:.1%} of {scores[0].terms:,}"
        meaning = "The reference's own term accuracy. If it is low, obeying the glossary may lower BLEU."
        rows.append(ScoreRow("Terms in the reference", meaning, [reference] * len(scores)))
    for buckets in zip(*(system.bleu_by_length for system in scores)):
        span = f"{buckets[0].shortest} to {counted(buckets[0].longest, 'word')}"
        label = f"BLEU, {span} ({counted(buckets[0].lines, 'line')})"
        meaning = "BLEU of the lines whose source has this length."
        rows.append(ScoreRow(label, meaning, [f"{bucket.bleu:.2f}" for bucket in buckets]))
    return rows


def term_rows(system: Evaluation) -> list[dict[str, Any]]:
    """A row for each term that occurs, the most missed first."""
    in_reference = by_term(system.against.checked_reference)
    rows = []
    for entry, found in by_term(system.checked).items():
        missed = [number for number, _, text in found if not text]
        lines = list(dict.fromkeys(missed))
        renderings = Counter(text for _, _, text in found if text)
        values = [
            entry,
            " | ".join(dict.fromkeys(target for _, term, _ in found for target in term.targets)),
            len(found),
            len(found) - len(missed),
            len(missed),
            sum(bool(text) for _, _, text in in_reference[entry]),
            " | ".join(f"{text} ({count})" for text, count in renderings.most_common()),
            ", ".join(map(str, lines[:_MAX_LINES_LISTED])) + ", …" * (len(lines) > _MAX_LINES_LISTED),
        ]
        rows.append(dict(zip(_TERM_COLUMNS, values)))
    return sorted(rows, key=lambda row: (-row["misses"], -row["occurrences"], row["term"]))


def sentence_rows(system: Evaluation) -> list[dict[str, Any]]:
    """A row for each line, with its own score on every metric that has something to count in it."""
    rows = []
    for index, (output, line) in enumerate(zip(system.outputs, system.checked)):
        row: dict[str, Any] = {"line": index + 1}
        for name, counts in system.counts.items():
            sums = counts.lines[index]
            row[name] = None if counts.is_share and not sums[1] else counts.formula(sums)
        row["bleu"] = bleu_details(system.counts["bleu"].lines[index], sentence=True).score
        if system.against.requirements:
            missed = " | ".join(term.entry for term in line.missed)
            row |= {"terms": len(line.terms), "missed": missed, "forbidden": len(line.forbidden)}
        rows.append(row | {"output": output})
    return rows


def term_table(systems: Mapping[str, Evaluation]) -> "pandas.DataFrame":
    return _frame({name: term_rows(system) for name, system in systems.items()}, _TERM_COLUMNS)


def sentence_table(systems: Mapping[str, Evaluation]) -> "pandas.DataFrame":
    return _frame({name: sentence_rows(system) for name, system in systems.items()}).round(4)


def _frame(
    systems: Mapping[str, list[dict[str, Any]]], columns: list[str] | None = None
) -> "pandas.DataFrame":
    """With a first column for the system, if there are several."""
    import pandas

    frame = pandas.DataFrame([row for rows in systems.values() for row in rows], columns=columns)
    if len(systems) > 1:
        frame.insert(0, "system", [name for name, rows in systems.items() for _ in rows])
    return frame
