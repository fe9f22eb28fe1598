"""What translators type into one cell: several renderings, and notes on them."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress

from termnmt.terms.formats.options import Note
from termnmt.terms.formats.statuses import is_banned

_NOT_A_TRANSLATION = {"", "n/a", "N/A", "tbd", "TBD", "#N/A", "#NAME?", "#REF!", "#VALUE!"} | {
    mark * count for mark in "-–—?？" for count in (1, 2, 3)
}
_SPECIAL = re.compile(r"[|｜;；/／:\n\[【(（]| [-–—] ")

# Round brackets and dashes mostly set off part of the term, such as an abbreviation, so they hold a note only
# when it has an editor's words. Square brackets after the term hold a note, except in `argv[0]` and around
# the label of a key or button.
_NOTE = re.compile(
    r" ?(?:(?<![A-Za-z0-9_])\[([^\[\]]+)\]|【([^【】]+)】|[(（]([^()（）]+)[)）])| [-–—] ([^-–—\[【(（]+)$"
)
_EDITORS_WORDS = re.compile(
    r"(noun|verb|adjective|adverb|(in)?formal|colloquial|plural|singular|preferred|(n|v|adj|adv|pl|abbr)\."
    r"|名词|动词|形容词|副词|名詞|動詞|口语|书面语|正式|非正式|首选|推荐|旧称|旧译"
    r"|tbd|todo|untranslated|待定|待译|待翻译)$"
    r"|(when|if|only|see|used?|note|context|e\.g|cf)\b|备注|注[:：]|注意[:：]|用于|仅用|仅限|参见|[特泛]?指(?![数标令针纹南])",
    re.IGNORECASE,
)
_BRACKETS = re.compile(r"[\[【]")
_ABOUT_A_LABEL = re.compile(
    r"\b(buttons?|keys?|menus?|tabs?|dialog|click|press|tap|select|choose|taste|schaltfläche|touche|bouton)\b"
    r"|按[钮鈕键鍵下]|[点點单單双雙][击擊]|菜单|選單|选项卡|对话框|ボタン|クリック"
    r"|(?:^按|选择|選擇|打开|进入) ?[\[【]",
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


def read_cell(
    cell: str, term: str, notes: list[Note] | None = None, line: int = 0
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The renderings of `term` in a cell, without notes: those allowed, and those that a note bans.

    Each note that is removed is added to `notes`, with the cell's `line`.
    """
    if cell in _NOT_A_TRANSLATION and (cell != term or not cell):
        return (), ()
    if cell.isalnum() or cell == term or not _SPECIAL.search(cell):
        return (cell,), ()
    if cell.startswith('["'):
        with suppress(ValueError, TypeError, RecursionError):
            return tuple(filter(None, map(str.strip, json.loads(cell)))), ()
    allowed: list[str] = []
    banned: list[str] = []
    for part in _split(cell, term):
        rendering, removed, noted_as_banned = _take_notes(part, term)
        if rendering:
            (banned if noted_as_banned else allowed).append(rendering)
        if notes is not None:
            notes += [Note(line, text, cell) for text in removed]
    return tuple(allowed), tuple(banned)


def write_cell(renderings: Sequence[str], term: str, literal: bool = False) -> str:
    """A cell that reads back as `renderings`: a JSON list if `literal`, or if plain text would be misread."""
    cell = " | ".join(renderings)
    if not literal and cell.isprintable() and read_cell(cell, term) == (tuple(renderings), ()):
        return cell
    return json.dumps(list(renderings), ensure_ascii=False)


def _split(cell: str, term: str) -> list[str]:
    separators = "|".join(separator for in_term, separator in _SEPARATORS if not in_term.search(term))
    cuts = [found for found in re.finditer(f"{_KEPT_WHOLE}|({separators})", cell) if found[1]]
    starts, ends = [0, *(cut.end() for cut in cuts)], [*(cut.start() for cut in cuts), len(cell)]
    parts = [cell[start:end].strip() for start, end in zip(starts, ends)]
    return parts if any(parts) else [cell]


def _take_notes(text: str, term: str) -> tuple[str, list[str], bool]:
    """The text without its notes, the notes, and whether one of them bans it."""
    found = list(_NOTE.finditer(text))
    if not found:
        return text, [], False
    term_has_note, lower_term = bool(_NOTE.search(term)), term.lower()
    notes = [
        f for f in found if is_banned(_inside(f)) or (_EDITORS_WORDS.match(_inside(f)) and not term_has_note)
    ]
    square = [f for f in {*found} - {*notes} if f[1] or f[2]]
    if square and not _BRACKETS.search(term) and not _ABOUT_A_LABEL.search(f"{text} {term}"):
        first = min(f.start() for f in square)
        follow_the_term = _NOTE.sub("", text[:first]).strip() and not _NOTE.sub("", text[first:]).strip()
        if follow_the_term:
            notes += [
                f for f in square if _inside(f).lower() not in lower_term and _inside(f)[0] not in "%{$"
            ]
    notes.sort(key=re.Match.start)
    kept = zip([0, *(note.end() for note in notes)], [*(note.start() for note in notes), len(text)])
    rendering = "".join(text[start:end] for start, end in kept).strip()
    return rendering, [note[0].strip() for note in notes], any(is_banned(_inside(note)) for note in notes)


def _inside(note: re.Match[str]) -> str:
    return note[note.lastindex or 0]
