import json
from pathlib import Path
from typing import Any

import click

from termnmt.language.wording import counted
from termnmt_cli import options
from termnmt_cli.console import input_chunks, report_matches
from termnmt_cli.options import PATH
from termnmt_cli.terms.tables import printable_cell


@click.command()
@click.argument("glossary", type=PATH)
@click.argument("file", type=PATH, required=False)
@options.as_json
@options.glossary_rules
@options.langs
@options.encoding
def match(
    glossary: Path, file: Path | None, as_json: bool, langs: Any, encoding: str | None, **rules: Any
) -> None:
    """Show the terms of GLOSSARY in FILE, or standard input: line, offsets, text and targets.

    Example: termnmt terms match dict.tsv manual.txt
    """
    from termnmt.terms.glossary import numbered

    chunks = input_chunks(file, encoding)
    matcher = options.load_glossary([glossary], langs, encoding, **rules).matcher(langs)
    match_next = numbered(matcher.match, file if file and str(file) != "-" else "standard input")
    number = matched = near_misses = 0
    for chunk in chunks:
        rows = []
        for line in chunk:
            matches = match_next(line)
            found = [requirement for requirement in matches.requirements if requirement.is_term]
            number, matched, near_misses = number + 1, matched + len(found), near_misses + matches.near_misses
            if as_json:
                terms = [
                    {"source": r.source, "start": r.start, "end": r.end, "targets": r.targets} for r in found
                ]
                rows.append(json.dumps({"source": line, "terms": terms}, ensure_ascii=False))
            else:
                for r in found:
                    source, targets = map(printable_cell, (r.source, " | ".join(r.targets)))
                    rows.append(f"{number}\t{r.start}-{r.end}\t{source}\t{targets}")
        if rows:
            print("\n".join(rows), flush=True)
    report_matches(
        f"{counted(matched, 'term')} matched in {counted(number, 'line')}" if matched else None, near_misses
    )
