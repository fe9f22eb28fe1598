"""Translates files on disk: one document, or a folder into a folder with the same tree."""

import os
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from termnmt.config import TranslateOptions
from termnmt.documents.document import DocumentFile, UnsuitableFile
from termnmt.documents.formats import check_format, document_bytes
from termnmt.documents.translation import (
    LineTranslator,
    Progress,
    TranslatedDocument,
    read_for_translation,
    translate_documents,
)
from termnmt.errors import StrPath, TermnmtError
from termnmt.terms.glossary import Glossary, TermMapping
from termnmt.text.outputs import check_outputs, replacing, writing
from termnmt.text.structured import named_format


class FolderPlan(NamedTuple):
    outputs: dict[Path, Path]  # for each file to translate
    skipped: list[str]  # each a path and the reason


@dataclass
class TranslatedFolder:
    documents: list[TranslatedDocument] = field(default_factory=list)  # those that were written
    skipped: list[str] = field(default_factory=list)  # each a path and the reason
    errors: list[TermnmtError] = field(default_factory=list)  # one for each file that could not be read


def plan_folder(folder: StrPath, output: StrPath, format: str | None = None) -> FolderPlan:
    """Where each file's translation goes. With a `format`, files of other formats are skipped."""
    folder, output = Path(folder), Path(output)
    check_format(format)
    if not folder.is_dir():
        raise TermnmtError("is not a folder", folder)
    if output.exists() and not output.is_dir():
        raise TermnmtError("is a file, but the translation of a folder is a folder", output)
    if output.exists() and output.samefile(folder):
        raise TermnmtError("is also the input; choose another output folder", output)
    plan, taken = FolderPlan({}, []), set[Path]()
    for path, reason in _walk(folder, output):
        kind = named_format(path)
        if not reason and (kind is None or kind != (format or kind)):
            reason = f"not {format}" if kind else "not a supported format"
        target = output / path.relative_to(folder).with_name(_output_name(path.name))
        if reason or target in taken:
            plan.skipped.append(f"{path}: {reason or f'another file is translated to {target}'}")
        else:
            plan.outputs[path] = target
            taken.add(target)
    check_outputs([target for target in taken if target.parent.exists()], plan.outputs)
    return plan


def translate_planned(
    translator: LineTranslator,
    plan: FolderPlan,
    terms: Glossary | TermMapping | None,
    options: TranslateOptions,
    *,
    encoding: str | None = None,
    retranslate: bool = False,
    progress: Progress | None = None,
    cancel: threading.Event | None = None,
) -> TranslatedFolder:
    """Each file is written as soon as it is finished. One that cannot be read does not stop the others."""
    result, documents = TranslatedFolder(skipped=list(plan.skipped)), []
    for path in plan.outputs:
        try:
            file = DocumentFile(document_bytes(path), path, translator.langs, encoding, retranslate)
            documents.append(read_for_translation(file, None))
        except UnsuitableFile as error:
            result.skipped.append(str(error))
        except TermnmtError as error:
            result.errors.append(error)
    for document in documents:
        with writing(target := plan.outputs[Path(document.name)]):
            target.parent.mkdir(parents=True, exist_ok=True)
    for translated in translate_documents(translator, documents, terms, options, progress, cancel):
        write_document(translated, plan.outputs[Path(translated.name)])
        result.documents.append(translated)
    return result


def write_document(document: TranslatedDocument, output: StrPath) -> None:
    with replacing(output) as temporary:
        temporary.write_bytes(document.data)


def _walk(folder: Path, output: Path) -> Iterator[tuple[Path, str | None]]:
    """Each file, and each folder that is not entered, with any reason to skip it."""
    stack, written = [folder], output.resolve()
    while stack:
        path = stack.pop()
        if path != folder and path.is_symlink():
            yield path, "a symbolic link"
        elif path != folder and path.name.startswith((".", "~$")):  # the second is Word's lock file
            yield path, "hidden"
        elif not path.is_dir():
            yield path, None if path.is_file() else "not a regular file"
        elif not os.access(path, os.R_OK | os.X_OK):
            yield path, "cannot be read"
        elif path.resolve() != written:
            stack += sorted(path.iterdir(), reverse=True)


def _output_name(name: str) -> str:
    """The output is not packed, and a filled template is a PO file."""
    name = name[: -len(".gz")] if name.lower().endswith(".gz") else name
    return name[:-1] if name.lower().endswith(".pot") else name
