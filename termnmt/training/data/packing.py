"""Laying examples out in batches. A batch is a list of rows, and a row one or more examples end to end."""

import math
import random
from bisect import bisect_right
from collections import defaultdict
from typing import NamedTuple

from termnmt.training.data.marking import Example

_ROW_TOKENS = 88  # on both sides together; attention's cost grows with it, and padding's falls


class BatchLayout(NamedTuple):
    rows: list[list[Example]]
    widths: tuple[int, int]  # of the source and the target


def by_length(examples: list[Example], batch_tokens: int) -> list[BatchLayout]:
    """An example a row, of like length. The two sides average `batch_tokens` with their padding."""

    def order(example: Example) -> tuple[int, int]:
        # Targets rise and fall in turn, so that a batch that spans two source classes is even too.
        source_class = int(6 * math.log(len(example[0])))
        return source_class, len(example[1]) * (-1) ** source_class

    layouts: list[BatchLayout] = []
    rows: list[list[Example]] = []
    widths = 0, 0
    for source, target in sorted(examples, key=order):
        wider = max(widths[0], len(source)), max(widths[1], len(target))
        if rows and (len(rows) + 1) * sum(wider) > 2 * batch_tokens:
            layouts.append(BatchLayout(rows, widths))
            rows, wider = [], (len(source), len(target))
        rows.append([(source, target)])
        widths = wider
    return [*layouts, BatchLayout(rows, widths)]


def packed(examples: list[Example], batch_tokens: int, rng: random.Random) -> list[BatchLayout]:
    """Rows filled with several examples, so that nearly all batches have one shape and little padding.

    A CPU compiles a kernel for each new shape, which would take a small model longer than the work itself.
    """
    source_share = sum(len(source) for source, _ in examples) / sum(len(s) + len(t) for s, t in examples)
    source_width = min(_ROW_TOKENS - 8, max(8, 4 * round(source_share * _ROW_TOKENS / 4)))
    unit = source_width, _ROW_TOKENS - source_width
    # By source length, each in order of target length.
    left: dict[int, list[Example]] = defaultdict(list)
    for example in sorted(examples, key=_target_length):
        left[len(example[0])].append(example)

    rows: dict[int, list[list[Example]]] = defaultdict(list)  # by their width in units
    for length in sorted(left, reverse=True):
        while left[length]:
            first = left[length].pop()
            scale = 1 << (math.ceil(max(len(first[0]) / unit[0], len(first[1]) / unit[1])) - 1).bit_length()
            rows[scale].append(_filled([first], left, scale * unit[0], scale * unit[1]))
    layouts = []
    for scale, alike in rows.items():
        rng.shuffle(alike)
        count = math.ceil(len(alike) / max(1, round(2 * batch_tokens / (scale * _ROW_TOKENS))))
        layouts += [
            BatchLayout(alike[place::count], (scale * unit[0], scale * unit[1])) for place in range(count)
        ]
    return layouts


def _filled(
    row: list[Example], left: dict[int, list[Example]], source_room: int, target_room: int
) -> list[Example]:
    """Adds the longest sources that fit, each with the target that best keeps the two sides in step."""
    longest = len(row[0][0])
    while True:
        source_room, target_room = source_room - len(row[-1][0]), target_room - len(row[-1][1])
        for length in range(min(longest, source_room), 0, -1):
            if (choices := left.get(length)) and len(choices[0][1]) <= target_room:
                place = bisect_right(choices, target_room * length / source_room, key=_target_length)
                row.append(choices.pop(max(0, place - 1)))
                break
        else:
            return row


def _target_length(example: Example) -> int:
    return len(example[1])
