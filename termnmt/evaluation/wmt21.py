"""The SGML of the WMT21 terminology task. It is not XML: `&` and `<` stand bare in the published files."""

import html
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from termnmt.errors import StrPath, TermnmtError
from termnmt.terms.requirement import Requirement

SUFFIXES = (".sgm", ".sgml")
_ATTRIBUTES = r"""((?:\s+[\w:.-]+\s*=\s*(?:"[^"]*"|'[^']*'|[^\s"'<>/]+))*)\s*"""
_ATTRIBUTE = re.compile(r"""([\w:.-]+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s"'<>/]+))""")
_START = re.compile(r"\s*(?:<[?!][^>]*>\s*)*<(?:srcset|refset|tstset|mteval)\b", re.IGNORECASE)
_ROOT = re.compile(rf"<(?:src|ref|tst)set{_ATTRIBUTES}>", re.IGNORECASE)
_DOC = re.compile(rf"<doc{_ATTRIBUTES}>", re.IGNORECASE)
_SEGMENT = re.compile(rf"<seg{_ATTRIBUTES}(?:/>|>(.*?)(?:(</seg\s*>)|(?=<seg\b)|\Z))", re.I | re.DOTALL)
_TERM = re.compile(rf"<term{_ATTRIBUTES}>((?:(?!<term\b).)*?)</term\s*>", re.IGNORECASE | re.DOTALL)
_TERM_TAG = re.compile(r"</?term\b", re.IGNORECASE)
_ENTITY = re.compile(r"&#?\w+;")
_SPACES = re.compile(r"[ \t\r\n]+")


class SgmlSegment(NamedTuple):
    id: str  # with its document's, since some sets number each document from 1
    text: str
    terms: list[Requirement]  # spans index `text`; `entry` is the `src` attribute


def is_sgml(text: str) -> bool:
    return _START.match(text) is not None


def language(text: str, attribute: str) -> str | None:
    """The set's `srclang` or `trglang`."""
    code = _attributes(root[1]).get(attribute, "") if (root := _ROOT.search(text)) else ""
    return code.replace("-", "_") if re.fullmatch(r"[a-z]{2}(?:[-_]\w{2,4})*", code) else None


def read(text: str, path: StrPath) -> list[SgmlSegment]:
    segments: dict[str, SgmlSegment] = {}
    document, position = "", 0
    for found in _SEGMENT.finditer(text):
        for opened in _DOC.findall(text, position, found.start()):
            document = _attributes(opened).get("docid", "")
        position = found.end()
        name = f"{document}/{_attributes(found[1]).get('id', len(segments) + 1)}".removeprefix("/")
        try:
            if found[2] is not None and not found[3]:
                raise ValueError("this <seg> is not closed")
            if name in segments:
                raise ValueError(f"the segment {name} occurs twice; give each translation a file of its own")
            segments[name] = _segment(name, found[2] or "")
        except ValueError as error:
            raise TermnmtError(str(error), path, text.count("\n", 0, found.start()) + 1) from None
    if not segments:
        raise TermnmtError("holds no <seg> elements", path)
    return list(segments.values())


def render(outputs: Sequence[str], source: str | None, target_language: str) -> str:
    """A test set with the documents and ids of the SGML `source`, or with segments numbered from 1."""
    if source is None:
        numbered = "".join(f'<seg id="{number}"/>\n' for number in range(1, len(outputs) + 1))
        source = (
            f'<srcset setid="test" srclang="any">\n<doc docid="1">\n<p>\n{numbered}</p>\n</doc>\n</srcset>\n'
        )
    text = _ROOT.sub(lambda root: _tag("tstset", root[1], trglang=target_language), source)
    text = _DOC.sub(lambda doc: _tag("doc", doc[1], sysid="termnmt"), text)
    text = re.sub(r"(?i)</(?:src|ref)set\s*>", "</tstset>", text)
    escaped: Iterator[str] = (html.escape(output, quote=False) for output in outputs)
    return _SEGMENT.sub(lambda segment: f"<seg{segment[1]}>{next(escaped)}</seg>", text)


def _segment(name: str, content: str) -> SgmlSegment:
    parts = _TERM.split(content)  # text, then attributes, words and text for each term
    if _TERM_TAG.search("".join(parts)):
        raise ValueError("a <term> is malformed, nested or not closed")
    text, terms = _plain(parts[0]).lstrip(" "), []
    for tag, inner, after in zip(parts[1::3], map(_plain, parts[2::3]), parts[3::3]):
        attributes, words = _attributes(tag), inner.strip(" ")
        targets = tuple(filter(None, map(str.strip, attributes.get("tgt", "").split("|"))))
        text = _extended(text, inner)
        if words:
            end = len(text.rstrip(" "))
            entry = attributes.get("src", words)
            terms.append(Requirement(words, end - len(words), end, targets, entry=entry))
        text = _extended(text, _plain(after))
    return SgmlSegment(name, text.rstrip(" "), terms)


def _extended(text: str, more: str) -> str:
    return text + (more.lstrip(" ") if text[-1:] in ("", " ") else more)


def _plain(text: str) -> str:
    """Only entities that end in a semicolon are read, so that `?a=1&copy=2` survives."""
    return _SPACES.sub(" ", _ENTITY.sub(lambda entity: html.unescape(entity[0]), text))


def _attributes(tag: str) -> dict[str, str]:
    return {name.lower(): _plain("".join(values)) for name, *values in _ATTRIBUTE.findall(tag)}


def _tag(name: str, attributes: str, **changed: str) -> str:
    pairs = (_attributes(attributes) | changed).items()
    return f"<{name} " + " ".join(f'{key}="{html.escape(value)}"' for key, value in pairs) + ">"
