"""Choosing the columns of a table that hold the terms."""

import logging
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from termnmt.errors import TermnmtError
from termnmt.language.codes import choose_tags, closest_tag, script_share, wrong_way_round
from termnmt.terms.formats.options import ReadOptions
from termnmt.text import headers
from termnmt.text.headers import Column
from termnmt.text.tables import Row, cells_of

logger = logging.getLogger(__name__)

T = TypeVar("T")


class ColumnLayout(NamedTuple):
    """Column numbers, from 0."""

    source: int
    targets: tuple[int, ...]
    forbidden: tuple[int, ...] = ()
    status: int | None = None
    soft: int | None = None
    row_languages: tuple[int, int] | None = None  # columns that state each row's languages
    backwards: bool = False  # the source column was written as the translation

    def swapped(self) -> "ColumnLayout":
        return ColumnLayout(
            self.targets[0], (self.source,), (), self.status, self.soft, None, not self.backwards
        )


def find_header(rows: Sequence[Row], options: ReadOptions) -> Row | None:
    names = {name.strip().casefold() for name in options.columns or () if not name.strip().isdecimal()}
    top = rows[: headers.WITHIN_ROWS]
    named = (row for row in top if names and names <= {cell.strip().casefold() for cell in row[1]})
    known = (row for row in top if headers.is_header(headers.describe_row(row[1], options.langs)))
    return next(named, None) or next(known, None)


def choose_layout(header: Row | None, rows: Sequence[Row], options: ReadOptions) -> ColumnLayout:
    """The layout of a table, from its header and some of the rows below it."""
    columns = headers.describe_row(header[1], options.langs) if header else []
    listed = header or max(rows[: headers.WITHIN_ROWS], key=lambda row: len(row[1]))
    by_language = len(headers.term_languages(columns)) > 1
    if options.columns:
        source, target = (_column_called(name, listed, options) for name in options.columns)
        if source == target:
            raise _ambiguous("`columns=` names one column twice", listed, options)
        layout = ColumnLayout(source, (target,), backwards=source > target)
    elif by_language:
        layout = _by_language(columns, listed, options)
    else:
        layout = _by_role(columns, listed, options) if header else _by_position(rows, listed, options)
    layout = _with_details(layout, columns, options)
    if options.columns or by_language or layout.row_languages:
        return layout
    pairs = list(zip(cells_of(rows, layout.source), cells_of(rows, layout.targets[0])))
    if wrong_way_round(pairs, options.langs):
        logger.warning("%s: the columns are the other way round; read as %s", options.path, options.langs)
        return layout.swapped()
    return layout


def select_languages(
    rows: list[T], stated: Sequence[Sequence[str]], layout: ColumnLayout, options: ReadOptions
) -> tuple[list[T], ColumnLayout]:
    """Where each row states its two languages: the rows of the pair asked for, and their layout."""
    pairs = list(dict.fromkeys(tuple(pair) for pair in stated if all(pair)))
    if not pairs or (len(pairs) == 1 and not options.langs):
        return rows, layout
    labels = list(dict.fromkeys(label for pair in pairs for label in pair))[:1000]
    tags = {label: headers.describe(label, options.langs).language or label for label in labels}
    chosen = choose_tags(list(tags.values()), options.langs) if options.langs else None
    for wanted, result in ((chosen, layout), (chosen[::-1], layout.swapped())) if chosen else ():
        if fitting := {pair for pair in pairs if tuple(map(tags.get, pair)) == wanted}:
            return [row for row, pair in zip(rows, stated) if tuple(pair) in fitting or not all(pair)], result
    problem = f"has no rows for {options.langs}" if options.langs else "needs `langs=`"
    raise options.error(f"{problem}; it holds {', '.join(map(' to '.join, pairs[:20]))}")


def _ambiguous(problem: str, row: Row, options: ReadOptions) -> TermnmtError:
    listing = ", ".join(f"{n} {cell.strip()[:30]!r}" for n, cell in enumerate(row[1][:30], 1) if cell.strip())
    return options.error(f"{problem}. Its columns are {listing}; choose with `columns=`", row[0])


def _column_called(name: str, row: Row, options: ReadOptions) -> int:
    labels = [cell.strip().casefold() for cell in row[1]]
    wanted = name.strip().casefold()
    if wanted.isdecimal() and 1 <= int(wanted) <= len(labels):
        return int(wanted) - 1
    if wanted and wanted in labels:
        return labels.index(wanted)
    raise _ambiguous(f"has no column {name!r}", row, options)


def _by_language(columns: list[Column], header: Row, options: ReadOptions) -> ColumnLayout:
    tags = headers.source_first(columns)
    chosen = choose_tags(tags, options.langs)
    if not chosen:
        problem = f"has no columns for {options.langs}" if options.langs else "needs `langs=`"
        raise _ambiguous(problem, header, options)
    (source, *_), targets = (headers.in_language(columns, tag) for tag in chosen)
    return ColumnLayout(source, targets, backwards=tags.index(chosen[0]) > tags.index(chosen[1]))


def _by_role(columns: list[Column], header: Row, options: ReadOptions) -> ColumnLayout:
    """For `source, target`, and for one role beside one language, as in `Term, Chinese`."""
    sources, targets = (headers.in_role(columns, role) for role in ("source", "target"))
    if not sources or not targets or sources[0] in targets:
        raise _ambiguous("has a header that lacks the source or the target", header, options)
    layout = ColumnLayout(sources[0], tuple(targets))
    if options.langs:
        stated = columns[sources[0]].language, columns[targets[0]].language
        for order, result in (stated, layout), (stated[::-1], layout.swapped()):
            if all(not tag or closest_tag(wanted, [tag]) for tag, wanted in zip(order, options.langs)):
                return result
        raise _ambiguous(f"has no columns for {options.langs}", header, options)
    return layout


def _by_position(rows: Sequence[Row], listed: Row, options: ReadOptions) -> ColumnLayout:
    """Without a header: the first two columns, passing over empty ones and row numbers."""
    rows = [row for row in rows if len(row[1]) > 1]
    table = [cells_of(rows, column) for column in range(len(listed[1]))]
    filled = [column for column, cells in enumerate(table) if any(cells)]
    if len(filled) < 2:
        raise options.error("has no second column; put a tab between each term and its target", listed[0])
    if len(filled) > 2:
        first, *rest = (cell.isdecimal() for cell in table[filled[0]] if cell)
        if all(rest) and first:
            del filled[0]
        elif all(rest) and len(rest) > 1:
            raise _ambiguous("has a header that names no source and target", listed, options)
    for language in options.langs or ():
        shares = [script_share(table[column], language) for column in filled]
        if not any(shares[:2]) and max(shares) > 0.5:
            raise _ambiguous(f"has no header, and {language} is not in its first columns", listed, options)
    return ColumnLayout(filled[0], (filled[1],))


def _with_details(layout: ColumnLayout, columns: list[Column], options: ReadOptions) -> ColumnLayout:
    first = {column.role: number for number, column in reversed(list(enumerate(columns)))}
    forbidden = []
    for number, column in enumerate(columns):
        if column.role != "forbidden" or number in (layout.source, *layout.targets):
            continue
        if _belongs_to_target(number, layout, columns):
            forbidden.append(number)
        else:
            logger.info("%s: column %d forbids terms of another language; not read", options.path, number + 1)
    stated = {"source language", "target language"} <= first.keys() and not options.columns
    return layout._replace(
        forbidden=tuple(forbidden),
        status=first.get("status"),
        soft=first.get("soft"),
        row_languages=(first["source language"], first["target language"]) if stated else None,
    )


def _belongs_to_target(number: int, layout: ColumnLayout, columns: list[Column]) -> bool:
    """Forbidden renderings are in the language they name, or else the target's or nearest column's."""
    target = columns[layout.targets[0]] if layout.targets[0] < len(columns) else Column()
    if (language := columns[number].language) and target.language:
        return bool(closest_tag(language, [target.language]))
    languages = [n for n, column in enumerate(columns) if column.language and not column.role]
    if len(languages) < 2:
        return target.role != "source" and (target.role == "target" or not layout.backwards)
    return min(languages, key=lambda n: abs(n - number)) in layout.targets
