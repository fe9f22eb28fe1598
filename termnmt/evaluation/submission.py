"""What a contest accepts: one line of finished text for each test line."""

from collections.abc import Iterator, Sequence


def submission_problems(outputs: Sequence[str], sources: Sequence[str]) -> Iterator[str]:
    if len(outputs) != len(sources):
        yield f"it has {len(outputs):,} lines for {len(sources):,} test lines"
        return
    for number, (output, source) in enumerate(zip(outputs, sources), 1):
        if source.strip() and not output.strip():
            yield f"line {number} is empty"
        for leftover in ("\n", "\r", "<unk>", "▁", "\ufffd"):
            if leftover in output and leftover not in source:
                yield f"line {number} holds {leftover!r}"
