"""Entries from the rows of a table, and rows from entries."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from termnmt.language.pairs import Langs
from termnmt.terms.entry import Entry
from termnmt.terms.formats.cells import is_banned, read_cell, write_cell
from termnmt.terms.formats.layout import ColumnLayout, choose_layout, find_header, select_languages
from termnmt.terms.formats.options import ReadOptions
from termnmt.text import limits
from termnmt.text.tables import MAX_TITLES, Row, cells_of

logger = logging.getLogger(__name__)

_SAMPLE_ROWS = 1000
_FLAGS = dict.fromkeys(("", "no", "n", "false", "0", "hard", "否", "-"), False) | dict.fromkeys(
    ("yes", "y", "true", "1", "soft", "x", "是", "✓", "√"), True
)


def top_rows(rows: Iterator[Row]) -> list[Row]:
    """Take the first rows that are not empty or a comment."""
    return list(
        islice(((n, cells[: limits.COLUMNS]) for n, cells in rows if not _is_blank(cells)), _SAMPLE_ROWS)
    )


def read_rows(rows: Iterator[Row], options: ReadOptions) -> Iterator[Entry]:
    top = top_rows(rows)
    if not top:
        return iter(())
    header = find_header(top, options)
    first_wide = next((n for n, row in enumerate(top[: MAX_TITLES + 1]) if len(row[1]) > 1), 0)
    body = top[top.index(header) + 1 if header else first_wide :]
    layout = choose_layout(header, body, options)
    for line, cells in top[: len(top) - len(body) - bool(header)]:
        if not header or sum(map(bool, cells)) > 1:
            logger.warning("%s, line %d: skipped as a title: %s", options.path, line, " ".join(cells)[:60])
    rest: Iterable[Row] = chain(body, rows)
    if header:  # files that were joined repeat it
        rest = (row for row in rest if row[1] != header[1])
    if layout.row_languages:
        rest = list(rest)
        stated = list(zip(*(cells_of(rest, column) for column in layout.row_languages)))
        rest, layout = select_languages(rest, stated, layout, options)
    return _entries(rest, layout, options, has_header=bool(header))


def _is_blank(cells: list[str]) -> bool:
    return not "".join(cells).strip() or (len(cells) == 1 and cells[0].startswith("#"))


def _entries(
    rows: Iterable[Row], layout: ColumnLayout, options: ReadOptions, has_header: bool
) -> Iterator[Entry]:
    source, (target, *more_targets), forbidding, status, soft, _, backwards = layout
    width = max(source, *layout.targets, *forbidding, status or 0, soft or 0) + 1
    for line, cells in rows:
        if len(cells) < width:
            if _is_blank(cells):
                continue
            if len(cells) == 1 and not has_header:
                raise options.error("has no second column; put a tab between the term and its target", line)
            cells = cells + [""] * width
        term, cell = cells[source].strip(), cells[target].strip()
        targets, forbidden = read_cell(cell, term)
        for column in more_targets:
            allowed, banned = read_cell(cells[column].strip(), term)
            targets, forbidden = targets + allowed, forbidden + banned
        for column in forbidding:
            forbidden += tuple(chain(*read_cell(cells[column].strip(), term)))
        if status is not None and is_banned(cells[status]):
            if backwards:  # it judges what is now the source
                continue
            targets, forbidden = (), targets + forbidden
        is_soft = soft is not None and _FLAGS.get(cells[soft].strip().lower())
        if is_soft is None:
            raise options.error(f"soft must be yes or no, not {cells[soft or 0]!r}", line)
        if backwards:
            yield from (Entry(t, targets, forbidden, is_soft, line) for t in read_cell(term, cell)[0])
        else:
            yield Entry(term, targets, forbidden, is_soft, line)


def to_rows(entries: Sequence[Entry], langs: Langs | None) -> list[list[str]]:
    """A header and a row for each entry, with `forbidden` and `soft` columns only if they are used."""
    columns = [
        [f"source ({langs.source})" if langs else "source", *(entry.source for entry in entries)],
        [
            f"target ({langs.target})" if langs else "target",
            *(write_cell(e.targets, e.source) for e in entries),
        ],
    ]
    if any(entry.forbidden for entry in entries):
        columns.append(["forbidden", *(write_cell(entry.forbidden, entry.source) for entry in entries)])
    if any(entry.soft for entry in entries):
        columns.append(["soft", *("yes" if entry.soft else "" for entry in entries)])
    return list(map(list, zip(*columns)))
