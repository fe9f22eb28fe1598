"""Standard input, results on standard output, and messages and progress on standard error."""

import logging
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from termnmt.training.trainer import Progress


def say(message: str) -> None:
    """Write to standard error without breaking a progress bar."""
    from tqdm import tqdm

    tqdm.write(message, file=sys.stderr)


def warn(message: str) -> None:
    say(f"Warning: {message}")


def report_matches(summary: str | None, near_misses: int) -> None:
    """`summary` is None if no term was matched."""
    if summary:
        say(f"{summary}.")
    else:
        warn("no glossary term was matched in the input.")
    if near_misses:
        say(f"Near misses: {near_misses:,} differ from an entry only in case; --ignore-case matches them.")


class LogHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        (warn if record.levelno >= logging.WARNING else say)(record.getMessage())


@contextmanager
def training_bar() -> Iterator[Callable[["Progress"], None]]:
    """A progress bar, shown on a terminal only."""
    from tqdm import tqdm

    with tqdm(total=1, bar_format="{percentage:3.0f}%|{bar:25}| {desc}", disable=None, leave=False) as bar:

        def show(progress: "Progress") -> None:
            bar.n = progress.share
            bar.set_description_str(
                f"loss {progress.loss:.2f}, {progress.tokens_per_second:,.0f} tokens/s, "
                f"{tqdm.format_interval(progress.seconds_left)} left"
            )

        yield show


def input_chunks(path: Path | None, encoding: str | None) -> Iterable[list[str]]:
    """A file's lines, read at once; or standard input's, in chunks as they arrive."""
    from termnmt.text import files

    if path is not None and str(path) != "-":
        return [files.read_lines(path, encoding)]
    if sys.stdin.isatty():
        return _prompted()
    if sys.stdin.seekable():
        return [files.split_lines(files.decode(sys.stdin.buffer.read(), "standard input", encoding))]
    return files.stream_lines(sys.stdin.buffer, "standard input", encoding)


def _prompted() -> Iterator[list[str]]:
    say(f"Type a line and press Enter; {'Ctrl-Z' if os.name == 'nt' else 'Ctrl-D'} ends.")
    while True:
        click.echo("> ", nl=False, err=True)
        if not (line := sys.stdin.readline()):
            click.echo(err=True)
            return
        yield [line.removesuffix("\n")]


def emit(lines: Iterable[str], output: Path | None) -> None:
    """Write each line to standard output as it comes, or all of them to a file."""
    from termnmt.text.files import write_lines

    if output is not None and str(output) != "-":
        write_lines(output, lines)
    else:
        for line in lines:
            print(line, flush=True)
