"""LibreTranslate's routes."""

from typing import Annotated, Any, Literal

import msgspec

from termnmt.language.pairs import base_language, language_of_text
from termnmt.server.fragments import HtmlFragment, PlainFragment
from termnmt.server.languages import name_of, written_form
from termnmt.server.models import ServedModel, choose_model
from termnmt.server.operations import Call, Operations, Parameters

operations = Operations()

_MOST_ALTERNATIVES = 7


class Query(Parameters, kw_only=True):
    q: str | list[str]


class Request(Query, kw_only=True):
    target: str
    source: str = "auto"
    format: Literal["text", "html"] = "text"
    alternatives: Annotated[int, msgspec.Meta(ge=0)] = 0


@operations.route("POST /translate")
def translate(call: Call, given: Request) -> dict[str, Any]:
    """Translate a text or a list of texts, under the server's terms."""
    texts = call.service.accept(given.q)
    model = choose_model(call.service.models, given.source, given.target, texts)
    fragments = [HtmlFragment(t, model.langs) if given.format == "html" else PlainFragment(t) for t in texts]
    results = call.service.translate(model, fragments, model.glossary, call.cancel)
    answer: dict[str, list[Any]] = {"translatedText": results}
    if given.source.lower() == "auto":
        answer["detectedLanguage"] = [_detection(text, model.langs.source) for text in texts]
    if given.alternatives:
        answer["alternatives"] = [_alternatives(call, model, given, *pair) for pair in zip(texts, results)]
    return {name: values[0] if isinstance(given.q, str) else values for name, values in answer.items()}


def _alternatives(call: Call, model: ServedModel, given: Request, text: str, best: str) -> list[str]:
    """Only one plain line has any."""
    if given.format == "html" or len(text.splitlines()) != 1:
        return []
    count = min(given.alternatives, _MOST_ALTERNATIVES)
    [found] = model.translate(
        [text.strip()], model.glossary, model.options.updated(nbest=count + 1), call.cancel
    )
    return [other.text for other in (found, *found.alternatives) if other.text != best.strip()][:count]


@operations.route("POST /detect")
def detect(call: Call, given: Query) -> list[dict[str, Any]]:
    """English, or the language that the script shows; else the source languages, with no confidence."""
    text = " ".join(call.service.accept(given.q))
    sources = sorted({base_language(model.langs.source) for model in call.service.models})
    seen = language_of_text([text])
    return [_detection(text, code) for code in ([seen] if seen else sources)]


def _detection(text: str, language: str) -> dict[str, Any]:
    code = base_language(language)
    return {"language": code, "confidence": 100.0 * (language_of_text([text]) == code)}


@operations.route("GET /languages", needs_key=False)
@operations.route("POST /languages", needs_key=False)
def languages(call: Call, given: Parameters) -> list[dict[str, Any]]:
    """Each language, with those that it can be translated into."""
    pairs = {tuple(map(written_form, model.langs)) for model in call.service.models}
    return [
        {"code": code, "name": name_of(code), "targets": sorted(t for source, t in pairs if source == code)}
        for code in sorted({code for pair in pairs for code in pair})
    ]
