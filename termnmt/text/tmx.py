"""The sentence pairs of a TMX file."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from itertools import count
from typing import Any, NamedTuple

from termnmt.errors import StrPath, TermnmtError
from termnmt.language.codes import choose_variants
from termnmt.language.pairs import Langs, base_language
from termnmt.text.xml_stream import XML_LANG, XmlStream, local_name

# TMX has no state of its own, so tools write theirs as a property.
_STATE = re.compile("confirmation|status|state", re.IGNORECASE)
_UNREVIEWED = re.compile("draft|reject|fuzzy|needs|unconfirmed|unapproved|machine", re.IGNORECASE)
_MACHINE = "MT!"  # the customary author of a machine translation
_WRAPPING = re.compile(r"(?<![ \t])[ \t]*+[\r\n]\s*")


class TmxPairs(NamedTuple):
    pairs: list[tuple[str, str]]  # the oldest first, with inline codes such as <g1> and <x2/>
    tags: tuple[str, str] | None  # the languages as the file writes them; None if it has no entries
    unreviewed: int


class _Entry(NamedTuple):
    date: str
    tags: tuple[str, ...]
    texts: tuple[str, ...]
    is_reviewed: bool


def read_tmx(path: StrPath, langs: Langs | None, encoding: str | None) -> TmxPairs:
    """Without `langs`, the file must have two languages, of which its header names the source."""
    stream, layouts = XmlStream(path, ["tu"], encoding), dict[tuple[str, ...], tuple[str, ...]]()
    entries = [_entry(unit, layouts, path) for unit in stream]
    if (name := local_name(stream.root)) != "tmx":
        raise TermnmtError(f"not TMX: it starts with <{name}>", path)
    if not entries:
        return TmxPairs([], None, 0)
    stated = next((header.get("srclang", "") for header in stream.root.iterchildren("{*}header")), "")
    tags = list(dict.fromkeys(tag for layout in layouts for tag in layout if tag))
    tags.sort(key=lambda tag: base_language(tag) != base_language(stated))
    if not (chosen := choose_variants(tags, langs)):
        problem = f"lacks {langs}" if langs else "needs two languages, chosen with `langs=`"
        raise TermnmtError(f"{problem}; it holds {', '.join(tags[:50]) or 'none'}", path)
    sides = chosen[0], [tag for group in chosen[1] for tag in group]
    columns = {
        layout: [next((layout.index(tag) for tag in side if tag in layout), None) for side in sides]
        for layout in layouts
    }
    pairs, unreviewed = [], 0
    for _, layout, texts, is_reviewed in sorted(entries, key=lambda entry: entry.date):
        source, target = columns[layout]
        if source is not None and target is not None and texts[source] and texts[target]:
            if is_reviewed:
                pairs.append((texts[source], texts[target]))
            else:
                unreviewed += 1
    return TmxPairs(pairs, (sides[0][0], sides[1][0]), unreviewed)


def _entry(unit: Any, layouts: dict[tuple[str, ...], tuple[str, ...]], path: StrPath) -> _Entry:
    """`layouts` gathers each distinct row of languages, so that entries share it."""
    tags, texts, is_reviewed = [], [], _author(unit) != _MACHINE
    numbers = defaultdict[Hashable, int](count(1).__next__)
    for element in unit.iter("{*}seg", "{*}prop"):
        if element.tag.endswith("prop"):
            if _STATE.search(element.get("type", "")) and _UNREVIEWED.search(element.text or ""):
                is_reviewed = False
            continue
        variant = element.getparent()
        is_reviewed = is_reviewed and _author(variant) != _MACHINE
        tags.append((variant.get(XML_LANG) or variant.get("lang") or "").strip().lower().replace("_", "-"))
        text = "".join(_pieces(element, numbers, Counter(), {}, path)) if len(element) else element.text or ""
        texts.append((_WRAPPING.sub(" ", text) if "\n" in text else text).strip())
    layout = layouts.setdefault(tuple(tags), tuple(tags))
    return _Entry(unit.get("changedate") or unit.get("creationdate") or "", layout, tuple(texts), is_reviewed)


def _author(element: Any) -> str | None:
    return element.get("changeid") or element.get("creationid")


def _pieces(
    element: Any, numbers: dict[Hashable, int], seen: Counter[Hashable], opened: dict[str, int], path: StrPath
) -> Iterator[str]:
    """Text and codes. A code has one number in every language: by its `x`, or else by content and order."""
    yield element.text or ""
    for child in element:
        name = local_name(child, path)
        key = name, child.get("x") or (name != "hi" and child.text) or child.get("i")
        seen[key] += 1
        if name == "ept":
            yield f"</g{opened.pop(child.get('i'))}>" if child.get("i") in opened else ""
        elif name == "bpt":
            yield f"<g{opened.setdefault(child.get('i'), numbers[key, seen[key]])}>"
        elif name == "hi":
            number = numbers[key, seen[key]]
            yield from (f"<g{number}>", *_pieces(child, numbers, seen, opened, path), f"</g{number}>")
        else:
            yield f"<x{numbers[key, seen[key]]}/>"
        yield child.tail or ""
