from pathlib import Path
from typing import Any

import click

from termnmt.language.wording import counted
from termnmt_cli import options
from termnmt_cli.console import say, warn
from termnmt_cli.options import PATH
from termnmt_cli.terms.tables import check_outputs, emit_table


@click.command()
@click.argument("data", type=PATH)
@click.option("-o", "--output", type=PATH, metavar="OUT", help="Write the glossary as .tsv, .csv or .xlsx.")
@click.option("--top", type=click.IntRange(1), metavar="N", help="Keep only the best N terms.")
@click.option(
    "--min-count",
    type=click.IntRange(1),
    default=3,
    metavar="N",
    help="The fewest pairs that must hold a term with its target.",
)
@click.option(
    "--min-agreement",
    type=click.FloatRange(0, 1),
    default=0.6,
    metavar="SHARE",
    help="The share of a term's pairs that must hold its target.",
)
@options.langs
@options.encoding
def extract(
    data: Path, output: Path | None, top: int | None, langs: Any, encoding: str | None, **limits: Any
) -> None:
    """Propose a ranked glossary from DATA, a TMX, PO or XLIFF file, a file of pairs or a folder.

    Example: termnmt terms extract train.txt --top 500 -o terms.tsv
    """
    from termnmt.terms.extraction import extract_terms
    from termnmt.text.parallel import read_corpus

    check_outputs([output], [data])
    pairs, langs, _ = read_corpus(data, langs, encoding)
    say(f"Aligning {counted(len(pairs), f'{langs} pair')}.")
    table = extract_terms(pairs, langs, **limits)
    if table.empty:
        warn("no term was found; give more pairs, or lower --min-count or --min-agreement.")
    else:
        say(f"Found {counted(len(table), 'term')}.")
    emit_table(table.iloc[:top], output)
