"""Standard input, results on standard output, and messages and progress on standard error."""

import io
import logging
import os
import re
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import click

from termnmt.errors import TermnmtError
from termnmt.language.wording import counted

if TYPE_CHECKING:
    from termnmt.training.trainer import Progress


_PARAMETER = re.compile(r"`(\w+)=(?:True|'([^'`]*)')?`|`clean=False`")
_OPTION_NAMES = {"start_from": "from", "sources": "src", None: "keep-dictionary"}
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")  # all but tab and line feed


def printable(text: str) -> str:
    """`text` with its control characters spelled out, so that a file cannot send commands to the terminal."""
    return _CONTROL.sub(lambda found: f"\\x{ord(found[0]):02x}", text)


class _PrintableOutput(io.TextIOWrapper):
    def write(self, text: str) -> int:
        super().write(printable(text) if isinstance(text, str) else text)  # click probes with bytes
        return len(text)


@contextmanager
def printable_results() -> Iterator[None]:
    """Make standard output `printable` if it is a terminal. A file or pipe gets the text as it is."""
    if not (isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.isatty()):
        yield
        return
    terminal = _PrintableOutput(sys.stdout.buffer, "utf-8", "backslashreplace", line_buffering=True)
    try:
        with redirect_stdout(terminal):
            yield
    finally:
        terminal.detach()


def with_options(message: str) -> str:
    """A message of the library, with each Python parameter that it names written as the option."""

    def option(found: re.Match[str]) -> str:
        name = _OPTION_NAMES.get(found[1]) or found[1].replace("_", "-")
        return f"--{name} {found[2] or ''}".rstrip()

    return _PARAMETER.sub(option, message)


def is_quiet() -> bool:
    return logging.getLogger("termnmt").level >= logging.WARNING


def say(message: str) -> None:
    if not is_quiet():
        _write(message)


def warn(message: str) -> None:
    _write(f"Warning: {message}")


def _write(message: str) -> None:
    """To standard error, without breaking a progress bar."""
    from tqdm import tqdm

    tqdm.write(printable(message), file=sys.stderr)


def report_matches(summary: str | None, near_misses: int) -> None:
    """`summary` is None if no term was matched. `near_misses` differ from an entry only in case."""
    if summary:
        say(f"{summary}.")
    else:
        warn("no glossary term was matched in the input.")
    if near_misses:
        misses = counted(near_misses, "near miss", "near misses")
        say(f"Left {misses} to the model: in another case, a name or acronym is usually another word.")


class LogHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        (warn if record.levelno >= logging.WARNING else say)(with_options(record.getMessage()))


def progress_bar(items: Iterable[Any] | None = None, *, shown: bool = True, **style: Any) -> Any:
    """A tqdm bar that is drawn only on a terminal, and not with --quiet."""
    from tqdm import tqdm

    return tqdm(items, disable=not shown or is_quiet() or not sys.stderr.isatty(), leave=False, **style)


@contextmanager
def training_bar() -> Iterator[Callable[["Progress"], None]]:
    from tqdm import tqdm

    layout = "{percentage:3.0f}%|{bar:25}| {desc}"
    with progress_bar(total=1, bar_format=layout) as bar:

        def show(progress: "Progress") -> None:
            bar.n = progress.share
            bar.set_description_str(
                f"loss {progress.loss:.2f}, {progress.tokens_per_second:,.0f} tokens/s, "
                f"{tqdm.format_interval(progress.seconds_left)} left"
            )

        yield show


def input_chunks(path: Path | None, encoding: str | None) -> Iterable[list[str]]:
    """A file's lines in chunks, once all of it is known to be readable; or a pipe's, as they arrive."""
    from termnmt.text import files

    if path is not None and str(path) != "-":
        if _is_redirected_to(sys.stdout, path):  # it would go on to read its own output
            raise TermnmtError("is also the output; choose another output file", path)
        return files.read_chunks(path, encoding)
    if sys.stdin.isatty():
        return _prompted()
    if not _is_file(sys.stdin):
        return files.stream_lines(sys.stdin.buffer, "standard input", encoding)
    with suppress(OSError):
        if _is_redirected_to(sys.stdout, sys.stdin.fileno()):
            raise TermnmtError("is also the output; choose another output file", "standard input")
    return files.read_chunks("standard input", encoding, sys.stdin.buffer)


def _is_file(stream: TextIO) -> bool:
    try:
        return stat.S_ISREG(os.fstat(stream.fileno()).st_mode)  # on Windows even a pipe claims to seek
    except OSError:
        return stream.seekable()


def _is_redirected_to(stream: TextIO, file: Path | int) -> bool:
    try:
        return _is_file(stream) and os.path.samestat(os.fstat(stream.fileno()), os.stat(file))
    except OSError:
        return False


def results_file(output: Path | None) -> Path | None:
    """The file that `emit` writes to, for `check_outputs`."""
    if output is not None and str(output) != "-":
        return output
    return Path("/dev/stdout") if _is_redirected_to(sys.stdout, Path("/dev/stdout")) else None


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
    from termnmt.text.outputs import write_lines

    if output is not None and str(output) != "-":
        if _is_redirected_to(sys.stdin, output):
            raise TermnmtError("is also an input; choose another output file", output)
        write_lines(output, lines)
        return
    awaited = not _is_file(sys.stdout)
    for line in lines:
        sys.stdout.write(line + "\n")
        if awaited:
            sys.stdout.flush()
    sys.stdout.flush()
