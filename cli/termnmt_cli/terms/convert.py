from pathlib import Path
from typing import Any

import click

from termnmt.language.wording import counted
from termnmt_cli import options
from termnmt_cli.console import say
from termnmt_cli.options import PATH


@click.command()
@click.argument("glossary", type=PATH)
@click.option("-o", "--output", type=PATH, required=True, metavar="OUT", help="Its suffix names the format.")
@options.columns
@options.langs
@options.encoding
def convert(glossary: Path, output: Path, columns: Any, langs: Any, encoding: str | None) -> None:
    """Write GLOSSARY as TSV, CSV, XLSX, TBX, TMX or JSON.

    Example: termnmt terms convert client.tbx -o client.xlsx --langs en-zh
    """
    from termnmt.text.outputs import check_output

    check_output(output, [glossary])
    loaded = options.load_glossary([glossary], langs, encoding, columns=columns)
    loaded.save(output, langs)
    say(f"Wrote {counted(len(loaded), 'entry', 'entries')} to {output}.")
