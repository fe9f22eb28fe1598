"""The `termnmt terms` commands."""

import click

from termnmt_cli.terms.convert import convert
from termnmt_cli.terms.match import match

terms = click.Group("terms", [convert, match], help="Inspect, clean and convert glossaries.")
