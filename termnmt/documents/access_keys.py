"""The mark before a menu item's access key, as in `&Open` or `Save _As`, which a model would misread."""

import re

from termnmt.documents.units import Code, Piece

_LONGEST = 60  # characters of a label
_MARK = re.compile(
    r"""(?<![^\s"'(])&(?=[A-Za-z]+(?![\w;=]))        # &Open, but not &amp;
      | (?<=[A-Za-z])&(?=[a-z]+(?![\w;=]))           # E&xit, but not R&D
      | (?<!\S)_(?=[A-Z][a-z]*(?!\w))                # _Open, but not _private
      | (?<=\A[A-Z])_(?=[a-z]+(?!\w))                # E_xit, but not file_name""",
    re.VERBOSE,
)
_ENDING = re.compile(r"(?:\.{3}|[…:：\s])*\Z")


class AccessKey:
    def __init__(self, mark: str, letter: str) -> None:
        self._mark, self._letter = mark, letter

    @classmethod
    def of(cls, label: str) -> "AccessKey | None":
        found = _MARK.search(label) if len(label) <= _LONGEST else None
        return cls(found[0], label[found.end()]) if found and label.count(found[0]) == 1 else None

    def removed(self, label: str) -> str:
        """From the source, or from an existing translation."""
        return re.sub(rf"\({self._mark}\w\)|{self._mark}(?=\w)", "", label, count=1)

    def added(self, pieces: list[Piece]) -> list[Piece]:
        """On the same letter if a plain word has it, or else in brackets, as is the custom in Chinese."""
        for place, piece in enumerate(pieces):
            words = re.finditer(r"(?<!\S)[^\W\d_]+(?![^\s.,:…!?])", piece) if isinstance(piece, str) else ()
            for word in words:
                if letter := re.search(self._letter, word[0], re.IGNORECASE):
                    text, cut = word.string, word.start() + letter.start()
                    return [*pieces[:place], text[:cut] + self._mark + text[cut:], *pieces[place + 1 :]]
        bracket = Code("void", f"({self._mark}{self._letter.upper()})")
        if pieces and isinstance(last := pieces[-1], str) and (ending := _ENDING.search(last)):
            return [*pieces[:-1], last[: ending.start()], bracket, ending[0]]
        return [*pieces, bracket]
