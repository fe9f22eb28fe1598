"""What every reader is given."""

from typing import NamedTuple

from termnmt.errors import StrPath, TermnmtError
from termnmt.language.pairs import Langs


class ReadOptions(NamedTuple):
    path: StrPath
    langs: Langs | None = None
    columns: tuple[str, str] | None = None
    encoding: str | None = None

    def error(self, message: str, line: int | None = None) -> TermnmtError:
        return TermnmtError(message, self.path, line)
