"""What every tokenizer offers."""

from typing import Protocol

# Each tokenizer's first pieces: one for unknown text, and one for each byte.
UNKNOWN = 0
BYTE_PIECES = [b"", *(bytes([byte]) for byte in range(256))]


class Tokenizer(Protocol):
    stored: bytes  # what its constructor takes
    pieces: list[bytes]

    def encode(self, text: str) -> list[int]:
        """Ids of `text`, which may hold UNKNOWN."""

    def spell(self, text: str) -> list[int]:
        """Ids whose pieces, joined, are exactly `text`."""


def byte_ids(text: str) -> list[int]:
    return [1 + byte for byte in text.encode()]
