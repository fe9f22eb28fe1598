"""The entry point. Commands import the library only when they run, so that help is quick."""

import errno
import inspect
import io
import logging
import math
import sys
from typing import Any

import click

from termnmt import __version__
from termnmt.errors import TermnmtError
from termnmt.runtime import tune_process
from termnmt_cli.check import check
from termnmt_cli.console import LogHandler, printable, printable_results, with_options
from termnmt_cli.data import data
from termnmt_cli.demo import demo
from termnmt_cli.evaluate import evaluate
from termnmt_cli.export import export
from termnmt_cli.plot import plot
from termnmt_cli.presets import presets
from termnmt_cli.serve import serve
from termnmt_cli.signals import exit_on_signals
from termnmt_cli.submit import submit
from termnmt_cli.terms import terms
from termnmt_cli.train import train
from termnmt_cli.translate import translate

_logger = logging.getLogger("termnmt")


class _Commands(click.Group):
    def main(self, *args: Any, **kwargs: Any) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors="backslashreplace")
        _logger.handlers = [LogHandler()]
        _logger.setLevel(logging.INFO)
        with exit_on_signals(), printable_results():
            return super().main(*args, **kwargs)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (TermnmtError, OSError) as error:
            if isinstance(error, OSError) and error.errno == errno.EPIPE:
                raise  # click ends quietly on a closed pipe
            raise click.ClickException(printable(with_options(str(error)))) from None
        except click.ClickException as error:
            if (message := printable(error.format_message())) == error.format_message():
                raise
            kind = click.UsageError if isinstance(error, click.UsageError) else click.ClickException
            raise kind(message) from None


@click.group(
    cls=_Commands,
    commands=[check, data, demo, evaluate, export, plot, presets, serve, submit, terms, train, translate],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(__version__, prog_name="termnmt")
def main() -> None:
    """Machine translation that obeys a glossary.

    Example: termnmt demo
    """


def _be_quiet(ctx: click.Context, param: click.Parameter, quiet: bool) -> None:
    if quiet:
        _logger.setLevel(logging.WARNING)


def _check_finite(ctx: click.Context, param: click.Parameter, value: float | None) -> float | None:
    if value is not None and not math.isfinite(value):
        raise click.BadParameter(f"{value} is not a finite number.")
    return value


def _add_common_parts(command: click.Command) -> None:
    """Accept --quiet at every level, refuse nan and inf, and keep each example on one line for pasting."""
    for param in command.params:
        if isinstance(param.type, click.types.FloatParamType):
            param.callback = param.callback or _check_finite
    click.option(
        "-q",
        "--quiet",
        is_flag=True,
        expose_value=False,
        callback=_be_quiet,
        help="Print only results, warnings and errors.",
    )(command)
    command.help = inspect.cleandoc(command.help or "").replace("Example:", "\b\nExample:")
    if isinstance(command, click.Group):
        for subcommand in command.commands.values():
            _add_common_parts(subcommand)


_add_common_parts(main)
tune_process()
