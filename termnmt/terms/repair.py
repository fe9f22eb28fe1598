"""The last resort, for a line that the search could not make right."""

from collections.abc import Sequence

from termnmt.terms.requirement import Requirement
from termnmt.terms.verify import find_forbidden, locate
from termnmt.text.languages import uses_spaces
from termnmt.text.words import TOKEN, Span, join_apart, word_splitter


def repair(
    text: str,
    source_length: int,
    requirements: Sequence[Requirement],
    language: str,
    inflect: str | None = None,
) -> tuple[str, set[int]]:
    """`text` without forbidden renderings and with every hard requirement met, and which were inserted."""
    inserted: set[int] = set()
    # Each insertion meets one requirement for good, as it never touches the span of another.
    for _ in range(2 * len(requirements) + 1):
        text = _without_forbidden(text, requirements, inflect)
        spans = locate(text, requirements, inflect)
        missing = [i for i, r in enumerate(requirements) if r.targets and not r.soft and not spans[i]]
        if not missing:
            break
        requirement = requirements[missing[0]]
        share = 1 if requirement.start is None else requirement.start / source_length
        place = _boundary_near(share * len(text), text, [span for span in spans if span], language)
        left, right = text[:place], text[place:]
        if uses_spaces(language):
            left += " " * bool(left[-1:].strip())
            right = " " * right[:1].isalnum() + right
        text = join_apart(join_apart(left, requirement.targets[0]), right)
        inserted.add(missing[0])
    return text, inserted


def _without_forbidden(text: str, requirements: Sequence[Requirement], inflect: str | None) -> str:
    while found := find_forbidden(text, requirements):
        start, end = found[0]
        edges = [edge for span in locate(text, requirements, inflect) if span for edge in span]
        inside = [edge for edge in edges if start < edge < end]
        if inside:  # it runs into a term, so it is broken up instead of cut out
            text = f"{text[: inside[0]]} {text[inside[0] :]}"
        else:
            text = text[:start] + text[end:].removeprefix(" " * (text[start - 1 : start] in ("", " ")))
    return text


def _boundary_near(position: float, text: str, terms: list[Span], language: str) -> int:
    """A word's start, or the last word's end, outside `terms`."""
    words = [span for span in word_splitter(language).spans(text) if text[span[0]].isalnum()]
    places = [start for start, _ in words] + [end for _, end in words[-1:]]
    tokens = [token.span() for token in TOKEN.finditer(text)]
    free = [place for place in places if not any(start < place < end for start, end in terms + tokens)]
    return min(free, key=lambda place: abs(place - position), default=0)
