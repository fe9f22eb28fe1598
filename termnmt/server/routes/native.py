"""termnmt's own routes, which the page uses."""

import re
import tempfile
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any, Literal

import msgspec

from termnmt import __version__
from termnmt.errors import TermnmtError
from termnmt.language.pairs import Langs
from termnmt.server import limits
from termnmt.server.languages import name_of, written_form
from termnmt.server.models import ServedModel, choose_model
from termnmt.server.operations import Call, Operations, Parameters, Reply
from termnmt.terms.entry import Entry
from termnmt.terms.glossary import Glossary
from termnmt.text.structured import FORMATS

operations = Operations()

_OPTIONS = ("strategy", "soft", "inflect", "consistent", "beam", "nbest")


class ForPair(Parameters, kw_only=True, forbid_unknown_fields=True):
    langs: Annotated[str, msgspec.Meta(max_length=40)] | None = None


class Lines(ForPair, kw_only=True):
    text: str | list[str]
    terms: dict[str, Any] | None = None
    glossary_id: str | None = None
    strategy: Literal["auto", "placeholder", "tag", "constrained"] | None = None
    soft: bool | None = None
    inflect: bool | None = None
    consistent: bool | None = None
    beam: Annotated[int, msgspec.Meta(ge=1, le=16)] | None = None
    nbest: Annotated[int, msgspec.Meta(ge=1, le=8)] | None = None


class GlossaryUpload(ForPair, kw_only=True):
    file: bytes
    filename: str = ""


class GlossaryDownload(ForPair, kw_only=True):
    terms: dict[str, Any] | None = None
    format: Literal["tsv", "csv", "xlsx", "tbx", "json"] = "tsv"


@operations.route("POST /api/translate", body_bytes=limits.GLOSSARY_BYTES)
def translate(call: Call, given: Lines) -> dict[str, Any]:
    """Returns `langs` and `translations`, with one object a line as `termnmt translate --json` prints it."""
    texts = call.service.accept(given.text)
    lines = re.split(r"\r\n?|\n", given.text) if isinstance(given.text, str) else texts
    model = _model(call, given, lines)
    options = model.options.updated(**{name: getattr(given, name) for name in _OPTIONS})
    glossary = call.service.glossary(model, [given.glossary_id] if given.glossary_id else [], given.terms)
    results = model.translate(lines, glossary, options, call.cancel)
    return {"langs": str(model.langs), "translations": [result.to_json() for result in results]}


@operations.route("GET /api/models")
def models(call: Call, given: Parameters) -> dict[str, Any]:
    """The language pairs, each with its names and the size of its glossary, and the types of document."""
    return {
        "version": __version__,
        "models": [
            {
                "langs": str(model.langs),
                "names": {
                    ui: [name_of(written_form(code), ui) for code in model.langs] for ui in ("en", "zh")
                },
                "terms": len(model.glossary),
            }
            for model in call.service.models
        ],
        "document_suffixes": [suffix for suffixes in FORMATS.values() for suffix in suffixes.split()],
    }


@operations.route("POST /api/glossary/read", body_bytes=limits.GLOSSARY_BYTES)
def read_glossary(call: Call, given: GlossaryUpload) -> dict[str, Any]:
    """The `terms` of a glossary file in any format that `--terms` reads. The file is not kept."""
    langs, name = _model(call, given).langs, PureWindowsPath(given.filename).name[-200:]
    suffix = re.search(r"(?:\.[A-Za-z0-9]{1,8}){0,2}\Z", name)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "glossary" + (suffix[0] if suffix else ""))
        path.write_bytes(given.file)
        try:
            glossary = Glossary.load(path, langs=langs)
        except TermnmtError as error:
            raise TermnmtError(str(error).replace(str(path), name)) from None
    if not glossary:
        raise TermnmtError("holds no term with a translation", name)
    return {
        "terms": {entry.source: _value(entry) for entry in glossary},
        "untranslated": glossary.untranslated,
    }


@operations.route("POST /api/glossary/write", body_bytes=limits.GLOSSARY_BYTES)
def write_glossary(call: Call, given: GlossaryDownload) -> Reply:
    """A glossary file with the server's terms and `terms`."""
    model = _model(call, given)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"glossary.{given.format}")
        try:
            call.service.glossary(model, terms=given.terms).save(path, model.langs)
        except TermnmtError as error:
            raise TermnmtError(str(error).replace(str(path), path.name)) from None
        return Reply(path.read_bytes(), "application/octet-stream")


def _model(call: Call, given: ForPair, texts: list[str] | None = None) -> ServedModel:
    source, target = Langs.parse(given.langs) if given.langs else (None, None)
    return choose_model(call.service.models, source, target, texts or [])


def _value(entry: Entry) -> Any:
    if entry.forbidden or entry.soft:
        return {"targets": entry.targets, "forbidden": entry.forbidden, "soft": entry.soft}
    return entry.targets if entry.targets[1:] else entry.targets[0]
