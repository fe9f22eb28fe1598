"""Window overlap: whether a term has the neighbours in the output that it has in the reference."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import islice

import regex

from termnmt.evaluation.term_checks import CheckedLine
from termnmt.language.words import Span
from termnmt.terms.locating import occurrences_by_target

# Each Chinese, Japanese or Thai character is a word, as in BLEU, so that no segmenter is involved.
_WORD = r"[[\p{L}\p{N}\p{M}]--[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]]+|\p{L}"
_FORWARDS, _BACKWARDS = regex.compile(_WORD, regex.V1), regex.compile(_WORD, regex.V1 | regex.REVERSE)

_REACH = 50  # a place is paired with one at most this many from its own rank, which keeps the time linear

Window = Sequence[str]  # the words on both sides of a term


def term_overlaps(output: CheckedLine, reference: CheckedLine, size: int) -> list[float]:
    """The window overlap of each term that both have, unless it is all of the reference."""
    wanted: dict[tuple[str, ...], list[Span]] = defaultdict(list)
    found: dict[tuple[str, ...], list[Span]] = defaultdict(list)
    for line, places in ((reference, wanted), (output, found)):
        for term, span in line.terms:
            if span:
                places[term.targets].append(span)
    overlaps, places_of = [], occurrences_by_target(output.text, [term for term, _ in output.terms])
    for targets, spans in found.items():
        if targets in wanted:
            # The check takes any place of a target, so all of them are tried here.
            others = {span for target in targets for span in places_of[target]}
            overlaps += best_overlaps(
                list(filter(None, (_window(reference.text, span, size) for span in wanted[targets]))),
                [_window(output.text, span, size) for span in sorted(others.union(spans))],
            )[: len(spans)]
    return overlaps


def best_overlaps(reference_windows: Sequence[Window], output_windows: Sequence[Window]) -> list[float]:
    """Pair the places of one term in the reference with its places in the output, best pairs first."""
    wanted, found = list(map(Counter, reference_windows)), list(map(Counter, output_windows))
    pairs = []
    for i, window in enumerate(wanted):
        rank = i * len(found) // len(wanted)
        near = range(max(rank - _REACH, 0), min(rank + _REACH + 1, len(found)))
        pairs += [((window & found[j]).total() / (window.total() or 1), i, j) for j in near]
    overlaps, taken_wanted, taken_found = [], set(), set()
    for overlap, i, j in sorted(pairs, key=lambda pair: -pair[0]):
        if i not in taken_wanted and j not in taken_found:
            overlaps.append(overlap)
            taken_wanted.add(i)
            taken_found.add(j)
    return overlaps


def _window(text: str, span: Span, size: int) -> Window:
    sides = _BACKWARDS.finditer(text, 0, span[0]), _FORWARDS.finditer(text, span[1])
    return [word[0] for side in sides for word in islice(side, size)]
