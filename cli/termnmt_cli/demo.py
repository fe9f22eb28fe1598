import tempfile
from pathlib import Path

import click

from termnmt_cli.console import say, training_bar

_SHOWN = 8


@click.command()
@click.option(
    "--minutes", type=click.FloatRange(min=0, min_open=True), default=1.0, help="How long to train."
)
def demo(minutes: float) -> None:
    """Run the whole job on the embedded sample, in a temporary folder.

    Example: termnmt demo
    """
    from termnmt.contest.demo import run_demo

    with tempfile.TemporaryDirectory() as folder, training_bar() as show:
        result = run_demo(Path(folder), minutes, show)
    for plain, guided in result.examples[:_SHOWN]:
        click.echo(f"\n{guided.source}")
        click.echo(f"  glossary   {', '.join(f'{term.source} → {term.target}' for term in guided.terms)}")
        click.echo(f"  without    {plain.text}")
        click.echo(f"  with       {guided.text}")
    click.echo(
        f"\nTerms in the output: {result.plain.term_accuracy:.0%} without the glossary, "
        f"{result.guided.term_accuracy:.0%} with it."
    )
    say("The sample is small and model-written: it shows how terms are placed, not what quality to expect.")
