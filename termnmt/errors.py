"""The error that termnmt raises for anything a user can put right."""

from os import PathLike

StrPath = str | PathLike[str]


class TermnmtError(Exception):
    """Bad data or settings. The message starts with the file and line, where there is one.

    A message names a parameter as `langs=` or `langs='en-de'`, which the command shows as its own option.
    """

    def __init__(self, message: str, path: StrPath | None = None, line: int | None = None) -> None:
        place = f"{path}, line {line}: " if path and line else f"{path}: " if path else ""
        super().__init__(place + message)
        self.path = path
        self.line = line


class Cancelled(TermnmtError):
    """A call was cancelled, or its translator was closed while it ran."""
