"""Turns a segment's requirements into markup for the model and constraints for the search."""

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from termnmt.config import Strategy, TranslateOptions
from termnmt.decoding.segments import Segment
from termnmt.errors import TermnmtError
from termnmt.search.beam import Request
from termnmt.search.constraints import Constraint, Constraints, Tokens
from termnmt.store import ModelInfo
from termnmt.terms.markup import Mark, source_ids
from termnmt.terms.requirement import Requirement
from termnmt.text.lemmas import inflects
from termnmt.text.vocabulary import EXACT, HINT, LEMMA, SLOTS, Vocabulary
from termnmt.text.words import is_word_char

_SHOWN_TARGETS = 3  # in one tag
_ENCLOSING_PIECES = 8
SLOT_COST, SPELLING_COST = 0.0, 2.0


class Plan(NamedTuple):
    request: Request
    marks: list[Mark]
    fillers: dict[int, str]  # each slot's text


class Planner:
    def __init__(self, info: ModelInfo, vocabulary: Vocabulary) -> None:
        self._info, self._vocabulary = info, vocabulary
        self._spellings = lru_cache(maxsize=1 << 14)(self._find_spellings)
        self._enclosing = lru_cache(maxsize=1 << 14)(self._find_enclosing)

    def check(self, options: TranslateOptions) -> None:
        taught = self._info.strategies
        if options.strategy not in ("auto", *taught):
            raise TermnmtError(
                f"this model was not taught the {options.strategy} strategy; it knows {', '.join(taught)}"
            )

    def plan(self, segment: Segment, options: TranslateOptions, banned: Iterable[Tokens] = ()) -> Plan:
        vocabulary = self._vocabulary
        inflect = options.inflect and inflects(vocabulary.langs.target)
        marks, fillers = [], dict[int, str]()
        slots: list[Constraint] = []
        spelled: list[Requirement] = []
        # Pieces of source text, not counting markup; a slot stands for one.
        length = float(len(source_ids(segment.text, (), vocabulary)) - 1)
        for requirement in segment.requirements:
            if not requirement.targets:
                continue
            strategy = self._strategy(requirement, options.strategy, inflect, len(fillers) < len(SLOTS))
            start, end = requirement.span or (0, 0)
            if strategy == "placeholder":
                slot = SLOTS[len(fillers)]
                fillers[slot] = requirement.targets[0]
                marks.append(Mark(start, end, slot))
                slots.append(Constraint(((slot,),), soft=requirement.soft, no_more=True))
                length -= len(vocabulary.encode_source(vocabulary.source_space + requirement.source)) - 1
            elif strategy == "tag":
                marker = HINT if requirement.soft else LEMMA if inflect and requirement.is_term else EXACT
                marks.append(Mark(start, end, None, requirement.targets[:_SHOWN_TARGETS], marker))
                if marker == EXACT:  # the forms of a lemma are not known here: the final check judges them
                    spelled.append(requirement)
            else:
                spelled.append(requirement)

        texts = dict.fromkeys(text for r in segment.requirements for text in r.forbidden)
        forbidden = [tokens for text in texts for tokens in self._spellings(text) + self._enclosing(text)]
        constraints = Constraints(slots + self._constraints(spelled), [*forbidden, *banned])
        expected = max(1.0, length) * self._info.decoding.length_ratio
        owed_cost = SPELLING_COST if spelled else SLOT_COST
        return Plan(
            Request(source_ids(segment.text, marks, vocabulary), expected, constraints, owed_cost),
            marks,
            fillers,
        )

    def _strategy(self, requirement: Requirement, asked: str, inflect: bool, slot_free: bool) -> Strategy:
        """The strategy that was asked for, or the nearest one that can serve this requirement."""
        if not requirement.span or (asked == "constrained" and requirement.is_term):
            return "constrained"
        can_tag = "tag" in self._info.strategies
        can_slot = "placeholder" in self._info.strategies and slot_free and len(requirement.targets) == 1
        if not requirement.is_term or asked == "placeholder":
            wants_tag = False
        elif asked == "tag" or requirement.soft or inflect:
            wants_tag = True
        else:
            wants_tag = False
        if can_tag and (wants_tag or not can_slot):
            return "tag"
        return "placeholder" if can_slot else "constrained"

    def _constraints(self, requirements: list[Requirement]) -> list[Constraint]:
        """One for each set of targets. A spelling credits only one: the hard one with the least choice."""
        counts = Counter((r.soft, len(r.targets), r.targets) for r in requirements)
        owners: dict[Tokens, int] = {}
        groups: list[tuple[tuple[str, ...], bool]] = []
        times: list[int] = []
        for (soft, _, targets), count in sorted(counts.items()):
            spellings = [tokens for target in targets for tokens in self._spellings(target)]
            if all(tokens in owners for tokens in spellings):
                times[owners[spellings[0]]] += 0 if soft else count
                continue
            owners = dict.fromkeys(spellings, len(groups)) | owners
            groups.append((targets, soft))
            times.append(count)
        for group, (targets, _) in enumerate(groups):
            owners = {tokens: group for target in targets for tokens in self._enclosing(target)} | owners
        return [
            Constraint(tuple(tokens for tokens in owners if owners[tokens] == group), times[group], soft)
            for group, (_, soft) in enumerate(groups)
        ]

    def _find_spellings(self, text: str) -> tuple[Tokens, ...]:
        """After a space, and touching what is before it."""
        spaces = (" ", "") if self._vocabulary.target_space or is_word_char(text[0]) else ("",)
        return tuple(tuple(self._vocabulary.spell_target(space + text)) for space in spaces)

    def _find_enclosing(self, text: str) -> tuple[Tokens, ...]:
        """In a script without spaces, the commonest single pieces that hold the text: 戴口罩 for 口罩."""
        if self._vocabulary.target_space or is_word_char(text[0]) or is_word_char(text[-1]):
            return ()
        pieces = enumerate(self._vocabulary.target_texts)
        return tuple((token,) for token, piece in pieces if text in piece)[:_ENCLOSING_PIECES]
