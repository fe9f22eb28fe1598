"""Checks that what was guessed about a glossary, its columns and its encoding, fits what it holds."""

import re
from collections.abc import Sequence

from termnmt.language.codes import script_share, uses_latin
from termnmt.terms.entry import Entry
from termnmt.terms.formats.options import ReadOptions

_PART_OF_SPEECH = re.compile(
    r"(proper )?noun|verb|adjective|adverb|(n|v|vt|vi|adj|adv)\.?|名词|动词|形容词|副词", re.IGNORECASE
)
_IDENTIFIER = re.compile(r"(\D{0,12})\d[\d._-]*")
_ASCII_WORD = re.compile("[A-Za-z]{2}")


def why_not_terms(cells: Sequence[str]) -> str | None:
    """What shows that a column with these cells holds something other than terms, if anything does."""
    filled = [cell for cell in cells if cell]
    if 2 * len(filled) < len(cells):
        return "is empty in most rows"
    if filled and all(map(_PART_OF_SPEECH.fullmatch, filled)):
        return "holds parts of speech"
    numbered = [found[1] for cell in filled if (found := _IDENTIFIER.fullmatch(cell))]
    if len(numbered) == len(filled) > 1 and len(set(numbered)) == 1:
        return "holds numbers or identifiers"
    if 0 < 4 * len(set(filled)) <= len(filled):
        return "repeats a few values"
    return None


def check_scripts(entries: Sequence[Entry], options: ReadOptions) -> None:
    """Refuse a glossary whose text is not in its languages' scripts, as happens in a wrong encoding."""
    sample = entries[:: len(entries) // 1000 + 1]
    sides = [entry.source for entry in sample], [" ".join(e.targets + e.forbidden) for e in sample]
    for language, texts, counterparts in zip(options.langs or (), sides, sides[::-1]):
        lacks_script = not uses_latin(language) and not script_share(texts, language)
        for entry, text, counterpart in zip(sample, texts, counterparts):
            if text.isascii() or text == counterpart:
                continue
            if (lacks_script and _is_foreign(text, counterpart)) or _is_misread_utf8(text):
                raise options.error(
                    f"{text[:30]!r} does not look like {language}. The likely cause is the encoding: save "
                    "the file as UTF-8, or name it, as in `encoding='gb18030'`. If the text is right, give "
                    "`encoding='utf-8'`",
                    entry.line,
                )


def _is_foreign(text: str, counterpart: str) -> bool:
    """Whether it has letters or marks of its own, beyond the accents of a word in Latin letters."""
    # Two bytes of GB18030 or Big5 that are valid UTF-8 give a character below U+0800.
    own = [char for char in {*text} - {*counterpart} if "\x7f" < char < "\u0800"]
    return bool(own) and (max(own) > "\u017f" or not _ASCII_WORD.search(text))


def _is_misread_utf8(text: str) -> bool:
    """As is "GrÃ¶ÃŸe", which one damaged byte elsewhere in a UTF-8 file can cause."""
    try:
        return text.encode("cp1252").decode() != text
    except UnicodeError:
        return False
