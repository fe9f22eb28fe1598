"""What translators type into one cell: several renderings, notes on them, and statuses."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress

_BANNED = re.compile(
    r"(deprecated|superseded|forbidden|banned|prohibited|obsolete|rejected|avoid|not ?recommended"
    r"|not used|do not use|don['’]t use|已?(禁用|禁止|弃用|棄用|废弃|廢棄)|勿用|不推荐|不推薦)(term.*)?",
    re.IGNORECASE,
)
_NOT_A_TRANSLATION = {"", "n/a", "N/A", "tbd", "TBD", "#N/A", "#NAME?", "#REF!", "#VALUE!"} | {
    mark * count for mark in "-–—?？" for count in (1, 2, 3)
}
_SPECIAL = re.compile(r"[|｜;；/／:\n\[【(（]| [-–—] ")

# Square brackets hold notes, except in `argv[0]`. Round brackets and dashes mostly set off part of the
# term, such as an abbreviation, so they hold a note only when it has an editor's words.
_NOTE = re.compile(
    r" ?(?:(?<![A-Za-z0-9_])\[([^\[\]]+)\]|【([^【】]+)】|[(（]([^()（）]+)[)）])| [-–—] ([^-–—\[【(（]+)$"
)
_EDITORS_WORDS = re.compile(
    r"(noun|verb|adjective|adverb|(in)?formal|colloquial|plural|singular|preferred|(n|v|adj|adv|pl|abbr)\."
    r"|名词|动词|形容词|副词|名詞|動詞|口语|书面语|正式|非正式|首选|推荐|旧称|旧译)$"
    r"|(when|if|only|see|used?|note|context|e\.g|cf)\b|备注|注[:：]|注意[:：]|用于|仅用|仅限|参见|[特泛]?指(?![数标令针纹南])",
    re.IGNORECASE,
)

# Each separator, after what in the term shows that it belongs to the target, as in I/O → 输入/输出.
_HAN = "[\u3400-\u9fff]"
_SEPARATORS = [
    (re.compile(r"\n"), r"\n"),
    (re.compile(r"[|｜]"), r"[|｜]"),
    (re.compile(r"[;；]"), r"[;；]"),
    (re.compile(r"[:：]"), r"(?<!\d) : | : (?!\d)"),
    (
        re.compile(r"[/／]|\b(per|and|or)\b"),
        rf"(?<!\d) / | / (?!\d)|(?<={_HAN}|[)）]) ?[/／] ?(?={_HAN})",
    ),
]
_KEPT_WHOLE = r"[(（][^()（）]*[)）]|\[[^\[\]]*\]|【[^【】]*】|&#?\w+;"


def is_banned(status: str) -> bool:
    return bool(_BANNED.fullmatch(status.strip()))


def read_cell(cell: str, term: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The renderings of `term` in a cell, without notes: those allowed, and those that a note bans."""
    if cell in _NOT_A_TRANSLATION and (cell != term or not cell):
        return (), ()
    if cell.isalnum() or cell == term or not _SPECIAL.search(cell):
        return (cell,), ()
    if cell.startswith('["'):
        with suppress(ValueError, TypeError, RecursionError):
            return tuple(filter(None, map(str.strip, json.loads(cell)))), ()
    allowed: list[str] = []
    banned: list[str] = []
    in_term = bool(re.search(r"[\[【]", term)), bool(_NOTE.search(term))
    for part in _split(cell, term):
        rendering, noted_as_banned = _take_notes(part, *in_term)
        if rendering:
            (banned if noted_as_banned else allowed).append(rendering)
    return tuple(allowed), tuple(banned)


def write_cell(renderings: Sequence[str], term: str) -> str:
    """A cell that reads back as `renderings`: a JSON list where plain text would be misread."""
    cell = " | ".join(renderings)
    if cell.isprintable() and read_cell(cell, term) == (tuple(renderings), ()):
        return cell
    return json.dumps(list(renderings), ensure_ascii=False)


def _split(cell: str, term: str) -> list[str]:
    separators = "|".join(separator for in_term, separator in _SEPARATORS if not in_term.search(term))
    cuts = [found for found in re.finditer(f"{_KEPT_WHOLE}|({separators})", cell) if found[1]]
    starts, ends = [0, *(cut.end() for cut in cuts)], [*(cut.start() for cut in cuts), len(cell)]
    parts = [cell[start:end].strip() for start, end in zip(starts, ends)]
    return parts if any(parts) else [cell]


def _take_notes(text: str, term_has_brackets: bool, term_has_note: bool) -> tuple[str, bool]:
    """The text without its notes, and whether one of them bans it."""
    notes = []

    def take(found: re.Match[str]) -> str:
        square, remark = found[1] or found[2], found[3] or found[4] or ""
        if square:
            is_note = not term_has_brackets
        else:
            is_note = is_banned(remark) or bool(_EDITORS_WORDS.match(remark) and not term_has_note)
        if is_note:
            notes.append(square or remark)
        return "" if is_note else found[0]

    return _NOTE.sub(take, text).strip(), any(map(is_banned, notes))
