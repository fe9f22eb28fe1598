"""Replacing ranges of a file, so that all else stays as it was."""

from bisect import bisect_left
from collections.abc import Callable

from termnmt.documents.units import Markup, Unit, markup_of
from termnmt.language.words import Span

Edit = Markup | Callable[[], Markup | None]


class Splicer:
    """Edits may nest: where an edit's markup names a range of the file, the edits inside that range apply."""

    def __init__(self, content: str | bytes) -> None:
        """The ranges count characters in text, and bytes in UTF-8."""
        self._content = content
        self._edits: list[tuple[int, int, Edit]] = []
        self._starts: list[int] = []
        self._active: set[int] = set()

    def replace(self, span: Span, edit: Edit) -> None:
        """`span` is not empty. A function is called on writing, and returns None to leave the range alone."""
        self._edits.append((*span, edit))

    def replace_unit(self, span: Span, unit: Unit, escape: Callable[[str], str], quote: str = "") -> None:
        """By the unit's translation between quotes, if that differs from its source."""

        def edit() -> Markup | None:
            return [quote, markup_of(unit.translation or [], escape), quote] if unit.is_changed else None

        self.replace(span, edit)

    def original(self, start: int, end: int) -> str:
        part = self._content[start:end]
        return part if isinstance(part, str) else part.decode()

    def indentation(self, place: int) -> str:
        """The line break and the spaces before `place`, or nothing if it does not start its line."""
        before = self._content[max(0, place - 200) : place]
        text = before if isinstance(before, str) else before.decode(errors="ignore")
        _, line_break, spaces = text.rpartition("\n")
        return line_break + spaces if line_break and not spaces.strip() else ""

    def result(self) -> str:
        return self.render((0, len(self._content)))

    def render(self, markup: Markup) -> str:
        parts, stack = [], [markup]
        while stack:
            if isinstance(part := stack.pop(), list):
                stack += reversed(part)
            else:
                parts.append(part if isinstance(part, str) else self._edited(part))
        return "".join(parts)

    def _edited(self, span: Span) -> str:
        if len(self._starts) != len(self._edits):
            self._edits.sort(key=lambda edit: (edit[0], -edit[1]))
            self._starts = [edit[0] for edit in self._edits]
        position, last = span
        parts, place = [], bisect_left(self._starts, position)
        while place < len(self._edits) and self._starts[place] < last:
            start, end, edit = self._edits[place]
            if end <= last and place not in self._active:
                self._active.add(place)
                if (new := edit() if callable(edit) else edit) is not None:
                    parts += [self.original(position, start), self.render(new)]
                    position = end
                self._active.remove(place)
            place = bisect_left(self._starts, position, place + 1)
        return "".join(parts) + self.original(position, last)
