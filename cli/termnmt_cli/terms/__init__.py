"""The `termnmt terms` commands."""

import click

from termnmt_cli.terms.check import check
from termnmt_cli.terms.clean import clean
from termnmt_cli.terms.convert import convert
from termnmt_cli.terms.extract import extract
from termnmt_cli.terms.match import match

terms = click.Group(
    "terms",
    [check, clean, convert, extract, match],
    help="Inspect, clean, extract and convert glossaries.\n\nExample: termnmt terms check dict.tsv",
)
