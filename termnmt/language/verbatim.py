"""Text that is carried into a translation as it stands: addresses, code, format fields and the like."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from termnmt.errors import TermnmtError
from termnmt.language.words import is_word_char

_URL_CHAR = r"[^\s<>\"“”‘’«»—…`()\[\]\u3000-\u9fff\uff00-\uffef]"
_NAME = r"A-Za-z\d\xc0-\u024f"
_DOMAIN = r"\.(?:com|org|net|edu|gov|int|io)(?![A-Za-z\d-])"
_APART = rf"(?<![{_NAME}_])"  # Chinese may touch code, so these stand in for \b
_ENDS = rf"(?![{_NAME}_])"
_STARTS = r"""(?<![^\s(\["'“\u3000-\u9fff\uff00-\uffef])"""
_ID = r"[A-Za-z_][A-Za-z\d_]*+"
_FILE = r"(?:(?:\.?[A-Za-z\d_~*+-]++)++|\.\.(?=/))"
_CALL = r"(?:\([A-Za-z\d_.,=*'\" -]{0,80}\))?"
_ATTRIBUTES = r"""(?:\s+[\w:.@-]+(?:\s*=\s*(?:"[^"]*"|'[^']*'|[^\s<>"']+?))?)*+"""

ADDRESS = rf"""(?<![{_NAME}._%+-])[{_NAME}._%+-]++(?:'[{_NAME}.]++)?@[{_NAME}-]+(?:\.[{_NAME}-]+)+
  | (?<![A-Za-z])(?i:[a-z][a-z\d]{{1,9}}://|www\.)(?:{_URL_CHAR}|\({_URL_CHAR}*\))+(?<![.,;:!?'*])
  | (?<![{_NAME}.-])[{_NAME}-]++(?:\.[{_NAME}-]+)*?{_DOMAIN}(?:\.[a-z]{{2}}\b)?
    (?:/{_URL_CHAR}*(?<![.,;:!?'*]))?"""
CODE_SPAN = r"""(?:(?<![A-Za-z:])(?::[A-Za-z][A-Za-z+-]{0,30}){1,2}:)?
    (?<!`)(?P<ticks>`{1,3})[^`].{0,1000}?(?<!`)(?P=ticks)(?!`)_{0,2}
  | <(?P<element>code|codeph|kbd|samp|tt|var)\b[^<>]*>.{0,1000}?</(?P=element)>"""
TAG = rf"<(?P<closes>/)?(?P<name>[A-Za-z][\w:.-]*|\d{{1,2}}){_ATTRIBUTES}\s*(?P<void>/)?>"

# By kind. Of two that start at one place, the earlier wins. In verbose mode, so a space is [ ].
_PATTERNS = {
    "code": CODE_SPAN,
    "address": rf"""<(?:[a-z]{{2,9}}://|[\w.+-]{{1,64}}@)[^\s<>]{{1,2000}}> | {ADDRESS}
      | (?<![\w+])\+\d{{1,3}}(?:[ .-]?\(\d{{1,4}}\))?(?:[ -]\d{{2,8}}){{2,5}}(?!\d)  # a telephone number""",
    "tag": rf"{TAG}(?:\s*</(?P=name)>)? | <!--.{{0,1000}}?--> | \{{\\[^{{}}]{{1,100}}\}}",
    "field": r"""\{\{[^{}\t\r\n]{1,100}\}\} | \{%[^{}\t\r\n]{1,200}%\} | <%.{1,200}?%>
      | [$%\#]?\{[\w.\[\]-]*(?:[:!][^{}\s]{1,20})?\} | \{[ ]?[$-][\w.-]+[ ]?\}
      | \{[ ]?\w+,[ ]?(?:number|date|time)\b[^{}]{0,40}\}
      | (?<!\d)%(?:\d\$|\(\w+\))?[-+0\#]?\d{0,3}(?:\.\d+)?l{0,2}(?:[sd](?![A-Za-z]{3})|[ifrux@](?![A-Za-z]))
      | (?<![\d.,])\d++%[sd](?![A-Za-z'’])  # a field after digits, or a percentage: safe either way
      | (?<![A-Za-z\d])(?:%[A-Za-z_]{2,}%|%[1-9](?![\d.,]\d|\d)|\$[A-Za-z_][A-Za-z\d_]+)""",
    "escape": r"""(?:\\[nrt])+ | \\u[\dA-Fa-f]{4} | \\x[\dA-Fa-f]{2}
      | &(?:[A-Za-z][A-Za-z\d]{1,9}|\#\d{1,7}|\#x[\dA-Fa-f]{1,6});""",
    "path": rf"""(?<![{_NAME}_/.*~+<)-])(?:~|\.\.?)?(?:/(?=[A-Za-z_.]){_FILE})(?:/{_FILE})*/?
      | {_APART}(?:[A-Za-z]:|\\|%\w+%)
        (?:\\(?:[\w.$~-]+(?:[ ][\w.()-]+){{1,2}}(?=\\)|[A-Za-z\d_.$~-]+))+\\?(?<!\.)
      | (?<![{_NAME}_/.~*+-])(?:{_FILE}/)+[A-Za-z\d_*-]+(?:\.[a-z][a-z\d]{{0,4}})+{_ENDS}
      | {_STARTS}\*?\.[a-z][a-z\d_-]+(?:\.[a-z]+)*{_ENDS}""",
    "option": rf"""{_STARTS}
        (?:--[a-z][a-z\d]*(?:-[a-z\d]+)*(?:=[A-Za-z\d_.,/:-]*[A-Za-z\d])?|-[A-Za-z]){_ENDS}""",
    "mention": rf"(?<![{_NAME}_&@\#/])[@\#][A-Za-z][A-Za-z\d_]+(?:[.-][A-Za-z\d_]+)*",
    "identifier": rf"""(?<![{_NAME}_.-])(?:
        (?:[A-Za-z\d_]++-)*{_ID}(?<=\w\w)(?:\.(?:[a-z_][A-Za-z\d_]++|[ch]\b))
          (?:(?:\.|::){_ID})*{_CALL}                                                               # os.path
      | {_ID}(?:(?:\.|::){_ID})*\(\)
      | __[a-z]\w*__ | (?=_*[A-Za-z\d]++_+[A-Za-z\d]){_ID}(?:\.{_ID})*{_CALL}                       # max_size
      | (?:[a-z]{{2,}}|[A-Z][a-z]{{2,}})(?:[A-Z][a-z]{{2,}}|[A-Z]{{2,}})+\d*{_CALL}                 # getName
    ){_ENDS}""",
}
KINDS = tuple(_PATTERNS)
_MAY_MATCH = re.compile(r"[@{%`<&$#\\/_+]|\.\w|\(\)|(?<![A-Za-z])-[A-Za-z]|[a-z][A-Z]")

# ICU MessageFormat: {n, plural, one {…} other {…}}
_MESSAGE = re.compile(r"\{\s*\w+\s*,\s*(?P<kind>plural|selectordinal|select)\s*,(?:\s*offset:\d+)?")
_BRANCH = re.compile(r"\s*(?:=\d+|[\w-]+)\s*\{")
_MESSAGE_END = re.compile(r"\s*\}")
_SYNTAX = re.compile(r"[{}#]")
_DEEPEST = 8


class Protection(NamedTuple):
    """The user's choices: further regular expressions to protect, and kinds not to."""

    patterns: tuple[str, ...] = ()
    off: tuple[str, ...] = ()


class Verbatim(NamedTuple):
    start: int
    end: int
    kind: str  # of KINDS; or "custom" for the user's pattern, "message" for ICU syntax, and so on


def find_verbatim(text: str, protection: Protection) -> list[Verbatim]:
    """In order. A match of the user's patterns and other protected text that overlap become one span."""
    custom, found = custom_spans(text, protection), []
    if _MAY_MATCH.search(text):
        if "field" not in protection.off:
            found = [piece for pieces in find_messages(text) for piece in pieces]
        matches = _table(protection.off).finditer(blanked(text, found))
        found += [Verbatim(*m.span(), m.lastgroup or "") for m in matches if "\0" not in m[0]]
    if not custom:
        return sorted(found)
    apart: list[Verbatim] = []
    for span in sorted([*custom, *found], key=lambda span: (span.start, -span.end, span.kind != "custom")):
        if not apart or apart[-1].end <= span.start:
            apart.append(span)
        elif apart[-1].end < span.end:
            apart[-1] = Verbatim(apart[-1].start, span.end, "custom")
    return apart


def custom_spans(text: str, protection: Protection) -> list[Verbatim]:
    """What the user's patterns match, in order. An earlier pattern wins."""
    found: list[Verbatim] = []
    for pattern in protection.patterns:
        spans = list(_whole_words(pattern, text))
        found, text = found + spans, blanked(text, spans)
    return sorted(found)


def blanked(text: str, spans: Sequence[Verbatim | tuple[int, int]]) -> str:
    """With a null character for each one in `spans`, which are in order."""
    if not spans:
        return text
    parts, position = [], 0
    for start, end in (span[:2] for span in spans):
        parts += [text[position:start], "\0" * (end - start)]
        position = end
    return "".join(parts) + text[position:]


@lru_cache(maxsize=64)
def compile_pattern(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except (re.error, RecursionError, OverflowError) as error:
        raise TermnmtError(f"`protect=` got {pattern!r}, which is no regular expression ({error})") from None


def _whole_words(pattern: str, text: str) -> Iterator[Verbatim]:
    """Each match without white space at its edges, and with the rest of a word that it starts or ends in."""
    done = 0
    for found in compile_pattern(pattern).finditer(text):
        start, end = found.end() - len(found[0].lstrip()), found.start() + len(found[0].rstrip())
        if done <= start < end and "\0" not in found[0]:
            while start > done and is_word_char(text[start]) and is_word_char(text[start - 1]):
                start -= 1
            while is_word_char(text[end - 1]) and is_word_char(text[end : end + 1]):
                end += 1
            yield Verbatim(start, done := end, "custom")


@lru_cache(maxsize=16)
def _table(off: tuple[str, ...]) -> re.Pattern[str]:
    kinds = (f"(?P<{kind}>{pattern}\n)" for kind, pattern in _PATTERNS.items() if kind not in off)
    return re.compile("|".join(kinds) or "(?!)", re.VERBOSE)


def find_messages(text: str) -> Iterator[list[Verbatim]]:
    """For each ICU plural or select that is not inside another, its pieces of syntax and its # signs."""
    position = 0
    while found := _MESSAGE.search(text, position):
        pieces: list[Verbatim] = []
        position, is_whole = _read_message(text, found, pieces, 0)
        if is_whole:
            yield pieces


def _read_message(text: str, head: re.Match[str], pieces: list[Verbatim], depth: int) -> tuple[int, bool]:
    """Adds to `pieces`. Returns where reading stopped, and whether that is the message's end."""
    start, position = head.span()
    while depth < _DEEPEST and (branch := _BRANCH.match(text, position)):
        pieces.append(Verbatim(start, position := branch.end(), "message"))
        braces = 0  # of plain fields
        while found := _SYNTAX.search(text, position):
            position = found.end()
            if inner := _MESSAGE.match(text, found.start()):
                position, is_whole = _read_message(text, inner, pieces, depth + 1)
                if not is_whole:
                    return position, False
            elif found[0] == "#":
                pieces += [Verbatim(*found.span(), "field")] * (
                    not braces and (head["kind"] != "select" or depth > 0)
                )
            elif (braces := braces + (1 if found[0] == "{" else -1)) < 0:
                break
        else:
            return len(text), False
        start = position - 1
    if start != head.start() and (end := _MESSAGE_END.match(text, position)):
        pieces.append(Verbatim(start, end.end(), "message"))
        return end.end(), True
    return position, False
