"""Choosing the columns of a table that hold the terms, and those that describe them."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import TypeVar

from termnmt.errors import TermnmtError
from termnmt.language.codes import choose_variants, closest_tag, script_share, wrong_way_round
from termnmt.terms.formats.details import with_details, with_synonyms
from termnmt.terms.formats.guesses import why_not_terms
from termnmt.terms.formats.options import ReadOptions
from termnmt.text import headers
from termnmt.text.headers import Column
from termnmt.text.tables import Row, cells_of

logger = logging.getLogger(__name__)

T = TypeVar("T")
Columns = tuple[int, ...]


@dataclass(frozen=True)
class ColumnLayout:
    """Column numbers, from 0."""

    sources: Columns
    variants: tuple[Columns, ...]  # the target's columns for each region, nearest first
    backwards: bool = False  # the sources were written as the translation
    synonyms: Columns = ()  # the sources whose cells may list several terms
    forbidden: Columns = ()
    # The (role, column) of each status and flag, by the column that it judges; None stands for the row.
    statuses: dict[int | None, list[tuple[str, int]]] = field(default_factory=dict)
    soft: int | None = None
    concept: int | None = None  # rows with the same value here are synonyms
    row_languages: tuple[int, int] | None = None  # columns that state each row's languages

    @property
    def targets(self) -> Columns:
        return tuple(chain(*self.variants))

    @property
    def flags(self) -> set[int]:
        return {column for fields in self.statuses.values() for _, column in fields}

    def swapped(self) -> "ColumnLayout":
        return replace(
            self,
            sources=self.targets,
            variants=(self.sources,),
            backwards=not self.backwards,
            forbidden=(),
            row_languages=None,
        )


def find_header(rows: Sequence[Row], options: ReadOptions) -> Row | None:
    names = {name.strip().casefold() for name in options.columns or () if not name.strip().isdecimal()}
    top = rows[: headers.WITHIN_ROWS]
    named = (row for row in top if names and names <= {cell.strip().casefold() for cell in row[1]})
    return next(named, None) or headers.find_header(rows, options.langs)


def choose_layout(header: Row | None, rows: Sequence[Row], options: ReadOptions) -> ColumnLayout:
    """The layout of a table, from its header and some of the rows below it."""
    labels = header[1] if header else []
    columns = headers.describe_row(labels, options.langs)
    listed = header or max(rows[: headers.WITHIN_ROWS], key=lambda row: len(row[1]))
    by_language = len(headers.term_languages(columns)) > 1
    if options.columns:
        source, target = (_column_called(name, listed, options) for name in options.columns)
        if source == target:
            raise _ambiguous("`columns=` names one column twice", listed, options)
        layout = ColumnLayout((source,), ((target,),), backwards=source > target)
    elif by_language:
        layout = _by_language(columns, listed, options)
    else:
        layout = _by_role(columns, listed, options) if header else _by_position(rows, listed, options)
    if header:
        layout = with_details(layout, columns, labels, rows, options)
    if options.columns:
        return layout
    if not by_language:
        _check_guess(layout, columns, listed, rows, options)
    if not by_language and not layout.row_languages:
        pairs = list(zip(cells_of(rows, layout.sources[0]), cells_of(rows, layout.targets[0])))
        if wrong_way_round(pairs, options.langs):
            logger.warning("%s: the columns are the other way round; read as %s", options.path, options.langs)
            layout = layout.swapped()
    return with_synonyms(layout, columns, rows, options)


def select_languages(
    rows: list[T], stated: Sequence[Sequence[str]], layout: ColumnLayout, options: ReadOptions
) -> tuple[list[T], ColumnLayout]:
    """Where each row states its two languages: the rows of the pair asked for, and their layout."""
    pairs = list(dict.fromkeys(tuple(pair) for pair in stated if all(pair)))
    labels = list(dict.fromkeys(label for pair in pairs for label in pair))[:1000]
    tags = {label: headers.describe(label, options.langs).language or label for label in labels}
    if not pairs or (len({tuple(map(tags.get, pair)) for pair in pairs}) == 1 and not options.langs):
        return rows, layout
    if options.langs and (chosen := choose_variants(list(dict.fromkeys(tags.values())), options.langs)):
        sources, variants = chosen
        for step, result in (1, layout), (-1, layout.swapped()):
            ranks = {
                pair: rank
                for pair in pairs
                for rank, targets in enumerate(variants)
                if tags.get(pair[::step][0]) in sources and tags.get(pair[::step][1]) in targets
            }
            if ranks:
                ranked = [
                    (ranks.get(tuple(pair), -1) if all(pair) else 0, n) for n, pair in enumerate(stated)
                ]
                return [rows[n] for rank, n in sorted(ranked) if rank >= 0], result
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
    chosen = choose_variants(tags, options.langs)
    if not chosen:
        problem = f"has no columns for {options.langs}" if options.langs else "needs `langs=`"
        raise _ambiguous(problem, header, options)

    def in_any(group: Sequence[str]) -> Columns:
        return tuple(sorted(number for tag in group for number in headers.in_language(columns, tag)))

    sources, variants = chosen
    backwards = tags.index(sources[0]) > tags.index(variants[0][0])
    return ColumnLayout(in_any(sources), tuple(map(in_any, variants)), backwards)


def _by_role(columns: list[Column], header: Row, options: ReadOptions) -> ColumnLayout:
    """For `source, target`, and for one role beside one language, as in `Term, Chinese`."""
    sources, targets = (headers.in_role(columns, role) for role in ("source", "target"))
    if not sources or not targets or sources[0] in targets:
        raise _ambiguous("has a header that lacks the source or the target", header, options)
    names = [headers.without_number(header[1][number]) for number in sources]
    alike = tuple(number for number, name in zip(sources, names) if name == names[0])  # Term 1, Term 2
    layout = ColumnLayout(alike, (tuple(targets),))
    if options.langs:
        stated = columns[sources[0]].language, columns[targets[0]].language
        for order, result in (stated, layout), (stated[::-1], layout.swapped()):
            if all(not tag or closest_tag(wanted, [tag]) for tag, wanted in zip(order, options.langs)):
                return result
        raise _ambiguous(f"has no columns for {options.langs}", header, options)
    return layout


def _by_position(rows: Sequence[Row], listed: Row, options: ReadOptions) -> ColumnLayout:
    """Without a header: the first two columns, passing over empty ones, row numbers and language codes."""
    rows = [row for row in rows if len(row[1]) > 1]
    row_languages = headers.language_columns(rows)
    table = [cells_of(rows, column) for column in range(len(listed[1]))]
    filled = [n for n, cells in enumerate(table) if any(cells) and n not in (row_languages or ())]
    if len(filled) < 2:
        raise options.error("has no second column; put a tab between each term and its target", listed[0])
    if len(filled) > 2:
        first, *rest = (cell.isdecimal() for cell in table[filled[0]] if cell)
        if all(rest) and first:
            del filled[0]
        elif (all(rest) and len(rest) > 1) or sum(map(headers.is_metadata, rows[0][1])) > 1:
            raise _ambiguous("has a header that names no source and target", listed, options)
    return ColumnLayout((filled[0],), ((filled[1],),), row_languages=row_languages)


def _check_guess(
    layout: ColumnLayout, columns: list[Column], listed: Row, rows: Sequence[Row], options: ReadOptions
) -> None:
    """Refuse columns that do not hold terms, where another column might."""
    rows = [row for row in rows if len(row[1]) > 1]
    used = {*layout.sources, *layout.targets, *layout.forbidden, *layout.flags, *(layout.row_languages or ())}
    others = [
        cells
        for number, label in enumerate(listed[1])
        if number not in used and not (columns and headers.is_metadata(label))
        if any(cells := cells_of(rows, number)) and not why_not_terms(cells)
    ]
    sides = [
        [next(filter(None, cells), "") for cells in zip(*(cells_of(rows, number) for number in side))]
        for side in (layout.sources, layout.targets + layout.forbidden)
    ]
    for side, (name, number) in zip(sides, (("terms", layout.sources[0]), ("targets", layout.targets[0]))):
        # Under a header that alone names it, a column may well repeat itself or hold numbers.
        is_named = columns and Column("term") not in columns
        problem = why_not_terms(side) if not is_named or 2 * sum(map(bool, side)) < len(side) else None
        if problem and others:
            raise _ambiguous(f"column {number + 1} would give the {name}, but {problem}", listed, options)
    for language in () if layout.row_languages else options.langs or ():
        if not any(script_share(side, language) for side in sides) and any(
            script_share(cells, language) > 0.5 for cells in others
        ):
            raise _ambiguous(f"has no {language} in the columns that would be read", listed, options)
