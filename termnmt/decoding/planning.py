"""Turns a segment's requirements into markup for the model and constraints for the search."""

from collections import Counter
from functools import lru_cache
from typing import NamedTuple

from termnmt.config import Strategy, TranslateOptions
from termnmt.decoding.segments import Segment
from termnmt.errors import TermnmtError
from termnmt.search.beam import Request
from termnmt.search.constraints import Constraint, Constraints, Tokens
from termnmt.store import SavedModel
from termnmt.terms.markup import Mark, source_ids
from termnmt.terms.requirement import Requirement
from termnmt.text.lemmas import inflects
from termnmt.text.vocabulary import EXACT, HINT, LEMMA, SLOTS
from termnmt.text.words import is_word_char

_SHOWN_TARGETS = 3  # in one tag
_ENCLOSING_PIECES = 8
# What a token that is still owed is expected to cost: little where the model has been shown it.
_OWED_COSTS = {"placeholder": 0.5, "tag": 1.0, "constrained": 2.0}


class Plan(NamedTuple):
    request: Request
    marks: list[Mark]
    fillers: dict[int, str]  # each slot's text


class Lessons(NamedTuple):
    """What earlier attempts at a segment showed."""

    banned: frozenset[Tokens] = frozenset()  # ways to write forbidden text that got past the automaton
    unmet: frozenset[Requirement] = frozenset()  # left to the model to inflect, which wrote no form of them


class Planner:
    def __init__(self, model: SavedModel) -> None:
        self._info, self._vocabulary, self._lexicon = model.info, model.vocabulary, model.lexicon
        self._spellings = lru_cache(maxsize=1 << 14)(self._find_spellings)
        self._enclosing = lru_cache(maxsize=1 << 14)(self._find_enclosing)

    def check(self, options: TranslateOptions) -> None:
        taught = self._info.strategies
        if options.strategy not in ("auto", *taught):
            raise TermnmtError(
                f"this model was not taught the {options.strategy} strategy; it knows {', '.join(taught)}"
            )

    def plan(self, segment: Segment, options: TranslateOptions, lessons: Lessons) -> Plan:
        vocabulary = self._vocabulary
        marks, fillers = [], dict[int, str]()
        slots: list[Constraint] = []
        spelled: list[Requirement] = []
        owed_cost = 0.0
        # Pieces of source text, not counting markup; a slot stands for one.
        length = len(source_ids(segment.text, (), vocabulary)) - 1
        for requirement in segment.requirements:
            if not requirement.targets:
                continue
            # The forms of a target are not known here: the model writes one freely, and the check judges it.
            may_inflect = options.inflect and requirement.is_term and inflects(vocabulary.langs.target)
            may_inflect &= requirement not in lessons.unmet
            strategy = self._strategy(requirement, options.strategy, may_inflect, len(fillers) < len(SLOTS))
            owed_cost = max(owed_cost, _OWED_COSTS[strategy])
            start, end = requirement.span or (0, 0)
            if strategy == "placeholder":
                slot = SLOTS[len(fillers)]
                fillers[slot] = requirement.targets[0]
                marks.append(Mark(start, end, slot))
                slots.append(Constraint(((slot,),), soft=requirement.soft, no_more=True))
                length -= len(vocabulary.encode_source(vocabulary.source_space + requirement.source)) - 1
                continue
            if strategy == "tag":
                marker = HINT if requirement.soft else LEMMA if may_inflect else EXACT
                marks.append(Mark(start, end, None, requirement.targets[:_SHOWN_TARGETS], marker))
            if not (may_inflect or (strategy == "tag" and requirement.soft)):
                spelled.append(requirement)

        texts = dict.fromkeys(text for r in segment.requirements for text in r.forbidden)
        forbidden = [tokens for text in texts for tokens in self._spellings(text) + self._enclosing(text)]
        request = Request(
            source=source_ids(segment.text, marks, vocabulary),
            expected_length=max(1, length) * self._info.decoding.length_ratio,
            constraints=Constraints(
                slots + self._constraints(spelled), [*forbidden, *sorted(lessons.banned)]
            ),
            owed_cost=owed_cost,
        )
        return Plan(request, marks, fillers)

    def _strategy(self, requirement: Requirement, asked: str, may_inflect: bool, slot_free: bool) -> Strategy:
        """The strategy that was asked for, or the nearest one that can serve this requirement."""
        if not requirement.span or (asked == "constrained" and requirement.is_term):
            return "constrained"
        can_slot = "placeholder" in self._info.strategies and slot_free and len(requirement.targets) == 1
        wants_tag = requirement.is_term and asked != "placeholder"
        if asked == "auto" and requirement.is_term:
            if self._is_usual(requirement):  # the model would write it anyway, and does best unmarked
                return "constrained"
            wants_tag = requirement.soft or may_inflect
        if "tag" in self._info.strategies and (wants_tag or not can_slot):
            return "tag"
        return "placeholder" if can_slot else "constrained"

    def _is_usual(self, term: Requirement) -> bool:
        usual = self._lexicon.get(term.source.lower(), ())
        return any(target in usual for target in term.targets)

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
