"""Documents at the command line: reading them, and showing progress and results."""

import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from termnmt.language.wording import counted
from termnmt.text.structured import FORMATS
from termnmt_cli.console import progress_bar, say, with_options

if TYPE_CHECKING:
    from termnmt.documents.translation import Progress, TranslatedDocument
    from termnmt.language.pairs import Langs

format_option = click.option(
    "--format",
    "file_format",
    type=click.Choice(list(FORMATS)),
    metavar="NAME",
    help=f"Where the file's name does not show it: {', '.join(FORMATS)}.",
)


def is_stream(path: Path | None) -> bool:
    return path is None or str(path) == "-"


def input_document(path: Path | None) -> tuple[bytes, Path | str]:
    """The content and the name of a file, or of standard input."""
    from termnmt.documents.formats import document_bytes
    from termnmt.text.limits import DOCUMENT_BYTES

    if path is None or is_stream(path):
        return sys.stdin.buffer.read(DOCUMENT_BYTES + 1), "standard input"
    return document_bytes(path), path


def langs_stated_in(
    files: Iterable[tuple[bytes, Path | str]], file_format: str | None, encoding: str | None
) -> "Langs | None":
    """The languages that bilingual files name, if they agree."""
    from termnmt.documents.document import DocumentFile
    from termnmt.documents.formats import read_document
    from termnmt.documents.translation import stated_langs

    documents = (read_document(DocumentFile(data, name, None, encoding), file_format) for data, name in files)
    stated = set(filter(None, map(stated_langs, documents)))
    return stated.pop() if len(stated) == 1 else None


@contextmanager
def document_bar() -> Iterator["Progress"]:
    with progress_bar(unit=" texts", delay=1) as bar:

        def show(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield show


def print_document(document: "TranslatedDocument") -> None:
    if sys.stdout.isatty():
        sys.stdout.write(document.data.decode("utf-8-sig").replace("\r\n", "\n"))
    else:
        sys.stdout.buffer.write(document.data)
    sys.stdout.flush()


def json_lines(documents: Sequence["TranslatedDocument"]) -> Iterator[str]:
    for document in documents:
        for line, translation in document.units:
            record = {"file": str(document.name), "line": line, **translation.to_json()}
            yield json.dumps(record, ensure_ascii=False)


def report_kept(documents: Sequence["TranslatedDocument"], retranslate: bool) -> None:
    if kept := sum(document.kept for document in documents):
        hint = "" if retranslate else " --retranslate replaces translations."
        say(f"Kept {counted(kept, 'text')} that had a translation or a lock.{hint}")


def report_skipped(skipped: Sequence[str]) -> None:
    if skipped:
        say("\n  ".join([f"Skipped {counted(len(skipped), 'file')}:", *map(with_options, skipped)]))
