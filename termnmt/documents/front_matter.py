"""The YAML or TOML at the top of a Markdown file. Only values that a reader sees are translated."""

import json
import re

from termnmt.documents.document import TextDocument, language_tag
from termnmt.documents.units import Unit
from termnmt.language.pairs import base_language
from termnmt.language.words import Span

_KEYS = r"title|description|summary|excerpt|abstract|caption|tagline|sidebar_label"
# A value runs on over the lines that are indented further than its key.
_FIELD = re.compile(
    rf"""^(?P<indent>[ ]*+)(?:[\w -]{{0,40}}?(?:{_KEYS})|(?P<language>lang|language))[ ]*(?::[ ]+|=[ ]*)
    (?P<value>[^\s\[{{&*!\#].*(?:\n+(?P=indent)[ ]+\S.*)*)""",
    re.MULTILINE | re.IGNORECASE | re.VERBOSE,
)
_SCALAR = re.compile(
    r"""(?!"{3}|'{3})(?:"(?P<double>(?:[^"\\]|\\.)*+)"|'(?P<single>(?:[^']|'')*+)'
    |(?P<style>[>|])[-+]?[ ]*\n(?P<block>.*)|(?P<plain>[^"'>|](?:(?!\s\#).)*+))""",
    re.DOTALL | re.VERBOSE,
)


def read_front_matter(document: TextDocument, span: Span) -> None:
    for field in _FIELD.finditer(document.text, *span):
        if not (scalar := _SCALAR.match(document.text, *field.span("value"))):
            continue
        text, langs = _value(scalar), document.langs
        if field["language"]:
            if langs and base_language(text) == base_language(langs.source) != base_language(langs.target):
                document.splicer.replace(scalar.span(), scalar[0].replace(text, language_tag(langs.target)))
            continue
        unit = Unit([text], document.line_at(scalar.start()), wrapped=scalar["style"] != "|")
        if unit.has_words and text.lower() not in ("true", "false", "null"):
            # A JSON string is a valid string in both languages.
            document.splicer.replace_unit(scalar.span(), document.add(unit), json_escape, '"')


def json_escape(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]


def _value(scalar: re.Match[str]) -> str:
    if scalar["double"] is not None:
        try:
            return json.loads(scalar[0], strict=False)
        except ValueError:  # an escape that only YAML has: the value is left alone
            return ""
    if scalar["block"] is not None:
        return re.sub(r"(?m)^ +", "", scalar["block"])
    return (scalar["plain"] or "").rstrip() or (scalar["single"] or "").replace("''", "'")
