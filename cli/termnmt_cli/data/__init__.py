"""The `termnmt data` commands."""

import click

from termnmt_cli.data.get import get
from termnmt_cli.data.split import split
from termnmt_cli.data.stats import stats

data = click.Group(
    "data",
    [get, split, stats],
    help="Download, describe and split parallel text.\n\nExample: termnmt data stats pairs.tsv",
)
