"""DeepL's routes for documents, with terms, progress and issues added."""

from pathlib import PureWindowsPath
from typing import Any

import msgspec

from termnmt.documents.document import DocumentFile
from termnmt.documents.formats import read_document
from termnmt.documents.translation import (
    Progress,
    TranslatedDocument,
    read_for_translation,
    translate_documents,
)
from termnmt.errors import TermnmtError
from termnmt.server import limits
from termnmt.server.document_queue import Work
from termnmt.server.models import ServedModel, choose_model
from termnmt.server.operations import Call, Operations, Parameters, Reply
from termnmt.server.refusal import Refusal
from termnmt.server.routes.deepl_text import Translating
from termnmt.text.structured import FORMATS, named_format

operations = Operations()

_STATUS_SECONDS = 0.5  # DeepL's clients sleep for 5 s if a document is not done when they first ask
_MOST_ISSUES = 1_000


class NewDocument(Translating, kw_only=True):
    file: bytes
    filename: str = ""
    output_format: str | None = None
    terms: str = "{}"
    retranslate: bool = False


class DocumentId(Parameters, kw_only=True):
    document_id: str
    document_key: str


@operations.route("POST /v2/document", body_bytes=limits.DOCUMENT_BYTES)
def upload(call: Call, given: NewDocument) -> dict[str, str]:
    """Queue a document. `terms`, a JSON object as for /api/translate, and `retranslate` are additions."""
    service, name = call.service, PureWindowsPath(given.filename).name[-200:]
    if not named_format(name) or name.lower().endswith(".gz"):
        suffixes = ", ".join(f".{suffix}" for found in FORMATS.values() for suffix in found.split())
        raise TermnmtError(
            f"this type of file is not supported; its name must end in one of {suffixes}", name
        )
    if given.output_format and named_format(f"output.{given.output_format}") != named_format(name):
        raise TermnmtError("'output_format' is not supported: a document keeps its format.")
    try:
        terms = msgspec.json.decode(given.terms, type=dict)
    except (msgspec.DecodeError, RecursionError) as error:
        raise TermnmtError(f"'terms' is not a JSON object: {error}") from None

    def prepare() -> Work:
        model = _model_for(call, given, name)
        glossary = service.glossary(model, given.glossaries, terms)
        file = DocumentFile(given.file, name, model.langs, retranslate=given.retranslate)
        document = read_for_translation(file, None)

        def work(progress: Progress) -> TranslatedDocument:
            [result] = translate_documents(model, [document], glossary, model.options, progress)
            service.count(sum(len(unit.translation.source) for unit in result.units))
            return result

        return work

    job = service.documents.add(len(given.file), prepare)
    return {"document_id": job.id, "document_key": job.key}


def _model_for(call: Call, given: NewDocument, name: str) -> ServedModel:
    texts = []
    if not given.source_lang and call.service.models[1:]:
        texts = [unit.line for unit in read_document(DocumentFile(given.file, name)).units]
    return choose_model(call.service.models, given.source_lang, given.target_lang, texts)


@operations.route("POST /v2/document/{document_id}", while_stopping=True)
def status(call: Call, given: DocumentId) -> dict[str, Any]:
    """A document's status. `texts_done`, `texts_total`, `issue_count` and `issues` are additions."""
    job = call.service.documents.get(given.document_id, given.document_key)
    job.finished.wait(_STATUS_SECONDS)
    answer = {"document_id": job.id, "status": job.status, "texts_done": job.done, "texts_total": job.total}
    if answer["status"] == "error":
        return answer | {"error_message": job.error, "message": job.error}
    if answer["status"] == "done":
        issues = [{"line": line, **issue._asdict()} for line, issue in job.issues[:_MOST_ISSUES]]
        return answer | {
            "billed_characters": job.characters,
            "issue_count": len(job.issues),
            "issues": issues,
        }
    seconds = job.seconds_remaining
    return answer if seconds is None else answer | {"seconds_remaining": seconds}


@operations.route("POST /v2/document/{document_id}/result", while_stopping=True)
def download(call: Call, given: DocumentId) -> Reply:
    """The translated document, which the server then deletes."""
    job = call.service.documents.get(given.document_id, given.document_key)
    if not job.finished.is_set():
        raise Refusal(503, "the document is not ready")  # the status that DeepL's clients expect
    call.service.documents.remove(job)
    if job.error:
        raise TermnmtError(job.error)
    return Reply(job.result, "application/octet-stream")
