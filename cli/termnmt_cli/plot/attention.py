from pathlib import Path
from typing import Any

import click

from termnmt_cli import options
from termnmt_cli.console import say, warn
from termnmt_cli.options import PATH


@click.command()
@click.argument("sentence")
@options.model
@options.terms
@click.option(
    "-o", "--output", type=PATH, default="attention.png", metavar="OUT", help="A .png or .svg file."
)
@options.strategy
@options.glossary_rules
@options.device
@options.encoding
def attention(
    sentence: str,
    model: Path,
    term_files: tuple[Path, ...],
    output: Path,
    strategy: str,
    device: str,
    encoding: str | None,
    **rules: Any,
) -> None:
    """Translate SENTENCE and draw where the model looked, with terms marked.

    Example: termnmt plot attention "Wear a face mask." --terms dict.tsv -o attention.png
    """
    if not sentence.strip():
        raise click.UsageError("SENTENCE is empty.")
    from termnmt.plots.attention import plot_attention
    from termnmt.plots.canvas import check_picture

    check_picture(output, term_files)
    from termnmt.translator import Translator

    translator = Translator.load(model, device=device)
    glossary = options.load_glossary(term_files, translator.langs, encoding, **rules)
    result = translator.attention(sentence, glossary, strategy=strategy)
    plot_attention(result, output)
    click.echo(result.text)
    if term_files and not result.source_terms:
        warn("no glossary term was matched in the sentence.")
    say(f"Wrote {output}.")
