"""What a contest accepts: one line of finished text for each test line."""

import re
from collections.abc import Iterator, Sequence

import regex

from termnmt.errors import StrPath, TermnmtError
from termnmt.evaluation.segmentation import is_segmented
from termnmt.evaluation.text_files import Source, TextFile, read_source, write_submission
from termnmt.language.pairs import Langs, base_language, language_of_text, uses_spaces
from termnmt.language.wording import counted
from termnmt.language.words import is_touching_char
from termnmt.terms.protected import unbreakable
from termnmt.text.files import read_bytes

__all__ = ["Source", "check_submission", "read_source", "submission_problems", "write_submission"]

_LEFTOVER = re.compile(
    r"</?(?:unk|s|pad|[bes]os|mask|seg|term|(?:extra_id|slot|term)_?\d+)>|<term\s|\[unk\]|@@(?=\s|$)"
    r"|[▁⁇\ufffd\x00-\x08\x0b-\x1f]",
    re.IGNORECASE,
)
_WORD = regex.compile(r"(?<!\S)\p{P}*(\p{L}+(?:['’]\p{L}+)?)\p{P}*(?!\S)")
_NOT_LETTER = regex.compile(r"\P{L}+")
_CASELESS = regex.compile(r"\p{Lo}")


def check_submission(path: StrPath, sources: Sequence[str] | Source, langs: str | Langs) -> list[str]:
    """The problems of the file `path`, in any submission format, as a translation of the lines `sources`.

    Given a `Source`, its SGML ids are checked too.
    """
    langs = Langs.parse(langs)
    lines, like = (sources.lines, sources.file) if isinstance(sources, Source) else (sources, None)
    read_bytes(path)  # a missing file is an error, not a finding
    try:
        outputs = TextFile.read(path, "utf-8").lines(langs.target, like=like)
    except TermnmtError as error:
        return [str(error).removeprefix(str(error.path)).lstrip(",: ")]
    return list(submission_problems(outputs, lines, langs))


def submission_problems(
    outputs: Sequence[str], sources: Sequence[str], langs: str | Langs | None = None
) -> Iterator[str]:
    """What is wrong with `outputs` as the translations of `sources`. Without `langs`, the scripts decide."""
    langs = Langs.parse(langs or Langs(language_of_text(sources) or "", language_of_text(outputs) or ""))
    if len(outputs) != len(sources):
        yield f"it has {counted(len(outputs), 'line')} for {counted(len(sources), 'test line')}"
        return
    is_chinese = base_language(langs.target) == "zh"
    all_segmented = is_chinese and is_segmented("\n".join(outputs))
    if all_segmented:
        yield "its Chinese is segmented: remove the spaces between words"
    for number, (output, source) in enumerate(zip(outputs, sources), 1):
        if source.strip() and not output.strip():
            yield f"line {number} is empty"
        if "\n" in output and "\n" not in source:
            yield f"line {number} holds a line break"
        for leftover in dict.fromkeys(_LEFTOVER.findall(output)):
            if leftover not in source:
                yield f"line {number} holds {leftover!r}"
        if is_chinese and not all_segmented and is_segmented(output, gaps=6, per_character=1 / 3):
            yield f"line {number} is segmented: remove the spaces between words"
        if _is_untranslated(output, source, langs):
            yield f"line {number} is not translated"


def _is_untranslated(output: str, source: str, langs: Langs) -> bool:
    """Prose that is a copy of its source, or that has nothing in the target's script."""
    if base_language(langs.source) == base_language(langs.target):
        return False
    copied = _NOT_LETTER.sub("", output).casefold() == _NOT_LETTER.sub("", source).casefold()
    if not copied and (uses_spaces(langs.target) or any(map(is_touching_char, output))):
        return False
    return _is_prose(source, langs) and (copied or _is_prose(output, langs))


def _is_prose(text: str, langs: Langs) -> bool:
    """Not a mere name, title, address, number or command."""
    for block in unbreakable(text, langs):
        text = text.replace(block.source, " ")
    words = _WORD.findall(text)
    common = sum(word.islower() for word in words)
    is_sentence = len(words) > 1 and text.rstrip(" \"”'’)").endswith((".", "!", "?"))
    return common > 3 or (is_sentence and 3 * common > len(words)) or len(_CASELESS.findall(text)) > 5
