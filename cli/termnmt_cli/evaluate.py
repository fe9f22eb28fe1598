import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from termnmt_cli import options
from termnmt_cli.options import PATH


@click.command()
@click.argument("hyp", type=PATH)
@click.option("--ref", type=PATH, required=True, metavar="F", help="The reference translation.")
@click.option("--src", type=PATH, metavar="F", help="The source, which term accuracy needs.")
@options.terms
@options.glossary_rules
@click.option("--inflect", is_flag=True, help="Accept an inflected form of a target.")
@options.as_json
@options.langs
@options.encoding
def evaluate(
    hyp: Path,
    ref: Path,
    src: Path | None,
    term_files: tuple[Path, ...],
    inflect: bool,
    as_json: bool,
    langs: Any,
    encoding: str | None,
    **rules: Any,
) -> None:
    """Score the translation HYP.

    Example: termnmt evaluate dev.hyp --ref dev_zh.txt --src dev_en.txt --terms en-zh.dic
    """
    if term_files and not src:
        raise click.UsageError("--terms needs --src.")
    import termnmt
    from termnmt.text.files import read_parallel

    outputs, references, *sources = read_parallel(hyp, ref, *filter(None, [src]), encoding=encoding)
    glossary = options.load_glossary(term_files, langs, encoding, **rules) if term_files else None
    scores = termnmt.evaluate(outputs, references, *sources, terms=glossary, langs=langs, inflect=inflect)
    click.echo(json.dumps(asdict(scores)) if as_json else scores)
