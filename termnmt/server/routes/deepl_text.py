"""DeepL's routes for text, languages and usage."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

import msgspec

from termnmt.documents.document import Document
from termnmt.errors import TermnmtError
from termnmt.language.pairs import Langs, base_language
from termnmt.server.fragments import HtmlFragment, PlainFragment, TagRules, XmlFragment
from termnmt.server.languages import name_of, written_form
from termnmt.server.models import ServedModel, choose_model
from termnmt.server.operations import Call, Operations, Parameters

operations = Operations()

_VARIANTS = {"en": ["en-GB", "en-US"], "pt": ["pt-BR", "pt-PT"], "zh": ["zh-Hans"]}  # that clients ask for
_NO_LIMIT = 10**12  # as DeepL reports an account without one
_MOST_GLOSSARIES = 5


class Translating(Parameters, kw_only=True):
    """What text and documents share. Hints, such as `context` and `model_type`, are passed over."""

    target_lang: str
    source_lang: str | None = None
    glossary_id: str | None = None
    glossary_ids: str | list[str] = ""
    formality: Literal["default", "prefer_more", "prefer_less", "more", "less"] = "default"
    style_id: str | None = None
    translation_memory_id: str | None = None
    custom_instructions: str | list[str] = ""

    def __post_init__(self) -> None:
        if self.formality in ("more", "less"):
            raise TermnmtError("'formality' is not supported for given 'target_lang'.")
        for name in ("style_id", "translation_memory_id", "custom_instructions"):
            if getattr(self, name):
                raise TermnmtError(f"'{name}' is not supported by this server.")
        if len(self.glossaries) > _MOST_GLOSSARIES:
            raise TermnmtError(f"a request names at most {_MOST_GLOSSARIES} glossaries")

    @property
    def glossaries(self) -> list[str]:
        return _names(self.glossary_ids) + _names(self.glossary_id or "")


class Text(Translating, kw_only=True):
    text: str | Annotated[list[str], msgspec.Meta(min_length=1)]
    split_sentences: Literal["0", "1", "nonewlines", 0, 1] = "1"
    show_billed_characters: bool = False
    tag_handling: Literal["xml", "html"] | None = None
    outline_detection: bool = True
    ignore_tags: str | list[str] = ""
    splitting_tags: str | list[str] = ""
    non_splitting_tags: str | list[str] = ""


class LanguageType(Parameters):
    type: Literal["source", "target"] = "source"


class Resource(Parameters):
    resource: str = "translate_text"


@operations.route("POST /v2/translate")
def translate(call: Call, given: Text) -> dict[str, Any]:
    """Translate texts, which may be XML or HTML, under the server's terms and any stored glossary."""
    service = call.service
    texts = service.accept(given.text)
    model = choose_model(service.models, given.source_lang, given.target_lang, texts)
    glossary = service.glossary(model, given.glossaries)
    results = service.translate(model, _fragments(texts, given, model.langs), glossary, call.cancel)
    source = base_language(model.langs.source).upper()
    return {
        "translations": [
            {"detected_source_language": source, "text": result}
            | ({"billed_characters": len(text)} if given.show_billed_characters else {})
            for text, result in zip(texts, results)
        ]
    }


def _fragments(texts: Sequence[str], given: Text, langs: Langs) -> list[Document]:
    wrapped = given.split_sentences == "nonewlines"
    ignored, splitting, non_splitting = (
        set(_names(tags)) for tags in (given.ignore_tags, given.splitting_tags, given.non_splitting_tags)
    )
    if given.tag_handling == "xml":
        rules = TagRules(ignored, splitting, non_splitting, given.outline_detection)
        return [XmlFragment(text, rules, wrapped) for text in texts]
    if given.tag_handling == "html":
        return [HtmlFragment(text, langs, ignored) for text in texts]
    return [PlainFragment(text, wrapped) for text in texts]


def _names(lists: str | list[str]) -> list[str]:
    joined = lists if isinstance(lists, str) else ",".join(lists)
    return joined.replace(",", " ").split()


@operations.route("GET /v2/languages")
@operations.route("POST /v2/languages")
def languages(call: Call, given: LanguageType) -> list[dict[str, Any]]:
    """The source languages, or with `type=target` the target languages."""
    sources, targets = _codes(call.service.models)
    codes, extra = (targets, {"supports_formality": False}) if given.type == "target" else (sources, {})
    return [{"language": code.upper(), "name": name_of(code), **extra} for code in codes]


@operations.route("GET /v3/languages")
def languages_v3(call: Call, given: Resource) -> list[dict[str, Any]]:
    """The languages for text, documents or glossaries, with the side on which each can be used."""
    if given.resource not in ("translate_text", "translate_document", "glossary"):
        return []
    sources, targets = _codes(call.service.models)
    if given.resource == "glossary":
        targets = sorted(set(map(base_language, targets)))
    return [
        {
            "lang": code,
            "name": name_of(code),
            "usable_as_source": code in sources,
            "usable_as_target": code in targets,
            "status": "stable",
            "features": {"glossary": {"status": "stable"}, "tag_handling": {"status": "stable"}},
        }
        for code in sorted({*sources, *targets})
    ]


def _codes(models: Sequence[ServedModel]) -> tuple[list[str], list[str]]:
    targets = {written_form(model.langs.target) for model in models}
    variants = [variant for code in targets for variant in _VARIANTS.get(code, ())]
    return sorted({base_language(model.langs.source) for model in models}), sorted({*targets, *variants})


@operations.route("GET /v2/usage")
@operations.route("POST /v2/usage")
def usage(call: Call, given: Parameters) -> dict[str, int]:
    """The characters that were translated since the server started."""
    return {"character_count": call.service.characters, "character_limit": _NO_LIMIT}
