"""TBX, TMX and MultiTerm XML, which all hold concepts with terms in several languages."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from lxml import etree
from lxml.builder import ElementMaker

from termnmt import __version__
from termnmt.errors import TermnmtError
from termnmt.language.codes import choose_variants
from termnmt.language.pairs import Langs, base_language
from termnmt.terms.entry import Entry
from termnmt.terms.formats.cells import read_cell
from termnmt.terms.formats.options import ReadOptions
from termnmt.terms.formats.statuses import Status, status_of
from termnmt.text import headers
from termnmt.text.xml_stream import XML_LANG, XmlStream, local_name

_TBX = "urn:iso:std:iso:30042:ed-2"
_FORMATTING_CODES = {"bpt", "ept", "it", "ph", "ut"}
_ROLES = {  # by the name or type of a term's field
    "status": re.compile("status|normativeAuthorization|^usage$|^verwendung$", re.IGNORECASE),
    "forbidden": re.compile("^(x-|is)?(forbidden|nonterm)( ?term)?$", re.IGNORECASE),
    "preferred": re.compile("^(x-|is)?preferred( ?term)?$", re.IGNORECASE),
}
_SOFT_NOTE = "termnmt: soft"


class Term(NamedTuple):
    text: str
    status: Status
    literal: bool  # a bare TBX term may be typed like a cell, with separators and notes


class Concept(NamedTuple):
    terms: dict[str, list[Term]]  # by language tag
    soft: bool
    line: int
    forbidden: bool  # the translation as a whole is wrong, as Weblate can say
    untranslatable: bool


def read(options: ReadOptions) -> Iterator[Entry]:
    concepts, stated_source = _parse(options)
    if not concepts:
        return
    # A language that never stands beside another, as in a bibliography, is not one of the glossary's.
    paired = [concept for concept in concepts if len(concept.terms) > 1] or concepts
    tags = list(dict.fromkeys(tag for concept in paired for tag in concept.terms))
    tags.sort(key=lambda tag: (tag != stated_source, base_language(tag) != base_language(stated_source)))
    chosen = choose_variants(tags, options.langs)
    if not chosen:
        problem = f"lacks {options.langs}" if options.langs else "needs two languages, chosen with `langs=`"
        raise options.error(f"{problem}; it holds {', '.join(tags[:50]) or 'none'}")
    sources, variants = chosen
    backwards = tags.index(sources[0]) > tags.index(variants[0][0])
    for concept in concepts:
        if concept.forbidden and backwards:
            continue
        by_variant = (
            [t for tag in group for t in concept.terms.get(tag, ()) if t.text] for group in variants
        )
        renderings = sorted(next(filter(None, by_variant), []), key=lambda term: term.status)
        terms = {term.text: term for tag in sources for term in concept.terms.get(tag, ())}
        for term in terms.values():
            targets, forbidden = _allowed_and_banned(renderings, term.text, concept, options)
            if concept.untranslatable and not renderings:
                targets = (term.text,)
            synonyms: Sequence[str] = [term.text]
            if backwards and renderings:
                synonyms = _texts(term, renderings[0].text, concept, options)[0]
            yield from (
                Entry(synonym, targets, forbidden, concept.soft, concept.line) for synonym in synonyms
            )


def _texts(
    term: Term, counterpart: str, concept: Concept, options: ReadOptions
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    if term.literal and term.text:
        return (term.text,), ()
    return read_cell(term.text, counterpart, options.notes, concept.line)


def _allowed_and_banned(
    terms: list[Term], source: str, concept: Concept, options: ReadOptions
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    allowed: list[str] = []
    banned: list[str] = []
    for term in terms:
        texts, noted_as_banned = _texts(term, source, concept, options)
        (banned if concept.forbidden or term.status == Status.FORBIDDEN else allowed).extend(texts)
        banned += noted_as_banned
    return tuple(allowed), tuple(banned)


def _parse(options: ReadOptions) -> tuple[list[Concept], str]:
    """The concepts, and the language that the file calls its source."""
    stream = XmlStream(options.path, ("termEntry", "conceptEntry", "conceptGrp", "tu"), options.encoding)
    concepts = [_concept(element, options) for element in stream]
    root = stream.root
    if not concepts and local_name(root).lower() not in ("martif", "tbx", "tmx", "mtf"):
        raise options.error(f"not TBX, TMX or MultiTerm XML: it starts with <{local_name(root)}>")
    header = root.find("{*}header")
    return concepts, _tag(root.get(XML_LANG, "") if header is None else header.get("srclang", ""))


def _concept(element: Any, options: ReadOptions) -> Concept:
    terms: dict[str, list[Term]] = {}
    for section in element.iter("{*}langSet", "{*}langSec", "{*}languageGrp", "{*}tuv"):
        if tag := _tag(_language(section, options)):
            terms.setdefault(tag, []).extend(_term(t, options) for t in section.iter("{*}term", "{*}seg"))
    soft = any(note.text == _SOFT_NOTE for note in element.iterchildren("{*}note"))
    flags = {flag.strip() for flag in element.get("weblate-flags", "").split(",")}
    untranslatable = "read-only" in flags or any(
        field.get("type") == "Translation needed" and (field.text or "").strip().lower() == "no"
        for field in element.iter("{*}descrip")
    )
    return Concept(terms, soft, element.sourceline, "forbidden" in flags, untranslatable)


def _language(section: Any, options: ReadOptions) -> str:
    stated = section.get(XML_LANG) or section.get("lang")
    if not stated and (index := section.find("{*}language")) is not None:  # MultiTerm
        name = index.get("type", "")
        return index.get("lang") or headers.describe(name, options.langs).language or name
    return stated or ""


def _term(element: Any, options: ReadOptions) -> Term:
    fields = [
        (role, field.text or "")
        for field in element.getparent().iter(etree.Element)
        if (role := _role(field.get("type") or local_name(field)))
    ]
    text = " ".join(line.strip() for line in _text(element, options).strip().split("\n"))
    return Term(text, status_of(fields), literal=bool(fields) or local_name(element) == "seg")


@lru_cache(maxsize=1024)
def _role(name: str) -> str | None:
    return next((role for role, pattern in _ROLES.items() if pattern.search(name)), None)


def _text(element: Any, options: ReadOptions) -> str:
    if local_name(element, options.path) in _FORMATTING_CODES:
        return ""
    return (element.text or "") + "".join(_text(child, options) + (child.tail or "") for child in element)


def _tag(language: str) -> str:
    return language.strip().lower().replace("_", "-")


def write_tbx(entries: Sequence[Entry], path: Path, langs: Langs | None) -> None:
    """TBX-Basic, in the dialect of ISO 30042:2019."""
    source, target = _tags_to_write(langs)
    e = ElementMaker(namespace=_TBX, nsmap={None: _TBX})

    def section(term: str, status: str) -> Any:
        return e.termSec(e.term(term), e.termNote(f"{status}Term-admn-sts", type="administrativeStatus"))

    concepts = (
        e.conceptEntry(
            *([e.note(_SOFT_NOTE)] if entry.soft else []),
            e.langSec({XML_LANG: source}, section(entry.source, "preferred")),
            e.langSec({XML_LANG: target}, *(section(*pair) for pair in _with_statuses(entry))),
            id=f"c{number}",
        )
        for number, entry in enumerate(entries, 1)
    )
    header = e.tbxHeader(e.fileDesc(e.sourceDesc(e.p("termnmt"))))
    _save(e.tbx({XML_LANG: source}, header, e.text(e.body(*concepts)), type="TBX-Basic", style="dca"), path)


def write_tmx(entries: Sequence[Entry], path: Path, langs: Langs | None) -> None:
    """TMX 1.4. It has no way to forbid a rendering: other programs would offer it as a translation."""
    if entry := next((entry for entry in entries if entry.forbidden), None):
        raise TermnmtError(f"TMX cannot hold the forbidden renderings of {entry.source!r}; write a .tbx file")
    source, target = _tags_to_write(langs)
    e = ElementMaker()
    units = (
        e.tu(
            *([e.note(_SOFT_NOTE)] if entry.soft else []),
            e.tuv({XML_LANG: source}, e.seg(entry.source)),
            *(e.tuv({XML_LANG: target}, e.seg(text)) for text in entry.targets),
        )
        for entry in entries
    )
    header = e.header(
        {"creationtool": "termnmt", "creationtoolversion": __version__, "o-tmf": "termnmt"},
        segtype="phrase",
        adminlang="en",
        srclang=source,
        datatype="plaintext",
    )
    _save(e.tmx(header, e.body(*units), version="1.4"), path)


def _with_statuses(entry: Entry) -> list[tuple[str, str]]:
    allowed = [(text, "admitted" if rank else "preferred") for rank, text in enumerate(entry.targets)]
    return allowed + [(text, "deprecated") for text in entry.forbidden]


def _tags_to_write(langs: Langs | None) -> tuple[str, str]:
    if langs is None:
        raise TermnmtError("TBX and TMX files state their languages; give `langs=`, such as en-zh")
    return langs.source.replace("_", "-"), langs.target.replace("_", "-")


def _save(root: Any, path: Path) -> None:
    path.write_bytes(etree.tostring(root, encoding="UTF-8", xml_declaration=True, pretty_print=True))
