"""What `translate` does with a document or a folder."""

import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from termnmt.errors import TermnmtError
from termnmt.language.wording import counted
from termnmt.text.structured import BILINGUAL_FORMATS, named_format
from termnmt_cli.console import emit, progress_bar, results_file, say, with_options
from termnmt_cli.documents import input_document, is_stream

if TYPE_CHECKING:
    import pandas as pd

    from termnmt.config import TranslateOptions
    from termnmt.documents.translation import LineTranslator, Progress
    from termnmt.language.pairs import Langs
    from termnmt.results import Translation
    from termnmt.terms.glossary import Glossary


class DocumentJob:
    """The document goes to `output`, or else to standard output unless JSON goes there."""

    def __init__(
        self,
        path: Path | None,
        output: Path | None,
        file_format: str | None,
        encoding: str | None,
        retranslate: bool,
        as_json: bool,
    ) -> None:
        from termnmt.documents.folder import TranslatedFolder, plan_folder

        self._output = None if is_stream(output) else output
        self._format, self._encoding = file_format, encoding
        self._retranslate, self._as_json = retranslate, as_json
        self._result = TranslatedFolder()
        self._plan = None
        if path and path.is_dir():
            if not self._output:
                raise click.UsageError("Give the folder for the translations with -o.")
            self._plan = plan_folder(path, self._output, file_format)
            if not self._plan.outputs:
                _list_skipped(self._plan.skipped)
                raise TermnmtError("holds no file to translate", path)
        elif (file_format or named_format(path or "")) == "docx" and not (output or as_json):
            raise click.UsageError("Give the file for the translation with -o.")
        else:
            self._data, self._name = input_document(path)

    def check_outputs(self, review: Path | None, inputs: Sequence[Path | None]) -> None:
        from termnmt.text.outputs import check_outputs

        files = self._plan.outputs if self._plan else {}
        written = [path for path in files.values() if path.parent.exists()] if files else [self._output]
        printed = results_file(None) if self._as_json or not self._output else None
        check_outputs([*written, printed, review], [*inputs, *files])

    def langs_for(self, models: Sequence[str], endpoint: str | None) -> "Langs | None":
        """The languages that bilingual files name, if they agree and the model may know several."""
        from termnmt.documents.document import DocumentFile
        from termnmt.documents.formats import document_bytes, read_document
        from termnmt.documents.translation import stated_langs

        if not endpoint:
            from termnmt.models.loading import is_pretrained

            if not any(map(is_pretrained, models)):
                return None
        stated = set()
        if self._plan:
            for path in (path for path in self._plan.outputs if named_format(path) in BILINGUAL_FORMATS):
                with suppress(TermnmtError):  # it is reported when the folder is translated
                    file = DocumentFile(document_bytes(path), path, None, self._encoding)
                    stated.add(stated_langs(read_document(file)))
        elif (self._format or named_format(self._name)) in BILINGUAL_FORMATS:
            file = DocumentFile(self._data, self._name, None, self._encoding)
            stated.add(stated_langs(read_document(file, self._format)))
        return stated.pop() if len(stated := stated - {None}) == 1 else None

    def translate(
        self, translator: "LineTranslator", glossary: "Glossary", chosen: "TranslateOptions"
    ) -> list["Translation"]:
        """Writes the output, and returns the translation of each unit."""
        from termnmt.documents.folder import translate_planned, write_document
        from termnmt.documents.translation import translate_document

        with _progress() as progress:
            if self._plan:
                self._result = translate_planned(
                    translator,
                    self._plan,
                    glossary,
                    chosen,
                    encoding=self._encoding,
                    retranslate=self._retranslate,
                    progress=progress,
                )
            else:
                document = translate_document(
                    translator,
                    self._data,
                    self._name,
                    glossary,
                    format=self._format,
                    encoding=self._encoding,
                    retranslate=self._retranslate,
                    progress=progress,
                    **chosen.as_dict(),
                )
                self._result.documents.append(document)
                if self._output:
                    write_document(document, self._output)
                elif not self._as_json:
                    _print(document.data)
        if self._as_json:
            records = ({"file": name, "line": line, **one.to_json()} for name, line, one in self._units())
            emit((json.dumps(record, ensure_ascii=False) for record in records), None)
        return [translation for _, _, translation in self._units()]

    def amount(self) -> str:
        texts = counted(sum(len(document.units) for document in self._result.documents), "text")
        return f"{texts} of {counted(len(self._result.documents), 'file')}" if self._plan else texts

    def with_places(self, table: "pd.DataFrame") -> "pd.DataFrame":
        """A review table whose lines count the units, with each unit's own line and, in a folder, file."""
        units = list(self._units())
        places = [units[number - 1] for number in table["line"]]
        table = table.assign(line=[line for _, line, _ in places])
        if self._plan:
            table.insert(0, "file", [name for name, _, _ in places])
        return table

    def finish(self) -> None:
        """Report what was left alone, and fail if a file could not be read."""
        if kept := sum(document.kept for document in self._result.documents):
            hint = "" if self._retranslate else " --retranslate replaces translations."
            say(f"Kept {counted(kept, 'text')} with a translation or a lock.{hint}")
        _list_skipped(self._result.skipped)
        if errors := self._result.errors:
            problem = f"{counted(len(errors), 'file')} could not be translated:"
            raise TermnmtError("\n  ".join([problem, *map(str, errors)]))

    def _units(self) -> Iterator[tuple[str, int, "Translation"]]:
        for document in self._result.documents:
            yield from ((str(document.name), *unit) for unit in document.units)


def _list_skipped(skipped: Sequence[str]) -> None:
    if skipped:
        say("\n  ".join([f"Skipped {len(skipped):,}:", *map(with_options, skipped)]))


@contextmanager
def _progress() -> Iterator["Progress"]:
    with progress_bar(unit=" texts") as bar:

        def show(done: int, total: int) -> None:
            if not done:
                bar.reset(total)
            bar.update(done - bar.n)

        yield show


def _print(data: bytes) -> None:
    if sys.stdout.isatty():  # as text, so that control characters are spelled out
        sys.stdout.write(data.decode("utf-8-sig", "replace").replace("\r\n", "\n"))
    else:
        sys.stdout.buffer.write(data)
    sys.stdout.flush()
