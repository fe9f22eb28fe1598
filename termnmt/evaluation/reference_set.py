"""What outputs are scored against: references, their source and its terms."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from termnmt.errors import StrPath, TermnmtError
from termnmt.evaluation import wmt21, wmt25
from termnmt.evaluation.segmentation import unsegmented
from termnmt.evaluation.term_checks import CheckedLine, check_line
from termnmt.evaluation.wmt_metrics import TaggedReference, splitter
from termnmt.language.pairs import Langs, language_of_text, uses_spaces
from termnmt.terms.glossary import Glossary, TermMapping, Terms, match_lines
from termnmt.terms.protected import unbreakable, with_numbers
from termnmt.terms.requirement import Requirement

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ReferenceSet:
    """`terms` take the place of those that came with the files. Term figures use the first reference."""

    references: Sequence[Sequence[str]]  # one list of lines for each reference translation
    sources: Sequence[str] | None = None
    terms: Terms = None
    stated_langs: Langs | None = None  # either may be empty, where it is not known
    inflect: bool | None = None  # None: term figures are exact, and accuracy is also given in any form
    reference_segments: Sequence[wmt21.SgmlSegment] | None = None  # from SGML with <term> tags
    source_segments: Sequence[wmt21.SgmlSegment] | None = None
    dictionaries: Sequence[TermMapping] | None = None  # from JSON Lines
    source_path: StrPath | None = None  # for messages
    warns: bool = True  # if no term is matched

    @cached_property
    def known_target(self) -> str | None:
        """The target language, if it is stated or shows in the text."""
        return (self.stated_langs and self.stated_langs.target) or language_of_text(self.references[0])

    @cached_property
    def langs(self) -> Langs:
        """As stated, or else by script. English stands for the rest."""
        source, target = (self.stated_langs or [""])[0], self.known_target
        if self.inflect and not target:
            raise TermnmtError("inflected forms need the target language; give `langs=`")
        return Langs(source or language_of_text(self.sources or []) or "en", target or "en")

    @cached_property
    def requirements(self) -> list[list[Requirement]] | None:
        """Each line's terms, or None if none were given."""
        if (lines := self._matched()) is None:
            return None
        if self.warns and not any(lines) and (self.terms or self.dictionaries):
            logger.warning("no glossary term was matched in the source, so there are no term figures.")
        if uses_spaces(self.langs.target):
            return lines
        return [[self._unsegmented(term) for term in line] for line in lines]

    def check(self, lines: Sequence[str], any_form: bool = False) -> list[CheckedLine]:
        required = self.requirements or [[]] * len(lines)
        if self.sources and any(term.forbidden for terms in required for term in terms):
            # As in translation, an address or number that the source holds overrides a ban inside it.
            kept = (with_numbers(line, unbreakable(line, self.langs), self.langs) for line in self.sources)
            required = [
                [*terms, *(r._replace(soft=True) for r in more)] for terms, more in zip(required, kept)
            ]
        return [
            check_line(text, terms, self.langs.target, any_form or bool(self.inflect))
            for text, terms in zip(lines, required)
        ]

    @cached_property
    def checked_reference(self) -> list[CheckedLine]:
        return self.check(self.references[0])

    @cached_property
    def tagged_reference(self) -> list[TaggedReference]:
        """With its terms as the SGML tags them, or else where the term check finds them."""
        if self.reference_segments:
            return [
                TaggedReference.annotated(s.text, s.terms, self.langs.target) for s in self.reference_segments
            ]
        split = splitter(self.langs.target, tokenised=False)
        return [
            TaggedReference.of(line.text, ((span, ()) for span in line.spans), split)
            for line in self.checked_reference
        ]

    @property
    def line_glossaries(self) -> Sequence[Glossary | TermMapping | None]:
        """Each line's whole glossary, before any matching. SGML's tags give none."""
        given = self.dictionaries if self.terms is None else self.terms
        return [given] * len(self.references[0]) if isinstance(given, Glossary | Mapping) else given or []

    def _matched(self) -> list[list[Requirement]] | None:
        terms = self.terms
        if terms is None and self.source_segments:
            return [segment.terms for segment in self.source_segments]
        if terms is None and self.reference_segments:
            return [
                [term._replace(source=term.entry, start=None, end=None) for term in segment.terms]
                for segment in self.reference_segments
            ]
        if terms is None and self.dictionaries is None:
            return None
        if self.sources is None:
            raise TermnmtError("term accuracy needs the source lines; give `sources=`")
        if terms is None:
            terms = wmt25.required_terms(self.sources, self.dictionaries or [], self.langs)
        matches = match_lines(self.sources, terms, self.langs, self.source_path)
        return [[term for term in line.requirements if term.kind == "term"] for line in matches]

    def _unsegmented(self, term: Requirement) -> Requirement:
        targets, forbidden = (
            tuple(unsegmented(text, self.langs.target) for text in texts)
            for texts in (term.targets, term.forbidden)
        )
        return term._replace(targets=targets, forbidden=forbidden)
