"""What every reader is given."""

from typing import NamedTuple

from termnmt.errors import StrPath, TermnmtError
from termnmt.language.pairs import Langs


class Note(NamedTuple):
    """A remark that was removed from a cell."""

    line: int
    text: str
    cell: str


class ReadOptions(NamedTuple):
    path: StrPath
    langs: Langs | None = None
    columns: tuple[str, str] | None = None
    encoding: str | None = None
    notes: list[Note] | None = None  # collects what is removed from cells

    def error(self, message: str, line: int | None = None) -> TermnmtError:
        return TermnmtError(message, self.path, line)
