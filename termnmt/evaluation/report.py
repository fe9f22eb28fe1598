"""The HTML page. Text reaches it as JSON and enters the document as text nodes, never as markup."""

import json
from collections.abc import Iterable, Mapping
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


def write_report(path: StrPath, systems: Mapping[str, Evaluation], scores: Mapping[str, Scores]) -> None:
    """One page that needs no other file. Both mappings are by the system's name."""
    against = next(iter(systems.values())).against
    data = {
        "langs": [language.replace("_", "-") for language in against.langs],
        "scores": side_by_side(scores),
        "signatures": next(iter(scores.values())).signatures(),
        "references": [_pieces(line.text, _marks(line)) for line in against.checked_reference],
        "systems": [
            {"name": name, "terms": term_rows(system), "lines": list(_lines(system))}
            for name, system in systems.items()
        ],
    }
    payload = json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
    page = files("termnmt.evaluation").joinpath("report.html").read_text(encoding="utf-8")
    with replacing(path) as temporary:
        temporary.write_text(page.replace("{{data}}", payload), encoding="utf-8", errors="replace")


def _lines(system: Evaluation) -> Iterable[dict[str, Any]]:
    sources = system.against.sources
    for index, (line, row) in enumerate(zip(system.checked, sentence_rows(system))):
        in_source = [(term.span, "hit" if span else "miss") for term, span in line.terms if term.span]
        yield {
            "source": _pieces(sources[index], in_source) if sources else None,
            "output": _pieces(line.text, _marks(line) + [(span, "forbidden") for span in line.forbidden]),
            "missed": list({term.entry: " | ".join(term.targets) for term in line.missed}.items()),
            "forbidden": len(line.forbidden),
            "bleu": round(row["bleu"], 1),
        }


def _marks(line: CheckedLine) -> list[tuple[Span, str]]:
    return [(span, "hit") for span in line.spans]


def _pieces(text: str, marks: Iterable[tuple[Span, str]]) -> Pieces:
    pieces: Pieces = []
    position = 0
    for (start, end), kind in sorted(marks):
        if end > position:
            pieces += [text[position:start], (text[max(start, position) : end], kind)]
            position = end
    return [*pieces, text[position:]]
