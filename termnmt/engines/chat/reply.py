"""Finds the translation in a model's reply, and tells it from reasoning, chatter and answers."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from functools import lru_cache
from itertools import accumulate

import regex

from termnmt.engines.chat.markup import CONTROL_TEXT, MARKER, MarkedSegment
from termnmt.engines.chat.prompt import Prompt
from termnmt.engines.protocol import Segment
from termnmt.language.pairs import Langs, base_language
from termnmt.language.scripts import foreign_letter
from termnmt.language.verbatim import blanked
from termnmt.language.words import LAYOUT

_THOUGHT = "(?:think|thinking|thought|reasoning|analysis)"
REASONING_START = re.compile(rf"<{_THOUGHT}>|\[THINK\]|<\|channel\|>analysis", re.IGNORECASE)
_REASONING_END = re.compile(rf"</{_THOUGHT}>|\[/THINK\]|<\|channel\|>final<\|message\|>", re.IGNORECASE)
_WRAPPED = re.compile(r"<(translation|target|answer)>(.*?)</\1>", re.DOTALL)
_RULE = re.compile(r"```\w*|[-*_=]{3,}")  # a code fence or a horizontal line
_ABOUT_TRANSLATING = "translat|翻译|翻譯|译文|譯文|翻訳|번역|übersetz|traduc|traduz|перевод"
_LEAD_IN = r"[^:：]{{0,80}}?(?:{})[^:：]{{0,60}}[:：][*\s]*"
_REMARK = re.compile(
    r"[(（*\s]*(?:notes?|explanation|pinyin|注|注意|注释|说明|hinweis|anmerkung)\**\s?[:：]"
    r"|(?:sure|certainly|of course|okay)[!.]$|let me know|i hope th|hope this helps",
    re.IGNORECASE,
)
_REFUSAL = re.compile(
    r"(?:i'm sorry|i am sorry|sorry|i apologi[sz]e)?[,. ]*(?:but )?"
    r"(?:i can(?:no|'|’)t|i am unable|as an ai)\b",
    re.IGNORECASE,
)
_TRAILING_NOTE = re.compile(
    rf"\s*[(（](?=[^()（）]*(?:{_ABOUT_TRANSLATING}|note:|注：))[^()（）]*[)）]$", re.I
)
_ENCLOSURES = ('""', "“”", "„“", "«»", "「」", "''", "``", "**")
_WORD = regex.compile(r"\p{Han}|[[\p{L}\p{M}]--\p{Han}]+", regex.V1)
_WIDE = regex.compile(r"[\p{Han}\p{Hangul}]")  # each says about as much as three letters
_LENGTH_RANGE, _LENGTH_SLACK = (0.35, 2.5), 20  # the reply's letters over the source's; letters
_FEWEST_TO_TRANSLATE = 3  # words; fewer may rightly stay as they are
_ECHO_SIZE = 20  # letters; a run of words this long does not match the instructions by chance


class NoTranslation(Exception):
    """The reply cannot be used. The message tells the model why."""


def without_reasoning(reply: str) -> str:
    return _REASONING_END.split(reply)[-1]


def translation_in(reply: str, marked: MarkedSegment, langs: Langs, prompt: Prompt) -> str:
    """The translation, with its markers."""
    source, text, names = marked.text, without_reasoning(reply), prompt.languages
    if REASONING_START.search(text):
        raise NoTranslation("Your reply held only reasoning.")
    if wrapped := _WRAPPED.findall(text):
        text = wrapped[-1][1]
    text = CONTROL_TEXT.sub(lambda found: found[0] if MARKER.fullmatch(found[0]) else "", text)
    lines = [line for line in map(str.strip, LAYOUT.split(text)) if line and not _RULE.fullmatch(line)]
    lines = list(dict.fromkeys(filter(None, (_unwrapped(line, source, names) for line in lines))))
    if len(lines) > 1:  # a segment is one line, so the others are about it
        lines = [line for line in lines if not _is_chatter(line, source)]
        lines = [line for line in lines if not _objection(line, marked, langs, prompt)] or lines
    if len(lines) != 1:
        raise NoTranslation(
            "Your reply held more than the translation." if lines else "Your reply was empty."
        )
    if objection := _objection(lines[0], marked, langs, prompt):
        raise NoTranslation(objection)
    return lines[0]


def _unwrapped(line: str, source: str, names: Langs) -> str:
    """Without a label before it, a note after it or quotes around it, unless the source has the like."""
    labels = "|".join([_ABOUT_TRANSLATING, re.escape(names.target.partition(" (")[0])])
    lead_in = re.match(_LEAD_IN.format(labels), line, re.IGNORECASE)
    if (
        lead_in
        and _count(":：", line) > _count(":：", source)
        and not re.search(labels, source, re.IGNORECASE)
    ):
        line = line[lead_in.end() :]
    if _count("(（", line) > _count("(（", source):
        line = _TRAILING_NOTE.sub("", line)
    is_enclosed = source[0] in "".join(_ENCLOSURES) + "‘『»"
    while not is_enclosed and len(line) > 2 and line[0] + line[-1] in _ENCLOSURES:
        if _count(line[0] + line[-1], line[1:-1].strip("*`")):
            break
        line = line[1:-1].strip()
    return line


def _is_chatter(line: str, source: str) -> bool:
    introduces = line.rstrip("*").endswith((":", "：")) and not source.endswith((":", "："))
    return introduces or line == source or bool(_REMARK.match(line))


def _objection(line: str, marked: MarkedSegment, langs: Langs, prompt: Prompt) -> str | None:
    """Why `line` cannot be a translation of the segment, whatever it may mean."""
    source_words, words = (_WORD.findall(MARKER.sub(" ", text).lower()) for text in (marked.text, line))
    requirements = marked.segment.requirements
    targets = [word for r in requirements for target in r.targets for word in _WORD.findall(target.lower())]
    # A word in another script counts against the reply only if neither the source nor a term has it.
    is_foreign, given = foreign_letter(langs.target).match, {*source_words, *targets}
    foreign = [word for word in words if is_foreign(word) and word not in given]
    is_refusal = base_language(langs.target) != "en" and _REFUSAL.match(line)
    native = [word for word in words if not is_foreign(word)]
    if is_refusal or _size(foreign) > _size(native) or _is_copy(words, marked.segment, langs):
        return f"Your reply was not in {prompt.languages.target}."
    if _is_echo(words, marked.text, prompt):
        return "Your reply repeated the instructions."
    size, expected = _size(words), _size(source_words)
    if size > _LENGTH_RANGE[1] * expected + _LENGTH_SLACK + _size(targets):
        return "Your reply was too long to be a translation of the source."
    if (expected and not words) or (expected >= _LENGTH_SLACK and size < _LENGTH_RANGE[0] * expected):
        return "Your reply was too short to be a translation of the source."
    return None


def _is_copy(words: list[str], segment: Segment, langs: Langs) -> bool:
    """Whether the lower-case `words` hold every word of the source that no requirement covers.

    Names may stay, so that takes several ordinary words, or one if nothing at all was changed.
    """
    free = _WORD.findall(blanked(segment.text, [r.span for r in segment.requirements if r.span]))
    is_foreign = foreign_letter(langs.target).match
    ordinary = [word for word in free if word.islower() or (is_foreign(word) and word == word.lower())]
    is_unchanged = len(words) >= _FEWEST_TO_TRANSLATE and words == _WORD.findall(segment.text.lower())
    if len(ordinary) < (1 if is_unchanged else _FEWEST_TO_TRANSLATE) or base_language(
        langs.source
    ) == base_language(langs.target):
        return False
    return {word.lower() for word in free} <= set(words)


def _is_echo(words: list[str], source: str, prompt: Prompt) -> bool:
    """Whether `words` quote the instructions. A source about translating may rightly come out like them."""
    quoted = (_runs(words) & _instruction_runs(prompt.wording)) - _runs(_WORD.findall(source.lower()))
    return bool(quoted) and not re.search(_ABOUT_TRANSLATING, source, re.IGNORECASE)


@lru_cache(maxsize=16)
def _instruction_runs(wording: tuple[str, ...]) -> set[tuple[str, ...]]:
    return {run for text in wording for run in _runs(_WORD.findall(text.lower()))}


def _runs(words: list[str]) -> set[tuple[str, ...]]:
    """From each word, the fewest words that have `_ECHO_SIZE` letters."""
    starts = [0, *accumulate(_size([word]) for word in words)]
    ends = (bisect_left(starts, start + _ECHO_SIZE) for start in starts)
    return {tuple(words[first:end]) for first, end in enumerate(ends) if end <= len(words)}


def _size(words: Iterable[str]) -> int:
    letters = "".join(words)
    return len(letters) + 2 * len(_WIDE.findall(letters))


def _count(characters: str, text: str) -> int:
    return sum(map(text.count, set(characters)))
