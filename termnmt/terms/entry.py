"""One row of a glossary."""

from typing import NamedTuple


class Entry(NamedTuple):
    """A source term with its allowed renderings, best first, and those that must not be used."""

    source: str
    targets: tuple[str, ...]
    forbidden: tuple[str, ...] = ()
    soft: bool = False  # the model may decline it
    line: int = 0  # its line or row in the file; 0 if it has none
