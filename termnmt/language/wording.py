"""Wording that messages share."""


def counted(number: int, singular: str, plural: str | None = None) -> str:
    """As in "1 line" and "2,000 lines"."""
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"
