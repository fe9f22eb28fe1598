from pathlib import Path
from typing import Any

import click

from termnmt.language.wording import counted
from termnmt_cli.console import say
from termnmt_cli.data.corpus_options import corpus_options, named_corpus
from termnmt_cli.options import PATH

_SIZE = click.FloatRange(min=0)


@click.command()
@corpus_options
@click.option("-o", "--output", type=PATH, required=True, metavar="DIR", help="A new or empty folder.")
@click.option(
    "--dev", type=_SIZE, metavar="N", help="The dev set's pairs, or its share. By default 5%, at most 1,000."
)
@click.option("--test", type=_SIZE, metavar="N", help="The size of the test set, as for --dev.")
@click.option("--seed", type=click.IntRange(0), default=1, metavar="N", help="The seed of the random choice.")
def split(data: Path | None, src: Path | None, tgt: Path | None, output: Path, **settings: Any) -> None:
    """Split DATA into train, dev and test sets that share no source sentence.

    Example: termnmt data split pairs.tsv -o dataset/ --dev 500 --test 0.1
    """
    corpus = named_corpus(data, src, tgt)
    from termnmt.corpora.split import split_corpus

    train, dev, test = map(len, split_corpus(corpus, output, **settings))
    say(f"Wrote {train:,} training, {dev:,} dev and {counted(test, 'test pair')} to {output}.")
