from pathlib import Path

import click

from termnmt_cli import options
from termnmt_cli.console import report_matches, say
from termnmt_cli.options import PATH


@click.command()
@click.argument("data", type=PATH)
@options.model
@click.option("-o", "--output", type=PATH, default="submit.txt", metavar="OUT", help="The file to hand in.")
@options.terms
@click.option("--keep-dictionary", is_flag=True, help="Use the dictionary as given, without cleaning it.")
@options.device
@options.encoding
def submit(
    data: Path,
    model: Path,
    output: Path,
    term_files: tuple[Path, ...],
    keep_dictionary: bool,
    device: str,
    encoding: str | None,
) -> None:
    """Translate the test file of the contest folder DATA with its dictionary.

    Example: termnmt submit contest/ -o submit.txt
    """
    import termnmt

    result = termnmt.submit(
        data, model, output, terms=term_files, clean=not keep_dictionary, device=device, encoding=encoding
    )
    if result.entries:
        report_matches(str(result.tally) if result.tally.statuses else None, 0)
    say(f"Wrote {result.tally.lines:,} lines to {output}.")
    if result.dev:
        click.echo(f"On the dev set:\n{result.dev}")
