"""The HTML page. Text reaches it as JSON and enters the document as text nodes, never as markup."""

import json
from collections.abc import Iterable, Mapping, Sequence
from importlib.resources import files
from typing import Any

from termnmt.errors import StrPath
from termnmt.evaluation.metrics import Evaluation
from termnmt.evaluation.scores import Scores
from termnmt.evaluation.tables import sentence_rows, side_by_side, term_rows
from termnmt.evaluation.term_checks import CheckedLine
from termnmt.language.words import Span
from termnmt.text.outputs import replacing

Pieces = list[str | tuple[str, str]]  # plain text, or text and the class that highlights it
_TERMS_SHOWN = 10


def write_report(path: StrPath, systems: Mapping[str, Evaluation], scores: Mapping[str, Scores]) -> None:
    """One page that needs no other file. Both mappings are by the system's name."""
    evaluations, first = list(systems.values()), next(iter(scores.values()))
    against = evaluations[0].against
    data = {
        "langs": [language.replace("_", "-") for language in against.langs],
        "scores": [row._asdict() for row in side_by_side(list(scores.values()))],
        "resamples": first.confidence["bleu"].resamples if first.confidence else None,
        "signatures": first.signatures(),
        "hasTerms": bool(first.terms or any(system.forbidden for system in scores.values())),
        "terms": _most_missed(evaluations),
        "sources": list(_sources(evaluations)) if against.sources else None,
        "references": [_pieces(line.text, _marks(line, line)) for line in against.checked_reference],
        "systems": [{"name": name, "lines": list(_outputs(system))} for name, system in systems.items()],
    }
    payload = json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
    page = files("termnmt.evaluation").joinpath("report.html").read_text(encoding="utf-8")
    with replacing(path) as temporary:
        temporary.write_text(page.replace("{{data}}", payload), encoding="utf-8", errors="replace")


def _most_missed(systems: Sequence[Evaluation]) -> list[dict[str, Any]]:
    """Rows of the term table, with a list of each system's misses."""
    tables = [{row["term"]: row for row in term_rows(system)} for system in systems]
    rows: list[dict[str, Any]] = [
        row | {"misses": [table[term]["misses"] for table in tables]} for term, row in tables[0].items()
    ]
    missed = (row for row in rows if any(row["misses"]))
    return sorted(missed, key=lambda row: (-sum(row["misses"]), -row["occurrences"], row["term"]))[
        :_TERMS_SHOWN
    ]


def _sources(systems: Sequence[Evaluation]) -> Iterable[Pieces]:
    """A term that the reference has is shown as missed if any system misses it."""
    against = systems[0].against
    outputs = zip(*(system.checked for system in systems))
    for text, reference, lines in zip(against.sources or (), against.checked_reference, outputs):
        missed = {index for line in lines for index, (_, span) in enumerate(line.terms) if not span}
        marks = [
            (term.span, "miss" if in_reference and index in missed else _found(in_reference))
            for index, (term, in_reference) in enumerate(reference.terms)
            if term.span
        ]
        yield _pieces(text, marks)


def _outputs(system: Evaluation) -> Iterable[dict[str, Any]]:
    for line, reference, row in zip(system.checked, system.against.checked_reference, sentence_rows(system)):
        missed = (
            (term.entry, " | ".join(term.targets), bool(in_reference))
            for (term, span), (_, in_reference) in zip(line.terms, reference.terms)
            if not span
        )
        marks = _marks(line, reference) + [(span, "forbidden") for span in line.forbidden]
        yield {
            "text": _pieces(line.text, marks),
            "missed": list(dict.fromkeys(missed)),
            "forbidden": len(line.forbidden),
            "bleu": round(row["bleu"], 1),
        }


def _marks(line: CheckedLine, reference: CheckedLine) -> list[tuple[Span, str]]:
    """The terms that `line` has. Both lines list the same terms in the same order."""
    pairs = zip(line.terms, reference.terms)
    return [(span, _found(in_reference)) for (_, span), (_, in_reference) in pairs if span]


def _found(in_reference: Span | None) -> str:
    return "hit" if in_reference else "unconfirmed"


def _pieces(text: str, marks: Iterable[tuple[Span, str]]) -> Pieces:
    pieces: Pieces = []
    position = 0
    for (start, end), kind in sorted(marks):
        if end > position:
            pieces += [text[position:start], (text[max(start, position) : end], kind)]
            position = end
    return [*pieces, text[position:]]
