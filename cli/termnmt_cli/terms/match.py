import json
from collections.abc import Iterable
from itertools import count
from pathlib import Path
from typing import Any

import click

from termnmt.language.wording import counted
from termnmt_cli import options
from termnmt_cli.console import input_chunks, report_matches
from termnmt_cli.documents import format_option, input_document, is_stream
from termnmt_cli.options import PATH
from termnmt_cli.terms.tables import printable_cell


@click.command()
@click.argument("glossary", type=PATH)
@click.argument("file", type=PATH, required=False)
@format_option
@options.as_json
@options.glossary_rules
@options.langs
@options.encoding
def match(
    glossary: Path,
    file: Path | None,
    file_format: str | None,
    as_json: bool,
    langs: Any,
    encoding: str | None,
    **rules: Any,
) -> None:
    """Show the terms of GLOSSARY in FILE, or standard input: line, offsets, text and targets.

    In a document the offsets count from the start of each text, as --json shows it.

    Example: termnmt terms match dict.tsv manual.txt
    """
    from termnmt.documents.document import DocumentFile
    from termnmt.documents.formats import read_document
    from termnmt.documents.translation import matches_at, stated_langs
    from termnmt.text.structured import named_format

    name = "standard input" if file is None or is_stream(file) else file
    chunks: Iterable[Iterable[tuple[int, str]]]
    if is_document := (file_format or named_format(name) or "text") != "text":
        document = read_document(DocumentFile(*input_document(file), langs, encoding), file_format)
        langs = langs or stated_langs(document)
        chunks = [[(unit.number, unit.line) for unit in document.units]]
    else:
        numbers = count(1)
        chunks = ([(next(numbers), line) for line in chunk] for chunk in input_chunks(file, encoding))
    matcher = options.load_glossary([glossary], langs, encoding, **rules).matcher(langs)
    lines = matched = near_misses = 0
    for chunk in chunks:
        rows = []
        for number, line in chunk:
            matches = matches_at(matcher.match, line, name, number)
            found = [requirement for requirement in matches.requirements if requirement.is_term]
            lines, matched, near_misses = lines + 1, matched + len(found), near_misses + matches.near_misses
            if as_json:
                terms = [
                    {"source": r.source, "start": r.start, "end": r.end, "targets": r.targets} for r in found
                ]
                place = {"line": number} if is_document else {}
                rows.append(json.dumps({**place, "source": line, "terms": terms}, ensure_ascii=False))
            else:
                for r in found:
                    source, targets = map(printable_cell, (r.source, " | ".join(r.targets)))
                    rows.append(f"{number}\t{r.start}-{r.end}\t{source}\t{targets}")
        if rows:
            print("\n".join(rows), flush=True)
    kind = "text" if is_document else "line"
    report_matches(
        f"{counted(matched, 'term')} matched in {counted(lines, kind)}" if matched else None, near_misses
    )
