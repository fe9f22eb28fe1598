"""Gettext's PO and POT files."""

import gettext
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from babel import UnknownLocaleError
from babel.messages.plurals import get_plural

from termnmt.documents.access_keys import AccessKey
from termnmt.documents.document import DocumentFile, TextDocument
from termnmt.documents.printf import FormatString, directives
from termnmt.documents.units import Markup, Piece, Unit, markup_of, merged
from termnmt.language.pairs import base_language
from termnmt.language.words import Span

_STRING = r'"(?:[^"\\\n]++|\\.)*+"'
_STRINGS = re.compile(_STRING)
_ITEM = re.compile(
    rf"\s*+(?:(?P<comment>#[^\r\n]*)|(?P<keyword>msgctxt|msgid_plural|msgid|msgstr(?:\[\d{{1,2}}\])?)"
    rf"(?P<strings>(?:\s*+{_STRING})++)|(?P<end>\Z))?"
)
_ESCAPE = re.compile(r"(?:\\(?:[0-7]{1,3}|x[\dA-Fa-f]{1,2}))+|\\(.)")
_LETTERS = dict(zip('ntrabfv"\\', '\n\t\r\a\b\f\v"\\'))
_ESCAPED = str.maketrans({char: "\\" + letter for letter, char in _LETTERS.items()})
_PLURAL_FORMS = re.compile(r"nplurals\s*=\s*([1-9])\s*;\s*plural\s*=([^;]+)")
# The flags of printf-like strings, and whether that language can number its arguments.
_PRINTF = {f"{name}-format": True for name in ("c", "objc", "php", "perl", "javascript", "java-printf")}
_PRINTF["python-format"] = False


@dataclass
class _Entry:
    start: int
    values: dict[str, str] = field(default_factory=dict)  # by keyword
    spans: dict[str, Span] = field(default_factory=dict)  # of each keyword with its strings
    flags: list[str] = field(default_factory=list)
    flags_start: int | None = None  # of the line `#, …`
    previous_start: int | None = None  # of the first line `#| …`

    @property
    def forms(self) -> list[str]:
        return [keyword for keyword in self.values if keyword.startswith("msgstr")]


class _Plurals(NamedTuple):
    header: str
    number: int
    singular: int | None  # the form for n = 1, if that is not the only form
    is_shared: bool  # whether that form serves larger numbers too, as it serves 21 in Russian


class _Message:
    """A msgid or msgid_plural. `can_number` is None unless it is a format string."""

    def __init__(self, source: str, line: int, can_number: bool | None) -> None:
        self._printf = None if can_number is None else FormatString(source, can_number=can_number)
        self._key = AccessKey.of(source)
        self._source = source
        self.unit = Unit(self.pieces(source), line, keeps_codes=True)

    def pieces(self, text: str) -> list[Piece]:
        text = self._key.removed(text) if self._key else text
        return self._printf.read([text]) if self._printf else [text]

    def translation(self) -> str:
        if not self.unit.is_changed:
            return self._source
        pieces = merged(self.unit.translation or [])
        pieces = self._printf.written(pieces) if self._printf else pieces
        return "".join(map(str, markup_of(self._key.added(pieces) if self._key else pieces, str)))


class PoDocument(TextDocument):
    is_bilingual = True
    declaration = re.compile(rb'"Content-Type:[^"\n]*charset=([\w.-]+)')

    def __init__(self, file: DocumentFile) -> None:
        super().__init__(file)
        entries = list(self._entries())
        header = next((e for e in entries if not e.values["msgid"] and "msgctxt" not in e.values), None)
        lines = header.values.get("msgstr", "").split("\n") if header else []
        self._header = {line.partition(":")[0].strip().lower(): line for line in lines if line}
        self.source_language = self._field("X-Source-Language") or None
        self.target_language = re.split("[@.]", self._field("Language"))[0] or None
        if self.target_language and not re.fullmatch(r"[A-Za-z]{2,3}([-_]\w+)*", self.target_language):
            self.target_language = None  # a template's LANGUAGE
        language = self.langs.target if self.langs else self.target_language or "en"
        is_own = base_language(self.target_language or language) == base_language(language)
        stated = _plurals(self._field("Plural-Forms")) if is_own else None
        self._plurals = stated or _usual_plurals(language)
        for entry in entries:
            if entry.values["msgid"]:
                self._add_entry(entry)
        values = {} if stated else {"Plural-Forms": self._plurals.header}
        if not (is_own and self.target_language):
            values["Language"] = language
        if "charset=utf-8" not in self._field("Content-Type").lower():
            values["Content-Type"] = "text/plain; charset=UTF-8"
        self._set_header(header, values)

    def _field(self, name: str) -> str:
        return self._header.get(name.lower(), "").partition(":")[2].strip()

    def _set_header(self, header: _Entry | None, values: dict[str, str]) -> None:
        if not header:
            values |= {"MIME-Version": "1.0", "Content-Transfer-Encoding": "8bit"}
        lines = self._header | {name.lower(): f"{name}: {value}" for name, value in values.items()}
        written = _written("msgstr", "".join(line + "\n" for line in lines.values()))
        if header and values:
            self.splicer.replace(header.spans[header.forms[0]], written)
        elif not header and self.text:
            self.splicer.replace((0, len(self.text)), [f'msgid ""\n{written}\n\n', (0, len(self.text))])

    def _entries(self) -> Iterator[_Entry]:
        entry, position = _Entry(0), 0
        while item := _ITEM.match(self.text, position):
            position, keyword, comment = item.end(), item["keyword"], item["comment"]
            if not item.lastgroup:
                raise self.error(
                    "not valid PO: expected a keyword such as msgid, with its text in quotes", position
                )
            if entry.forms and not (keyword or "").startswith("msgstr"):
                yield entry
                entry = _Entry(position)
            if item["end"] is not None:
                if entry.values:
                    raise self.error("not valid PO: this entry has no msgstr", entry.start)
                return
            if keyword:
                self._add_keyword(entry, item)
            elif comment.startswith("#,"):
                entry.flags += map(str.strip, comment[2:].split(","))
                entry.flags_start = item.start("comment")
            elif comment.startswith("#|") and entry.previous_start is None:
                entry.previous_start = item.start("comment")
            elif comment.startswith("#~"):  # the comments so far were the obsolete entry's
                self.obsolete += bool(re.match(r"#~\s*msgid\b", comment))
                entry = entry if entry.values else _Entry(position)

    def _add_keyword(self, entry: _Entry, item: re.Match[str]) -> None:
        keyword, start = item["keyword"], item.start("keyword")
        last = next(reversed(entry.values), "")
        following = {
            "": ("msgid", "msgctxt"),
            "msgctxt": ("msgid",),
            "msgid": ("msgstr", "msgid_plural"),
            "msgstr": ("msgid",),
        }.get(last, (f"msgstr[{len(entry.forms)}]",))
        if keyword not in following:
            raise self.error(f"not valid PO: expected {following[0]}, not {keyword}", start)
        entry.start = entry.start if entry.values else start
        entry.spans[keyword] = start, item.end()
        text = "".join(string[1:-1] for string in _STRINGS.findall(item["strings"]))
        entry.values[keyword] = _ESCAPE.sub(_unescaped, text)

    def _add_entry(self, entry: _Entry) -> None:
        values, plurals = entry.values, self._plurals
        sources = {"msgstr": "msgid"}  # for each form, what it translates
        if "msgid_plural" in values:
            sources = {f"msgstr[{n}]": "msgid_plural" for n in range(plurals.number)}
            same_fields = directives(values["msgid"]) == directives(values["msgid_plural"])
            if plurals.singular is not None and (same_fields or not plurals.is_shared):
                sources[f"msgstr[{plurals.singular}]"] = "msgid"
        kept = {} if self.file.retranslate else {form: values[form] for form in sources if values.get(form)}
        can_number = next((_PRINTF[flag] for flag in entry.flags if flag in _PRINTF), None)
        messages: dict[str, _Message] = {}
        for keyword in dict.fromkeys(sources.values()):
            forms = [form for form in sources if sources[form] == keyword]
            message = _Message(values[keyword], self.line_at(entry.start), can_number)
            unit = self.add(message.unit)
            if target := values.get(forms[-1]):
                unit.target = unit.line_of(message.pieces(target))
            unit.state = "fuzzy" if "fuzzy" in entry.flags else "reviewed"
            unit.is_kept = all(form in kept for form in forms)
            messages |= dict.fromkeys(forms, message)
        if len(kept) < len(sources):
            span = entry.spans[entry.forms[0]][0], entry.spans[entry.forms[-1]][1]
            self.splicer.replace(
                span, partial(_forms, entry, {form: messages[form] for form in sources}, kept)
            )
            self._mark_fuzzy(entry)

    def _mark_fuzzy(self, entry: _Entry) -> None:
        if "fuzzy" in entry.flags:
            return
        if entry.flags_start is not None:
            self.splicer.replace((entry.flags_start, entry.flags_start + 2), "#, fuzzy,")
        else:
            start = entry.start if entry.previous_start is None else entry.previous_start
            self.splicer.replace((start, start + 1), "#, fuzzy\n" + self.text[start])


def _forms(entry: _Entry, messages: dict[str, _Message], kept: dict[str, str]) -> Markup:
    written: list[Markup] = []
    for form, message in messages.items():
        written += ["\n", entry.spans[form] if form in kept else _written(form, message.translation())]
    return written[1:]


def _written(keyword: str, text: str) -> str:
    lines = re.findall(r"[^\n]*\n|[^\n]+", text)
    lines = ["", *lines] if len(lines) != 1 else lines
    return f"{keyword} " + "\n".join(f'"{line.translate(_ESCAPED)}"' for line in lines)


def _unescaped(found: re.Match[str]) -> str:
    if found[1]:
        return _LETTERS.get(found[1], found[1])
    numbers = (int(code[1:], 16) if code[0] == "x" else int(code, 8) for code in found[0].split("\\")[1:])
    return bytes(number % 256 for number in numbers).decode(errors="replace")


def _plurals(header: str) -> _Plurals | None:
    """None unless `header` is a Plural-Forms field that works."""
    if found := _PLURAL_FORMS.search(header):
        with suppress(ValueError, ZeroDivisionError):
            form_of, number = gettext.c2py(found[2].strip()), int(found[1])
            is_shared = any(form_of(n) == form_of(1) for n in range(2, 200))
            return _Plurals(header, number, form_of(1) if form_of(1) < number > 1 else None, is_shared)
    return None


def _usual_plurals(language: str) -> _Plurals:
    header = "nplurals=2; plural=(n != 1);"
    with suppress(UnknownLocaleError, ValueError):
        header = get_plural(base_language(language)).plural_forms
        header = get_plural(language.replace("-", "_")).plural_forms
    return _plurals(header) or _Plurals(header, 2, 0, False)
