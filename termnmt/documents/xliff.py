"""XLIFF 1.x, with the dialects of Trados and memoQ, and XLIFF 2.x."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial

from termnmt.documents.document import DocumentFile, language_tag
from termnmt.documents.units import Closing, Code, Half, Markup, Piece, State, Unit, markup_of, paired
from termnmt.documents.xml_tree import Element, XmlDocument, escape, tags_of, with_attributes
from termnmt.errors import TermnmtError
from termnmt.language.pairs import base_language

_ENCLOSING = ("g", "pc", "mrk")
_HALVES = {
    "bpt": True,
    "ept": False,
    "bx": True,
    "ex": False,
    "sc": True,
    "ec": False,
    "sm": True,
    "em": False,
}
_LINE_BREAK = re.compile(r"<(?:\w+:)?br\b", re.IGNORECASE)
_NOT_STARTED = ("new", "needs-translation", "initial", "NotStarted")
_CONFIRMED = {
    *("translated", "reviewed", "signed-off", "final"),
    *("Translated", "ApprovedTranslation", "ApprovedSignOff"),  # Trados
    *("ManuallyConfirmed", "Reviewer1Confirmed", "Proofread"),  # memoQ
}
_SUGGESTIONS: dict[str, State] = {
    "fuzzy-match": "fuzzy",
    "mt-suggestion": "unreviewed",
    "leveraged-mt": "unreviewed",
}
_NEW_IN_1 = {"state": "needs-review-translation", "state-qualifier": "mt-suggestion"}
_NEW_IN_2 = {"state": "initial", "subState": "termnmt:needs-review"}
_NEW_IN_TRADOS = {
    "conf": "Draft",
    "origin": "mt",
    "origin-system": "termnmt",
    "percent": None,
    "text-match": None,
}


class XliffDocument(XmlDocument):
    is_bilingual = True

    def __init__(self, file: DocumentFile) -> None:
        super().__init__(file)
        root = self.root
        if root.name != "xliff":
            raise TermnmtError(f"not XLIFF: it starts with <{root.name}>", self.name, root.line)
        self._new_language: str | None = None  # if the file names another target language
        if root.attributes.get("version", "").startswith("2") or ":document:2" in root.namespace:
            self._read_languages(root, "srcLang", "trgLang")
        else:
            for part in root.elements("file"):
                self._read_languages(part, "source-language", "target-language")
        self._read(root, True, False)

    def _read_languages(self, element: Element, *names: str) -> None:
        source, target = (element.attributes.get(name) or None for name in names)
        for known, stated in (self.source_language, source), (self.target_language, target):
            if known and stated and base_language(known) != base_language(stated):
                problem = f"holds files in both {known} and {stated}; save each language pair on its own"
                raise TermnmtError(problem, self.name, element.line)
        self.source_language = self.source_language or source
        self.target_language = self.target_language or target
        if self.langs and base_language(target or "") != base_language(self.langs.target):
            self._new_language = language_tag(self.langs.target)
            self._set(element, {names[1]: self._new_language})

    def _read(self, element: Element, translate: bool, preserve: bool) -> None:
        """`translate` and `preserve`, which is about white space, are inherited."""
        translate, preserve = _translates(element, translate), _preserves(element, preserve)
        if element.name == "trans-unit":
            self._read_trans_unit(element, translate, preserve)
        elif element.name == "segment":
            self._read_segment(element, translate, preserve)
        else:
            for child in element.elements("file", "body", "group", "trans-unit", "unit", "segment"):
                self._read(child, translate, preserve)

    def _read_segment(self, segment: Element, translate: bool, preserve: bool) -> None:
        source, target = self._source(segment), segment.find("target")
        state = segment.attributes.get("state")
        unit = self._add(source, target, translate, _preserves(source, preserve), state)
        if unit and not unit.is_kept:
            self._set(segment, _NEW_IN_2)
            self._write_target(source, target, {}, partial(_translation, unit))

    def _read_trans_unit(self, element: Element, translate: bool, preserve: bool) -> None:
        source, target = self._source(element), element.find("target")
        segmented, definitions = element.find("seg-source"), element.find("seg-defs")
        trados = {seg.attributes.get("id"): seg for seg in definitions.elements("seg")} if definitions else {}
        sources, targets = _segments(segmented), _segments(target)
        if target and not targets and _has_content(target):  # translated as a whole
            sources = {}
        attributes, marks = element.attributes, target.attributes if target else {}
        preserve = bool(definitions) or _preserves(source, preserve)
        state = attributes.get("mq:status") or marks.get("state")
        state = {"yes": "final", "no": state or "unapproved"}.get(attributes.get("approved", ""), state)
        is_locked = attributes.get("mq:locked", "false") != "false"
        new: dict[str | None, Unit] = {}
        for mid, part in (sources or {None: source}).items():
            seg = trados[mid].attributes if mid in trados else None
            own_state = state if seg is None else seg.get("conf", "NotStarted")
            unit = self._add(part, targets.get(mid) if sources else target, translate, preserve, own_state)
            if unit and own_state not in ("final", "signed-off"):
                unit.state = _SUGGESTIONS.get(marks.get("state-qualifier", ""), unit.state)
            if unit and (is_locked or (seg or {}).get("locked") == "true"):
                unit.is_kept = True
            if unit and not unit.is_kept:
                new[mid] = unit
        if not new:
            return
        for mid in new.keys() & trados.keys():
            self._set(trados[mid], _NEW_IN_TRADOS)
        changes = {"approved": "no", "mq:status": "MachineTranslated"}
        self._set(element, {name: value for name, value in changes.items() if name in attributes})
        content = partial(_translation, new[None]) if not sources else None
        if segmented and sources:
            # The target keeps its own layout if it has every segment, and else takes that of the source.
            layout = target if target and sources.keys() <= targets.keys() else segmented
            content = partial(self._segmented, layout, new, targets)
        assert content
        self._write_target(segmented or source, target, {} if definitions else _NEW_IN_1, content)

    def _segmented(
        self, layout: Element, new: dict[str | None, Unit], old: dict[str | None, Element]
    ) -> Markup:
        parts: list[Markup] = []
        position = layout.inner_start
        for mid, mark in _segments(layout).items():
            parts.append((position, mark.start))
            if mid in new:
                opening, closing = tags_of(mark, self.splicer, {})
                parts += [opening, _translation(new[mid]), closing]
            else:
                parts.append(old.get(mid, mark).span)
            position = mark.end
        return [*parts, (position, layout.inner_end)]

    def _add(
        self, source: Element, target: Element | None, translate: bool, preserve: bool, state: str | None
    ) -> Unit | None:
        pieces = paired(self._pieces(source, translate))
        if not (translate or any(isinstance(piece, str) and piece.strip() for piece in pieces)):
            return None
        unit = Unit(pieces, source.line, wrapped=not preserve, keeps_codes=True)
        if not unit.line:
            return None
        if target and _has_content(target):
            unit.target = unit.line_of(paired(self._pieces(target, translate)))
            is_copy = unit.has_words and unit.target == unit.line and state in _NOT_STARTED
            has_only_codes = unit.has_words and not _has_text(target) and state not in _CONFIRMED
            unit.target = None if is_copy or has_only_codes else unit.target
        unit.state = "reviewed" if state is None or state in _CONFIRMED else "unreviewed"
        unit.is_kept = unit.target is not None and not self.file.retranslate
        return self.add(unit)

    def _pieces(self, element: Element, translate: bool) -> Iterator[Piece | Half]:
        stopped_by = None  # the id of an <sm translate="no"/> that has not ended yet
        for child in element.children:
            if isinstance(child, str):
                yield (
                    child
                    if (translate and not stopped_by) or child.isspace()
                    else Code("void", escape(child))
                )
                continue
            attributes = child.attributes
            own_id = attributes.get("rid") or attributes.get("startRef") or attributes.get("id")
            key = child.name, attributes.get("id") or attributes.get("mid")
            inside = _translates(child, translate and not stopped_by)
            resumes = not inside and any(_translates(mark, False) for mark in child.descendants("mrk"))
            if child.name in _ENCLOSING and child.children and (inside or resumes) and not _is_deleted(child):
                yield (code := Code("pair", child.opening, child.closing, key))
                yield from self._pieces(child, inside)
                yield Closing(code)
            elif child.name in _HALVES:
                yield Half(Code("void", child.span, key=key), own_id, _HALVES[child.name])
                if child.name == "sm" and not inside:
                    stopped_by = stopped_by or own_id
                elif child.name == "em" and own_id == stopped_by:
                    stopped_by = None
            else:
                kind = attributes.get("ctype") or attributes.get("subType")
                is_break = kind in ("lb", "xlf:lb") or _LINE_BREAK.match(child.text)
                is_unseen = not child.name or (
                    child.name == "mrk" and (not child.children or _is_deleted(child))
                )
                is_entity = self.splicer.original(*child.span).startswith("&") if not child.name else False
                if is_unseen and not is_entity:
                    yield Code("end", child.span)
                else:
                    yield Code("break" if is_break else "void", child.span, key=key)

    def _source(self, element: Element) -> Element:
        if not (source := element.find("source")):
            raise TermnmtError(
                f"not valid XLIFF: this <{element.name}> has no <source>", self.name, element.line
            )
        return source

    def _set(self, element: Element, values: Mapping[str, str | None]) -> None:
        if values:
            self.splicer.replace(
                element.opening, with_attributes(self.splicer.original(*element.opening), values)
            )

    def _write_target(
        self, source: Element, target: Element | None, marks: Mapping[str, str], content: Callable[[], Markup]
    ) -> None:
        """In place of `target`, or else after `source` and indented like it."""
        if target:
            if self._new_language and "xml:lang" in target.attributes:
                marks = {**marks, "xml:lang": self._new_language}
            opening, closing = tags_of(target, self.splicer, marks)
            self.splicer.replace(target.span, lambda: [opening, content(), closing])
            return
        name = f"{source.prefix}target"
        tag = with_attributes(f"<{name}>", {"xml:space": source.attributes.get("xml:space"), **marks})
        last = source.end - 1, source.end
        indent = self.splicer.indentation(source.start)
        self.splicer.replace(last, lambda: [last, indent, tag, content(), f"</{name}>"])


def _translation(unit: Unit) -> Markup:
    return markup_of(unit.translation or [], escape)


def _segments(element: Element | None) -> dict[str | None, Element]:
    """By their ids. A segment cannot lie in another."""
    segments: dict[str | None, Element] = {}
    end = 0
    for mark in element.descendants("mrk") if element else ():
        if mark.attributes.get("mtype") == "seg" and mark.start >= end:
            mid, end = mark.attributes.get("mid"), mark.end
            segments[f"{mid} {len(segments)}" if mid in segments else mid] = mark
    return segments


def _has_content(target: Element) -> bool:
    return bool(target.text.strip() or any(child.name for child in target.elements()))


def _has_text(element: Element) -> bool:
    return any(part.text.strip() for part in (element, *element.descendants(*_ENCLOSING)))


def _is_deleted(element: Element) -> bool:
    """Whether it is a tracked deletion."""
    return element.attributes.get("mtype") == "x-sdl-deleted"


def _translates(element: Element, inherited: bool) -> bool:
    if element.attributes.get("mtype") == "protected":
        return False
    return {"yes": True, "no": False}.get(element.attributes.get("translate", ""), inherited)


def _preserves(element: Element, inherited: bool) -> bool:
    return {"preserve": True, "default": False}.get(element.attributes.get("xml:space", ""), inherited)
