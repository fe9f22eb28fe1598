"""The columns that add to a table's terms: statuses, forbidden renderings and synonyms."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from termnmt.language.codes import closest_tag, script_share
from termnmt.language.pairs import base_language
from termnmt.terms.formats.options import ReadOptions
from termnmt.terms.formats.statuses import is_flag
from termnmt.text import headers
from termnmt.text.headers import Column
from termnmt.text.tables import Row, cells_of

if TYPE_CHECKING:
    from termnmt.terms.formats.layout import ColumnLayout

logger = logging.getLogger(__name__)


def with_details(
    layout: ColumnLayout, columns: list[Column], labels: list[str], rows: Sequence[Row], options: ReadOptions
) -> ColumnLayout:
    """`layout` with the columns that describe its terms."""
    chosen = {*layout.sources, *layout.targets}
    terms = sorted({*chosen, *(n for n, column in enumerate(columns) if column.holds_terms)})
    names = list(map(headers.without_number, labels))
    repeats = Counter(names)
    is_multilingual = len({*map(base_language, headers.term_languages(columns))}) > 2
    forbidden = []
    statuses: dict[int | None, list[tuple[str, int]]] = {}
    for number, (role, language) in enumerate(columns):
        if role not in ("status", "forbidden", "preferred") or number in chosen:
            continue
        judged: Sequence[int | None] = [None]
        if language and (named := [n for n in terms if _is_in(columns[n], language)]):
            exact = [n for n in named if columns[n].language == language] or named
            judged = [_term_beside(number, exact, names)] if repeats[names[number]] > 1 else exact
        elif repeats[names[number]] > 1 or (
            role == "status" and is_multilingual and terms[0] < number < terms[-1]
        ):
            judged = [_term_beside(number, terms, names)]
        holds_flags = all(map(is_flag, cells_of(rows, number)))
        if role == "status" or holds_flags:
            for term in judged:
                statuses.setdefault(term, []).append((role, number))
        if role != "forbidden":
            continue
        if _belongs_to_target(number, layout, columns) if None in judged else {*judged} & {*layout.targets}:
            forbidden.append(number)
        elif not holds_flags:
            logger.info("%s: column %d forbids terms of another language; not read", options.path, number + 1)
    first = {column.role: number for number, column in reversed(list(enumerate(columns)))}
    stated = {"source language", "target language"} <= first.keys() and not options.columns
    return replace(
        layout,
        forbidden=tuple(forbidden),
        statuses=statuses,
        soft=first.get("soft"),
        concept=first.get("concept"),
        row_languages=(first["source language"], first["target language"]) if stated else None,
    )


def _is_in(column: Column, language: str) -> bool:
    return bool(column.language and closest_tag(language, [column.language]))


def _term_beside(number: int, terms: list[int], names: list[str]) -> int:
    """The column of `terms` that a repeated column describes: in order, or else the one beside it."""
    alike = [n for n, name in enumerate(names) if name == names[number]]
    if len(alike) == len(terms):
        return terms[alike.index(number)]
    if alike[0] < terms[0]:
        return next((term for term in terms if term > number), terms[-1])
    return max(term for term in terms if term < number)


def _belongs_to_target(number: int, layout: ColumnLayout, columns: list[Column]) -> bool:
    """Forbidden renderings are in the language they name, or else the target's or nearest column's."""
    target = columns[layout.targets[0]]
    if (language := columns[number].language) and target.language:
        return _is_in(target, language)
    languages = [n for n, column in enumerate(columns) if column.language and not column.role]
    if len(languages) < 2:
        return target.role != "source" and (target.role == "target" or not layout.backwards)
    return min(languages, key=lambda n: abs(n - number)) in layout.targets


def with_synonyms(
    layout: ColumnLayout, columns: list[Column], rows: Sequence[Row], options: ReadOptions
) -> ColumnLayout:
    """Adds each column of synonyms to the side that its label, its script or its place shows."""
    terms = [n for n, column in enumerate(columns) if column.holds_terms]
    sides = layout.sources, layout.variants[0]
    for number, (role, language) in enumerate(columns):
        if role != "synonym" or not any(cells := cells_of(rows, number)):
            continue
        before = max((term for term in terms if term < number), default=None)
        own, *shares = (
            [script_share([*filter(None, texts)], code) > 0.5 for code in options.langs or ()]
            for texts in (cells, *(cells_of(rows, side[0]) for side in sides))
        )
        if language:
            fits = [_is_in(columns[side[0]], language) for side in sides]
        elif shares[0] != shares[1] and len(headers.term_languages(columns)) < 3:
            fits = [own == share for share in shares]
        else:  # a single column after all the others may belong to any of them
            is_clear = number < terms[-1] or columns.count(columns[number]) > 1
            fits = [is_clear and before in side for side in sides]
        if fits[0]:
            layout = replace(layout, sources=(*layout.sources, number), synonyms=(*layout.synonyms, number))
        elif fits[1]:
            layout = replace(layout, variants=((*layout.variants[0], number), *layout.variants[1:]))
        else:
            logger.warning(
                "%s: the synonyms in column %d are not clearly the source's or the target's; not read",
                options.path,
                number + 1,
            )
    return layout
