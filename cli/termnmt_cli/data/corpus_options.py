"""Naming a corpus: as DATA, or as two files."""

from collections.abc import Callable
from pathlib import Path

import click

from termnmt_cli import options
from termnmt_cli.options import PATH


def corpus_options(command: Callable[..., None]) -> Callable[..., None]:
    """`data`, `src` and `tgt`, which `named_corpus` takes, and `langs` and `encoding`."""
    for option in (
        options.encoding,
        options.langs,
        click.option("--tgt", type=PATH, metavar="F", help="Their translations."),
        click.option("--src", type=PATH, metavar="F", help="Source lines, with --tgt in place of DATA."),
        click.argument("data", type=PATH, required=False),
    ):
        command = option(command)
    return command


def named_corpus(data: Path | None, src: Path | None, tgt: Path | None) -> Path | tuple[Path, Path]:
    if data and not (src or tgt):
        return data
    if src and tgt and not data:
        return src, tgt
    raise click.UsageError("Give either DATA or --src and --tgt.")
