"""Case as a feature of a source piece, so that "Cancel", "CANCEL" and "cancel" have the same pieces."""

from collections.abc import Iterable, Iterator

LOWER, CAPITALISED, UPPER = CASES = range(3)


def lower_cased(text: str) -> str:
    """`text` in lower case, with as many characters. Of all letters, only İ would become two."""
    return text.replace("İ", "i").lower()


def piece_cases(text: str, lowered: str, lengths: Iterable[int]) -> Iterator[int]:
    """The case of each piece of `text`, whose pieces have these `lengths` in characters.

    The pieces stop once the rest of the text is in lower case.
    """
    start = 0
    for length in lengths:
        end = start + length
        if (piece := text[start:end]) != lowered[start:end]:
            letters = piece.strip()
            if len(letters) == 1:  # "A" is in capitals only among other capitals
                letters = text[max(0, end - 3) : end + 3]
            yield UPPER if letters.isupper() and sum(map(str.isupper, letters)) > 1 else CAPITALISED
            if text[end:] == lowered[end:]:
                return
        else:
            yield LOWER
        start = end


def in_case(piece: bytes, case: int) -> bytes:
    """A lower-case `piece` written in `case`, with as many characters. Part of a character stays as it is."""
    text = piece.decode(errors="surrogateescape")
    end = (0, len(text) - len(text.lstrip()) + 1, len(text))[case]
    raised = "".join(char.upper() if len(char.upper()) == 1 else char for char in text[:end])
    return (raised + text[end:]).encode(errors="surrogateescape")
