from pathlib import Path
from typing import Any

import click

from termnmt.language.wording import counted
from termnmt_cli import options
from termnmt_cli.console import say
from termnmt_cli.options import PATH
from termnmt_cli.terms.tables import check_outputs, emit_table


@click.command()
@click.argument("glossary", type=PATH)
@click.option("--corpus", type=PATH, required=True, metavar="DATA", help="Pairs, TMX, PO, XLIFF or a folder.")
@click.option("-o", "--output", type=PATH, required=True, metavar="OUT", help="The cleaned glossary.")
@click.option("--changes", type=PATH, metavar="F", help="Write the table of changes as .tsv, .csv or .xlsx.")
@options.glossary_rules
@options.langs
@options.encoding
def clean(
    glossary: Path,
    corpus: Path,
    output: Path,
    changes: Path | None,
    langs: Any,
    encoding: str | None,
    **rules: Any,
) -> None:
    """Drop what a parallel corpus contradicts from GLOSSARY, and list what went and why.

    Example: termnmt terms clean en-zh.dic --corpus train.txt -o clean.tsv --changes changes.xlsx
    """
    from termnmt.terms.cleaning import clean_glossary
    from termnmt.text.parallel import read_corpus

    if changes and changes.resolve() == output.resolve():
        raise click.UsageError("-o and --changes name the same file.")
    check_outputs([output, changes], [glossary, corpus])
    pairs, langs, _ = read_corpus(corpus, langs, encoding)
    cleaned = clean_glossary(options.load_glossary([glossary], langs, encoding, **rules), pairs, langs)
    cleaned.glossary.save(output, langs)
    emit_table(cleaned.changes, changes)
    say(f"{cleaned}.\nWrote {counted(len(cleaned.glossary), 'entry', 'entries')} to {output}.")
