from pathlib import Path

import click

from termnmt_cli.console import say
from termnmt_cli.options import PATH


@click.command()
@click.argument("models", type=PATH, nargs=-1, metavar="[MODEL]...")
@click.option("-o", "--output", type=PATH, default="training.png", metavar="OUT", help="A .png or .svg file.")
def training(models: tuple[Path, ...], output: Path) -> None:
    """Draw training loss, dev loss and dev BLEU over time for each MODEL folder, or for ./model.

    Example: termnmt plot training gru/ lstm-luong/ -o training.png
    """
    from termnmt.plots.training import plot_training

    plot_training(models or "model", output)
    say(f"Wrote {output}.")
