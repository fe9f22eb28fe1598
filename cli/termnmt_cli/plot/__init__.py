"""The `termnmt plot` commands."""

import click

from termnmt_cli.plot.attention import attention
from termnmt_cli.plot.training import training

plot = click.Group(
    "plot",
    [attention, training],
    help="Draw a model's attention or its training.\n\nExample: termnmt plot training model",
)
