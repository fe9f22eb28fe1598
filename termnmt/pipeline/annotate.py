"""Takes a line's tags out, and finds everything that its translation is required to hold."""

from collections.abc import Sequence
from typing import NamedTuple

from termnmt.config import TranslateOptions
from termnmt.engines.protocol import Engine
from termnmt.language.casing import ordinary_case
from termnmt.language.pairs import Langs
from termnmt.language.tags import TaggedText
from termnmt.terms.matcher import Matches
from termnmt.terms.protected import untagged, with_foreign_text, with_names, with_numbers
from termnmt.terms.requirement import Requirement

Line = tuple[str, Matches]  # its text, and the terms and protected text in it


class Annotated(NamedTuple):
    line: str
    tagged: TaggedText
    cased: str  # the plain text as an engine gets it: a heading's capitals are lowered
    requirements: Sequence[Requirement]  # with offsets into the plain text


def annotate(line: Line, langs: Langs, options: TranslateOptions, engine: Engine | None) -> Annotated:
    """Without an `engine`, nothing is required only because a model does not know it."""
    source, matches = line
    found, off = matches.requirements, options.unprotect
    tagged = untagged(source, options.protection, [r.span for r in found if r.span and r.kind != "term"])
    text = cased = tagged.text
    if text != source:
        found = [r.moved(tagged.to_text) for r in found]
    if options.soft:
        found = [r._replace(soft=r.kind == "term") for r in found]
    found = with_numbers(text, found, langs, off)
    if "symbol" not in off:
        found = with_foreign_text(text, found, langs.source, engine.lacking(text) if engine else ())
    if engine:
        cased = ordinary_case(text, langs.source)
        if "name" not in off:
            found = with_names(text, cased, found, langs.source, engine.knows)
    return Annotated(source, tagged, cased, found)
