from pathlib import Path
from typing import Any

import click

from termnmt_cli import options
from termnmt_cli.console import say
from termnmt_cli.options import PATH


@click.command()
@options.model
@click.option("-o", "--output", type=PATH, required=True, metavar="DIR", help="A new folder.")
@click.option(
    "--weights", type=click.Choice(["int8", "float32"]), default="int8", help="How the weights are stored."
)
def export(model: Path, output: Path, weights: Any) -> None:
    """Write a Transformer as a CTranslate2 model, which enforces no terms.

    Example: termnmt export --model model -o model-ct2
    """
    import termnmt

    termnmt.export(model, output, weights)
    say(f"Wrote {output}.")
