from pathlib import Path
from typing import Any

import click

from termnmt_cli import options
from termnmt_cli.console import say
from termnmt_cli.options import PATH
from termnmt_cli.terms.tables import check_outputs, emit_table


@click.command()
@click.argument("glossary", type=PATH)
@click.option("--corpus", type=PATH, metavar="DATA", help="Count how often these pairs agree with each row.")
@click.option("-o", "--output", type=PATH, metavar="OUT", help="Write the table as .tsv, .csv or .xlsx.")
@options.glossary_rules
@options.langs
@options.encoding
def check(
    glossary: Path,
    corpus: Path | None,
    output: Path | None,
    columns: Any,
    langs: Any,
    encoding: str | None,
    **rules: bool,
) -> None:
    """List the duplicates, conflicts and suspicious rows of GLOSSARY.

    Example: termnmt terms check en-zh.dic --corpus train.txt -o report.xlsx
    """
    from termnmt.terms.checking import check_glossary
    from termnmt.terms.formats import read_glossary
    from termnmt.text.parallel import read_corpus

    check_outputs([output], [glossary, corpus])
    pairs = None
    if corpus:
        pairs, langs, _ = read_corpus(corpus, langs, encoding)
    notes: list[Any] = []
    entries = read_glossary(glossary, langs, columns, encoding, notes=notes).entries
    options.show_entry(entries)
    checked = check_glossary(entries, pairs, langs, notes=notes, **rules)
    emit_table(checked.table, output)
    say(f"{checked}.")
