"""Entries from the rows of a table, and rows from entries."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from operator import itemgetter
from typing import NamedTuple

from termnmt.language.pairs import Langs
from termnmt.terms.entry import Entry
from termnmt.terms.formats.cells import read_cell, write_cell
from termnmt.terms.formats.layout import ColumnLayout, choose_layout, find_header, select_languages
from termnmt.terms.formats.options import ReadOptions
from termnmt.terms.formats.statuses import FLAGS, Status, is_flag, status_of
from termnmt.text import limits
from termnmt.text.tables import MAX_TITLES, Row, cells_of

logger = logging.getLogger(__name__)

_SAMPLE_ROWS = 1000
_SOFT = FLAGS | {"hard": False, "soft": True}


class Concept(NamedTuple):
    """What one row says, or several rows with the same concept number."""

    terms: list[str]
    renderings: list[tuple[Status, str]]
    soft: bool
    line: int

    def texts(self, *statuses: Status) -> tuple[str, ...]:
        """The renderings with one of `statuses`, best first."""
        return tuple(
            text for status, text in sorted(self.renderings, key=itemgetter(0)) if status in statuses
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
    rest = _padded(rest, layout, options, has_header=bool(header))
    if layout == ColumnLayout(layout.sources[:1], (layout.targets[:1],)):
        return _plain_entries(rest, layout.sources[0], layout.targets[0], options)
    return _entries(_concepts(rest, layout, options))


def _is_blank(cells: list[str]) -> bool:
    return not "".join(cells).strip() or (len(cells) == 1 and cells[0].startswith("#"))


def _padded(
    rows: Iterable[Row], layout: ColumnLayout, options: ReadOptions, has_header: bool
) -> Iterator[Row]:
    """The rows that are not blank, with a cell for each column of `layout`."""
    details = *layout.forbidden, *layout.flags, layout.soft or 0, layout.concept or 0
    width = max(*layout.sources, *layout.targets, *details) + 1
    for row in rows:
        line, cells = row
        if len(cells) >= width:
            yield row
        elif not _is_blank(cells):
            if len(cells) == 1 and not has_header:
                raise options.error("has no second column; put a tab between the term and its target", line)
            yield line, cells + [""] * width


def _plain_entries(rows: Iterable[Row], source: int, target: int, options: ReadOptions) -> Iterator[Entry]:
    """The fast way for two columns, which is how the largest glossaries come."""
    notes = options.notes
    for line, cells in rows:
        term = cells[source].strip()
        targets, forbidden = read_cell(cells[target].strip(), term, notes, line)
        yield Entry(term, targets, forbidden, False, line)


def _concepts(rows: Iterable[Row], layout: ColumnLayout, options: ReadOptions) -> Iterable[Concept]:
    concepts: dict[str | int, Concept] = {}
    for line, cells in rows:
        if concept := _read_row([cell.strip() for cell in cells], line, layout, options):
            key = (layout.concept is not None and cells[layout.concept].strip()) or line
            if (first := concepts.setdefault(key, concept)) is not concept:
                first.terms.extend(concept.terms)
                first.renderings.extend(concept.renderings)
    return concepts.values()


def _read_row(cells: list[str], line: int, layout: ColumnLayout, options: ReadOptions) -> Concept | None:
    source, target = (
        next((cells[n] for n in side if cells[n]), "") for side in (layout.sources, layout.targets)
    )
    renderings = ranked_renderings(cells, layout, lambda n: read_cell(cells[n], source, options.notes, line))
    if renderings is None:
        return None
    terms: list[str] = []
    for column in layout.sources:
        if layout.backwards or column in layout.synonyms:
            terms += read_cell(cells[column], target, options.notes, line)[0]
        elif cells[column]:
            terms.append(cells[column])
    is_soft = layout.soft is not None and _SOFT.get(cells[layout.soft].lower())
    if is_soft is None:
        raise options.error(f"soft must be yes or no, not {cells[layout.soft or 0]!r}", line)
    if not terms and layout.concept is None:
        terms = [] if layout.backwards else [""]  # reported as a target with no term
    return Concept(terms, renderings, is_soft, line)


def ranked_renderings(
    cells: Sequence[str], layout: ColumnLayout, read: Callable[[int], tuple[Sequence[str], Sequence[str]]]
) -> list[tuple[Status, str]] | None:
    """A row's renderings with their statuses; None if the row is read backwards and forbids its own source.

    `read` gives the allowed and the banned renderings in a column.
    """

    def status(judged: int | None) -> Status:
        fields = layout.statuses.get(judged)
        return status_of((role, cells[column]) for role, column in fields) if fields else Status.ALLOWED

    of_row = status(None)
    if of_row == Status.FORBIDDEN and layout.backwards:
        return None
    renderings: list[tuple[Status, str]] = []
    for columns in layout.variants:
        for column in columns:
            allowed, banned = read(column)
            both = of_row, status(column)
            combined = Status.FORBIDDEN if Status.FORBIDDEN in both else min(both)
            renderings += [(combined, text) for text in allowed]
            renderings += [(Status.FORBIDDEN, text) for text in banned]
        if renderings:
            break
    for column in layout.forbidden:
        if not (is_flag(cells[column]) and column in layout.flags):
            renderings += [(Status.FORBIDDEN, text) for text in chain(*read(column))]
    return renderings


def _entries(concepts: Iterable[Concept]) -> Iterator[Entry]:
    """In the order of the rows, except that a term's preferred row moves up to its first."""
    first: dict[str, int] = {}
    ranked: list[tuple[int, bool, Entry]] = []
    for concept in concepts:
        targets, forbidden = concept.texts(Status.PREFERRED, Status.ALLOWED), concept.texts(Status.FORBIDDEN)
        is_preferred = any(status == Status.PREFERRED for status, _ in concept.renderings)
        for term in dict.fromkeys(concept.terms):
            place = first.setdefault(term, len(ranked))
            entry = Entry(term, targets, forbidden, concept.soft, concept.line)
            ranked.append((place if is_preferred else len(ranked), not is_preferred, entry))
    return map(itemgetter(2), sorted(ranked, key=itemgetter(0, 1)))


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
        # A forbidden "no" must not be read as a flag.
        cells = (write_cell(e.forbidden, e.source, any(map(is_flag, e.forbidden))) for e in entries)
        columns.append(["forbidden", *cells])
    if any(entry.soft for entry in entries):
        columns.append(["soft", *("yes" if entry.soft else "" for entry in entries)])
    return list(map(list, zip(*columns)))
