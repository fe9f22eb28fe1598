"""SubRip (SRT) and WebVTT subtitles."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise

import regex

from termnmt.documents import line_breaking
from termnmt.documents.document import Document, DocumentFile, TextDocument, language_tag
from termnmt.documents.units import Closing, Code, Half, Markup, Piece, Unit, markup_of, merged, paired
from termnmt.errors import TermnmtError
from termnmt.language.pairs import uses_spaces
from termnmt.language.words import Span
from termnmt.text import limits

_COLUMNS, _UNSPACED_COLUMNS = 42, 32  # of a line; the second is 16 Chinese characters
_LONGEST_PAUSE = 2.0  # seconds between two cues of one sentence
_MOST_CUES = 8  # of one unit

_TIME = r"(?:(\d{1,4}):)?(\d{1,2}):(\d{1,2})(?:[,.:](\d{1,3}))?"
_TIMING = re.compile(rf"\s*{_TIME}\s*-->\s*{_TIME}(?:\s.*)?")
_LOOKS_LIKE_TIMING = re.compile(r"\s*\d+:\d+:\d+[,.]\d+\s*-*>|.*\d\s*-->|.*-->\s*\d")
_SRT_TAG = r"<(/?)(b|i|u|s|font)(?:\s[^<>]*)?>|\{\\[^{}]*\}"
_VTT_TAG = r"<(/?)([A-Za-z]+)[^<>]*>|<[\d:.]+>"
_LEAD = re.compile(
    r"(?:\s*+\{\\[^{}]*\})*+\s*+(?:(?P<voice><v[ .][^<>]*>)|(?P<dash>[-–—](?!\d|-)|>>|&gt;&gt;))?\s*"
)
_DASH_IN_TAG = re.compile(r"(?:<[^<>]*>)+\s*[-–—](?!\d|-)")
_SENTENCE_END = regex.compile(r"[\p{STerm}…♪♫\])）】][\p{Pe}\p{Pf}\"']*\Z")
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\u3001-\u303f\uff01-\uff20]")
_SOUND = re.compile(r"[\[(（【][^\[\]()（）【】]+[\])）】]")
_TRAILS_OFF = ("...", "…")


@dataclass(eq=False)
class _Turn:
    """What one speaker says in one cue."""

    span: Span
    times: tuple[float, float]  # of the cue, in seconds
    starts_sentence: bool
    pieces: list[Piece] = field(default_factory=list)
    text: str = ""


class SubtitleDocument(TextDocument):
    def __init__(self, file: DocumentFile) -> None:
        super().__init__(file)
        self._is_vtt = self.text.lstrip().startswith("WEBVTT")
        self._tag = re.compile(_VTT_TAG if self._is_vtt else _SRT_TAG, re.IGNORECASE)
        self._turns = list(self._read_turns())
        self._groups: dict[Unit, list[_Turn]] = {}
        self._shares: dict[_Turn, tuple[list[Piece], Unit]] = {}
        groups: list[list[_Turn]] = []
        for turn in self._turns:
            if groups and _continues(groups[-1], turn):
                groups[-1].append(turn)
            else:
                groups.append([turn])
        for group in groups:
            if (unit := self._unit(group)).has_words:
                self._groups[self.add(unit)] = group
                for turn in group:
                    self.splicer.replace(turn.span, partial(self._written, turn))
        header = self.text[: self.text.find("\n\n")]
        if self._is_vtt and self.langs and (language := re.search(r"(?m)^Language: *(\S+)", header)):
            self.splicer.replace(language.span(1), language_tag(self.langs.target))

    def _cues(self) -> Iterator[tuple[tuple[float, float], list[Span]]]:
        """The times of each cue, and its lines of text."""
        lines = list(re.finditer(r"(?m)^.*", self.text))
        timings = [_TIMING.fullmatch(line[0]) for line in lines]
        cue: tuple[tuple[float, float], list[Span]] | None = None
        follows_gap = True
        for line, timing, following in zip(lines, timings, [*(line[0] for line in lines[1:]), ""]):
            is_label = _LOOKS_LIKE_TIMING.match(following) and (
                line[0].strip().isdigit() or (self._is_vtt and follows_gap)
            )
            if timing or (self._is_vtt and not line[0].strip()):
                yield from filter(None, [cue])
                cue = timing and ((_seconds(*timing.groups()[:4]), _seconds(*timing.groups()[4:])), [])
            elif _LOOKS_LIKE_TIMING.match(line[0]):
                raise self.error(
                    "not valid subtitles: expected times as in 00:00:01,000 --> 00:00:04,000", line.start()
                )
            elif line[0].strip() and not is_label:
                if cue:
                    cue[1].append((line.start(), line.start() + len(line[0].rstrip())))
                elif not self._is_vtt:
                    raise self.error(
                        "not valid subtitles: this text has no number and times before it", line.start()
                    )
            follows_gap = not line[0].strip()
        yield from filter(None, [cue])

    def _read_turns(self) -> Iterator[_Turn]:
        for times, lines in self._cues():
            if lines and lines[-1][1] - lines[0][0] > limits.CUE_CHARACTERS:
                raise self.error(f"this cue has more than {limits.CUE_CHARACTERS:,} characters", lines[0][0])
            turns: list[_Turn] = []
            for start, end in lines:
                lead = _LEAD.match(self.text, start, end)
                assert lead
                end -= len("</v>") * bool(self.text.endswith("</v>", start, end) and self._is_vtt)
                is_new = bool(lead["dash"] or _DASH_IN_TAG.match(self.text, start, end))
                if not turns or is_new or lead["voice"]:
                    turns.append(_Turn((lead.end(), end), times, is_new or bool(lead["voice"] or turns)))
                turns[-1].span = turns[-1].span[0], end
            for turn in turns:
                turn.pieces = merged(paired(self._pieces(self.text[slice(*turn.span)])))
                turn.text = line_breaking.text_of(turn.pieces).strip()
                if _SOUND.fullmatch(turn.text):
                    turn.pieces = _with_brackets_as_code(turn.pieces, turn.text)
                if turn.text:
                    yield turn

    def _pieces(self, raw: str) -> Iterator[Piece | Half]:
        lines = ["", *filter(None, map(str.strip, raw.split("\n")))]
        raw = "".join(_gap(before, line) + line for before, line in pairwise(lines))
        unescape, position = html.unescape if self._is_vtt else str, 0
        for tag in self._tag.finditer(raw):
            yield unescape(raw[position : tag.start()])
            position = tag.end()
            if tag[2]:
                yield Half(Code("end" if tag[1] else "start", tag[0], key=tag[0]), tag[2].lower(), not tag[1])
            else:
                yield Code("void" if self._is_vtt else "break", tag[0], key=tag[0])
        yield unescape(raw[position:])

    def write(self) -> bytes:
        language = self.langs.target if self.langs else "en"
        for unit, group in self._groups.items():
            if unit.is_changed:
                weights = [line_breaking.width(turn.text) for turn in group]
                shares = line_breaking.cut(unit.translation or [], weights, language, unit.terms)
                shares = line_breaking.balanced(shares)
                # With fewer words than cues, the last of them stays on the screen.
                self._shares |= zip(group, ((share, unit) for share in shares + shares[-1:] * len(group)))
        return super().write()

    def _written(self, turn: _Turn) -> Markup | None:
        if turn not in self._shares:
            return None
        language = self.langs.target if self.langs else "en"
        share, unit = self._shares[turn]
        columns = _COLUMNS if uses_spaces(language) else _UNSPACED_COLUMNS
        lines = line_breaking.wrap(share, columns, language, unit.terms)
        escape = partial(html.escape, quote=False) if self._is_vtt else self._defused
        return "\n".join(self.splicer.render(markup_of(line, escape)) for line in lines)

    def _defused(self, text: str) -> str:
        """SRT has no escapes, so an invisible word joiner keeps text from being read as a tag or as times."""
        return self._tag.sub(lambda tag: f"{tag[0][0]}\u2060{tag[0][1:]}", text).replace("-->", "--\u2060>")

    def counterparts(self, translated: Document) -> list[Unit]:
        """The translation's cues are joined just as these are."""
        assert isinstance(translated, SubtitleDocument)
        if len(self._turns) != len(translated._turns):
            problem = f"does not have the same cues and speakers as {self.name}"
            raise TermnmtError(problem, translated.name)
        others = dict(zip(self._turns, translated._turns))
        return [translated._unit([others[turn] for turn in group]) for group in self._groups.values()]

    def _unit(self, group: list[_Turn]) -> Unit:
        return Unit(_joined(group), self.line_at(group[0].span[0]))


def _seconds(hours: str | None, minutes: str, seconds: str, fraction: str | None) -> float:
    return int(hours or 0) * 3600 + int(minutes) * 60 + float(f"{seconds}.{fraction or 0}")


def _with_brackets_as_code(pieces: list[Piece], sound: str) -> list[Piece]:
    """A sound such as [music] goes to the model without its brackets, which a model may drop."""
    if sound not in pieces:
        return pieces
    place, brackets = pieces.index(sound), Code("pair", sound[0], sound[-1], key="brackets")
    return [*pieces[:place], brackets, sound[1:-1], Closing(brackets), *pieces[place + 1 :]]


def _continues(group: list[_Turn], turn: _Turn) -> bool:
    """Whether `turn` carries on the sentence that `group` has begun."""
    last = group[-1]
    if turn.starts_sentence or len(group) >= _MOST_CUES or not turn.times[0] - last.times[0] >= 0:
        return False
    first = turn.text.lstrip(".… ")[:1]
    if turn.times[0] - last.times[1] > _LONGEST_PAUSE or first in "[(♪♫":
        return False
    if _SENTENCE_END.search(last.text):
        return last.text.endswith(_TRAILS_OFF) and first.islower()
    if not first.isupper() or last.text.endswith(",") or last.text.isupper() == turn.text.isupper() is True:
        return True
    # A capital may be a name. It is taken for a new sentence after what looks like a caption.
    words = last.text.split()
    is_caption = len(group) == 1 and (len(words) <= 3 or all(word[0].isupper() for word in words if word[3:]))
    return not is_caption or (words[-1].islower() and len(words[-1]) <= 4)


def _gap(before: str, after: str) -> str:
    """What stands for a line break: a space, but nothing beside Chinese or Japanese."""
    return "" if not before or _UNSPACED.search(before[-1] + after[:1]) else " "


def _joined(group: list[_Turn]) -> list[Piece]:
    """A pair that closes one cue and opens the next is one pair."""
    pieces: list[Piece] = []
    for turn in group:
        own, same = list(turn.pieces), dict[Piece, Piece]()
        while pieces and isinstance(last := pieces[-1], Closing) and isinstance(first := own[0], Code):
            if first.kind != "pair" or first.key != last.code.key:
                break
            same[Closing(first)] = pieces.pop()
            del own[0]
        gap = _gap(line_breaking.text_of(pieces), turn.text)
        pieces += [gap, *(same.get(piece, piece) for piece in own)]
    return pieces
