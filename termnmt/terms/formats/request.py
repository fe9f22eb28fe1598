"""What every reader is given, and the limits that they share."""

from typing import NamedTuple

from termnmt.errors import StrPath, TermnmtError
from termnmt.text.languages import Langs

MAX_BYTES = 256 * 2**20  # of a file, and of a workbook once unpacked
MAX_ENTRIES = 3_000_000
MAX_COLUMNS = 256  # further ones are not read


class Request(NamedTuple):
    path: StrPath
    langs: Langs | None = None
    columns: tuple[str, str] | None = None
    encoding: str | None = None

    def error(self, message: str, line: int | None = None) -> TermnmtError:
        return TermnmtError(message, self.path, line)

    def check_size(self, size: int) -> None:
        if size > MAX_BYTES:
            raise self.error(f"holds more than {MAX_BYTES >> 20} MB; split it into several glossaries")
