from pathlib import Path
from typing import Any

import click

from termnmt_cli.console import say
from termnmt_cli.data.corpus_options import corpus_options, named_corpus
from termnmt_cli.options import PATH


@click.command()
@corpus_options
@click.option("-o", "--output", type=PATH, metavar="OUT", help="Draw lengths and frequencies: .png or .svg.")
def stats(data: Path | None, src: Path | None, tgt: Path | None, output: Path | None, **reading: Any) -> None:
    """Show the counts and vocabulary coverage of DATA: pairs, TMX, PO, XLIFF or a contest folder.

    Example: termnmt data stats contest/ -o stats.png
    """
    corpus = named_corpus(data, src, tgt)
    from termnmt.corpora.stats import corpus_stats
    from termnmt.plots.canvas import check_picture
    from termnmt.plots.corpus import plot_corpus

    if output:
        check_picture(output, [data, src, tgt])
    result = corpus_stats(corpus, **reading)
    click.echo(result)
    if output:
        plot_corpus(result, output)
        say(f"Wrote {output}.")
