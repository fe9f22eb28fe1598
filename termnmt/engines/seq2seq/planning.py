"""Turns a segment's requirements into markup for the model and constraints for the search."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import accumulate, takewhile
from typing import NamedTuple

from termnmt.config import TranslateOptions
from termnmt.engines.protocol import Segment
from termnmt.engines.seq2seq.batching import SearchStyle
from termnmt.engines.seq2seq.knowledge import Knowledge
from termnmt.engines.seq2seq.matches import match_ids
from termnmt.errors import TermnmtError
from termnmt.language.lemmas import inflected_forms, plural
from termnmt.language.pairs import base_language
from termnmt.language.verbatim import blanked
from termnmt.language.words import is_word_char
from termnmt.models.folder import SavedModel
from termnmt.models.info import Strategy
from termnmt.models.tokenizers.base import UNKNOWN
from termnmt.models.tokenizers.markup import Mark, restore, source_ids
from termnmt.models.tokenizers.vocabulary import (
    BOS,
    EOS,
    EXACT,
    FIRST_PIECE,
    HINT,
    LEMMA,
    NO_SPACE,
    SLOTS,
    TAG,
    TERM_END,
)
from termnmt.search.beam import Request
from termnmt.search.constraints import Constraint, Constraints, Tokens
from termnmt.terms.requirement import Requirement

_UNKNOWN_PIECE = FIRST_PIECE + UNKNOWN
_DRAFT_REWARD = 0.5
_PRONOUNS = {"en": "it"}
_BARE_NUMBER = re.compile(r"\W?[\d.,/–万萬亿億+-]+%?")
_LOOSE_HYPHEN = re.compile(r"-[^\W\d]")  # t5-small writes "table" as the end of a compound: "-Tabelle"
_SHORT_WORD = 4  # characters
_CASELESS_ENDS = tuple("。？！")
_SHOWN_TARGETS = 3  # in one tag
_ENCLOSING_PIECES = 8
# What a required token that is still missing is expected to cost: little where the model has been shown it.
_MISSING_COSTS = {"placeholder": 0.5, "tag": 1.0, "constrained": 2.0}
# The search's time grows with the square of what it must spell. Past these limits a target takes a slot or
# is left to repair, and a ban is left to the check.
_LONGEST_SPELLED, _MOST_SPELLED = 300, 600  # bytes: of one target, and of a segment's
_MOST_BANS = 100
# A match from a memory is passed over if it is longer, or too long or short to be its source's translation.
_LONGEST_MATCH, _MISMATCH, _LENGTH_SLACK = 300, 2.0, 5  # tokens, a factor, tokens


class Slot(NamedTuple):
    requirement: int  # its index
    text: str
    is_term: bool


class Corrections(NamedTuple):
    """What earlier attempts at a segment showed."""

    banned: frozenset[Tokens] = frozenset()  # ways to write unwanted text that got past the automaton
    enforced: frozenset[Requirement] = frozenset()  # no longer left to the model to write in its own way
    draft: Tokens = ()  # the model's own translation, which lacks something
    strays: int = 0  # searches that found nothing near the draft


class Plan(NamedTuple):
    request: Request
    marks: list[Mark]
    slots: dict[int, Slot]  # by token
    corrections: Corrections
    is_capitalised: bool  # whether its first letter is to be made a capital
    may_start_with_hyphen: bool
    is_draft: bool = False


class Planner:
    """For a model that was trained here."""

    _bare = False  # whether a slot or a target simply replaces the term in the source
    _guards = True  # whether digits and other scripts need something in the source to account for them
    _missing_costs: Mapping[str, float] = _MISSING_COSTS

    def __init__(self, model: SavedModel, knowledge: Knowledge) -> None:
        self._info, self._vocabulary, self._knowledge = model.info, model.vocabulary, knowledge
        # What a slot for code or a name shows. An older model would read the braces, and is given a pronoun.
        self._blank = "" if model.info.blank_slots else _PRONOUNS.get(base_language(model.info.langs.source))
        self._spellings = lru_cache(maxsize=1 << 14)(self._find_spellings)
        self._enclosing = lru_cache(maxsize=1 << 14)(self._find_enclosing)

    @property
    def search_style(self) -> SearchStyle:
        guarded = (*self._knowledge.digit_tokens, *self._knowledge.foreign_tokens) if self._guards else ()
        return SearchStyle((NO_SPACE,) if self._vocabulary.target_space else (), guarded)

    def check_options(self, options: TranslateOptions) -> None:
        taught = self._info.strategies
        if options.strategy not in ("auto", *taught):
            raise TermnmtError(
                f"this model was not taught the {options.strategy} strategy; it knows {', '.join(taught)}"
            )

    def wants_draft(self, options: TranslateOptions) -> bool:
        """Whether to let the model translate freely first."""
        return False

    def restore(self, tokens: Sequence[int], plan: Plan) -> list[str]:
        """The text that each token adds to the output."""
        return restore(tokens, {token: slot.text for token, slot in plan.slots.items()}, self._vocabulary)

    def plan(self, segment: Segment, options: TranslateOptions, corrections: Corrections) -> Plan:
        vocabulary = self._vocabulary
        marks, slots = [], dict[int, Slot]()
        constraints: list[Constraint] = []
        spelled: list[Requirement] = []
        missing_cost, room = 0.0, _MOST_SPELLED
        # Pieces of source text, not counting markup; a slot stands for one.
        plain = source_ids(segment.text, (), vocabulary)
        length = len(plain) - len(vocabulary.frame.before) - len(vocabulary.frame.after)
        for index, requirement in enumerate(segment.requirements):
            if not requirement.targets:
                continue
            # The forms of a target are not known here: the model writes one freely, and the check judges it.
            may_inflect = options.inflect and requirement.is_term and requirement not in corrections.enforced
            if corrections.draft and not requirement.is_term and requirement not in corrections.enforced:
                continue  # the draft has it, and many constraints at once would garble the sentence
            slot_free = len(slots) < len(SLOTS)
            strategy = self._strategy(requirement, options.strategy, may_inflect, slot_free)
            if strategy != "placeholder":
                size = max(len(target.encode(errors="replace")) for target in requirement.targets)
                if size <= min(room, _LONGEST_SPELLED):
                    room -= size
                elif (
                    requirement.span and slot_free and (self._bare or "placeholder" in self._info.strategies)
                ):
                    strategy = "placeholder"
                else:
                    continue
            missing_cost = max(missing_cost, self._missing_costs[strategy])
            start, end = requirement.span or (0, 0)
            if strategy == "placeholder":
                token = SLOTS[len(slots)]
                slots[token] = Slot(index, requirement.targets[0], requirement.is_term)
                shown = self._beside_slot(requirement)
                marks.append(Mark(start, end, token, bare=self._bare, shown=shown))
                constraints.append(Constraint(((token,),), soft=requirement.soft, no_more=True))
                length -= len(vocabulary.encode_source(vocabulary.source_space + requirement.source)) - 1
                continue
            if strategy == "tag":
                marker = HINT if requirement.soft else LEMMA if may_inflect else EXACT
                shown_targets = self._shown(requirement) if may_inflect else requirement.targets
                marks.append(Mark(start, end, None, shown_targets[:_SHOWN_TARGETS], marker, self._bare))
            if not (may_inflect or (strategy == "tag" and requirement.soft)):
                spelled.append(self._with_forms(requirement) if options.inflect else requirement)

        texts = list(dict.fromkeys(text for r in segment.requirements for text in r.forbidden))[:_MOST_BANS]
        forbidden = [tokens for text in texts for tokens in self._spellings(text) + self._enclosing(text)]
        forbidden += [tokens for text in self._rivals(segment, spelled) for tokens in self._spellings(text)]
        forbidden += [(*tokens, token) for token, slot in slots.items() for tokens in self._beginnings(slot)]
        source = tuple(source_ids(segment.text, marks, vocabulary) if marks else plain)
        request = Request(
            source=source,
            marked=_marked_places(source) if marks else (),
            expected_length=max(1, length) * self._info.decoding.length_ratio,
            constraints=Constraints(
                (*constraints, *self._constraints(spelled)), (*forbidden, *sorted(corrections.banned))
            ),
            missing_cost=missing_cost,
            guide=(BOS, *corrections.draft, EOS) if corrections.draft else (),
            guide_reward=_DRAFT_REWARD * (1 + corrections.strays),
            allowed=self._allowed(segment, slots, options) if self._guards else (),
        )
        if segment.matches:
            request = self._with_match(request, segment, marks)
        begins_sentence = segment.text[0].isupper() or segment.text.endswith(_CASELESS_ENDS)
        is_capitalised = options.inflect and begins_sentence and any(r.is_term for r in segment.requirements)
        has_hyphen = any(target.startswith("-") for r in segment.requirements for target in r.targets)
        return Plan(
            request, marks, slots, corrections, is_capitalised, has_hyphen or not segment.text[0].isalpha()
        )

    def _with_match(self, request: Request, segment: Segment, marks: Sequence[Mark]) -> Request:
        """The translation is expected to be as long as the match's, but for what the sources differ by."""
        match = match_ids(segment, marks, Mark(0, 0, bare=self._bare, shown=self._blank), self._vocabulary)
        length = (len(match.target) - 1) * len(request.source) / len(match.source)
        ratio = (length + _LENGTH_SLACK) / (request.expected_length + _LENGTH_SLACK)
        if max(map(len, match)) > _LONGEST_MATCH or not 1 / _MISMATCH < ratio < _MISMATCH:
            return request
        # What the match holds costs nothing to write in its place, and must not be written early for a gain.
        is_held = all(
            any(t in segment.matches[0][1] for t in r.targets) for r in segment.requirements if r.targets
        )
        cost = 0.0 if is_held else request.missing_cost
        return request._replace(match=match, expected_length=max(1, length), missing_cost=cost)

    def _shown(self, term: Requirement) -> Sequence[str]:
        """The targets in the tag of a term that the model may inflect."""
        return term.targets

    def _with_forms(self, requirement: Requirement) -> Requirement:
        """With the inflected forms of a term's targets, and with a capital where it begins the sentence."""
        if not requirement.is_term:
            return requirement
        forms = [
            form
            for target in requirement.targets
            for form in inflected_forms(target, self._info.langs.target)
        ]
        if requirement.start == 0:
            forms += [form[0].upper() + form[1:] for form in forms if form.islower()]
        return requirement._replace(targets=tuple(dict.fromkeys(forms)))

    def _beginnings(self, slot: Slot) -> list[Tokens]:
        """The model's own start of a short term in a script without spaces, which must not precede it."""
        if self._vocabulary.target_space or not slot.is_term or len(slot.text) > _SHORT_WORD:
            return []
        spelled = (self._vocabulary.spell_target(slot.text[:end]) for end in range(1, len(slot.text) + 1))
        return [tuple(tokens) for tokens in spelled if len(tokens) == 1]

    def _beside_slot(self, requirement: Requirement) -> str | None:
        """What stands beside a slot, if not the source's own text.

        After digits, a model writes a Chinese measure word such as 年. So a date, or an amount with
        its unit, shows only its words.
        """
        is_whole = requirement.quantity and not _BARE_NUMBER.fullmatch(requirement.targets[0])
        if is_whole and not self._vocabulary.target_space:
            return " ".join(self._knowledge.words(requirement.source)) or self._blank
        return self._blank if requirement.kind == "protected" else None

    def _rivals(self, segment: Segment, spelled: Sequence[Requirement]) -> list[str]:
        """The model's own words for terms that it is not shown, where no other source word needs them.

        Without a ban it would write its own word, and then the term as well.
        """
        rivals = [
            usual
            for r in spelled
            if r.is_term and r.span and not r.soft
            for usual in self._knowledge.renderings(r.source)
            if usual not in r.targets
        ]
        if not self._vocabulary.target_space:  # the start of a target, and then all of it
            words = (
                t for r in spelled if r.is_term and not r.soft for t in r.targets if len(t) <= _SHORT_WORD
            )
            doubled = ((word[:cut] + word, word) for word in words for cut in range(1, len(word)))
            rivals += [text for text, word in doubled if not text.startswith(word)]
        if not rivals:
            return []
        rest = blanked(segment.text, [r.span for r in segment.requirements if r.span])
        needed = [usual for word in self._knowledge.words(rest) for usual in self._knowledge.renderings(word)]
        needed += [target for r in segment.requirements for target in r.targets if r not in spelled]
        return [rival for rival in dict.fromkeys(rivals) if not any(rival in text for text in needed)]

    def _allowed(
        self, segment: Segment, slots: dict[int, Slot], options: TranslateOptions
    ) -> tuple[int, ...]:
        """The digits and foreign letters that the source or its targets account for."""
        in_slots = {slot.requirement for slot in slots.values()}
        spans = [r.span for r in segment.requirements if r.span and not r.soft]
        allowed = set(self._knowledge.accounted_for(blanked(segment.text, spans)))
        for index, requirement in enumerate(segment.requirements):
            if index not in in_slots and (
                requirement.soft or options.inflect
            ):  # else the automaton knows them
                targets = [target for target in requirement.targets if len(target) <= _LONGEST_SPELLED]
                allowed.update(
                    token for text in targets for tokens in self._spellings(text) for token in tokens
                )
        if set(options.unprotect) - {"number", "date"}:
            allowed.update(self._knowledge.foreign_tokens)
        return tuple(sorted(allowed))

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
        usual = self._knowledge.renderings(term.source)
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
        """After a space and touching what is before it; in a script without spaces, also cut in two."""
        spaces = (" ", "") if self._vocabulary.target_space or is_word_char(text[0]) else ("",)
        spell = self._vocabulary.spell_target
        spellings = [tuple(spell(space + text)) for space in spaces]
        if spaces == ("",) and len(text) <= _SHORT_WORD:  # a model that has written 但 may go on to 但是
            spellings += [(*spell(text[:cut]), *spell(text[cut:])) for cut in range(1, len(text))]
        return tuple(dict.fromkeys(spellings))

    def _find_enclosing(self, text: str) -> tuple[Tokens, ...]:
        """In a script without spaces, the commonest single pieces that hold the text: 戴口罩 for 口罩."""
        if self._vocabulary.target_space or is_word_char(text[0]) or is_word_char(text[-1]):
            return ()
        texts = self._vocabulary.target_texts
        return tuple((token,) for token in self._holding[text[0]] if text in texts[token])[:_ENCLOSING_PIECES]

    @cached_property
    def _holding(self) -> dict[str, list[int]]:
        """The pieces that hold each character."""
        holding = defaultdict(list)
        for token, piece in enumerate(self._vocabulary.target_texts):
            for char in set(piece):
                holding[char].append(token)
        return holding


def _marked_places(source: Sequence[int]) -> tuple[int, ...]:
    """From each slot or tag to its end."""
    depths = accumulate((token == TAG or token in SLOTS) - (token == TERM_END) for token in source)
    return tuple(place for place, depth in enumerate(depths) if depth)


class PretrainedPlanner(Planner):
    """For a pretrained model that was fine-tuned here. It does best if it may translate freely first."""

    _guards = False

    def wants_draft(self, options: TranslateOptions) -> bool:
        return options.strategy == "auto" and options.nbest == 1

    def restore(self, tokens: Sequence[int], plan: Plan) -> list[str]:
        parts = super().restore(tokens, plan)
        if parts[-2:] == [" ", "."]:  # as its own tokenizer tidies up
            parts[-2] = ""
        if not plan.may_start_with_hyphen and _LOOSE_HYPHEN.match("".join(parts[:4])):
            first = next(place for place, part in enumerate(parts) if part)
            parts[first] = parts[first][1:]
        return parts


class UntaughtPlanner(PretrainedPlanner):
    """For a model that has never seen markup. A tag is the target in the source, a slot a rare acronym."""

    _bare = True
    _missing_costs = _MISSING_COSTS | {"tag": 0.3}

    @property
    def search_style(self) -> SearchStyle:
        # Unpruned, its search finds short sentences that hold little but the term.
        markers = (_UNKNOWN_PIECE,) if self._knowledge.missing_letters else ()
        return SearchStyle(markers, always_pruned=True, plain_greedy=True)

    def restore(self, tokens: Sequence[int], plan: Plan) -> list[str]:
        """An unknown piece becomes the letter that its word lacks, if a dictionary shows which."""
        parts = super().restore(tokens, plan)
        for place in (place for place, token in enumerate(tokens) if token == _UNKNOWN_PIECE):
            before = "".join(takewhile(str.isalpha, reversed("".join(parts[:place]))))[::-1]
            after = "".join(takewhile(str.isalpha, "".join(parts[place + 1 :])))
            if after.islower():
                parts[place] = self._knowledge.restored_letter(before, after) or ""
        return parts

    def wants_draft(self, options: TranslateOptions) -> bool:
        """Not where terms go into slots, as from English into Chinese: a draft then only adds repairs."""
        return super().wants_draft(options) and not self._vocabulary.frame.stand_ins

    def check_options(self, options: TranslateOptions) -> None:
        """It knows no strategy, and so takes any."""

    def _shown(self, term: Requirement) -> Sequence[str]:
        """The model copies the number that it reads, and in English only plurals match as other forms."""
        is_plural = base_language(self._info.langs.source) == "en" and len(term.source) > len(term.entry)
        return [plural(term.targets[0], self._info.langs.target)] if is_plural else term.targets

    def _strategy(self, requirement: Requirement, asked: str, may_inflect: bool, slot_free: bool) -> Strategy:
        if not requirement.span:
            return "constrained"
        vocabulary, target = self._vocabulary, requirement.targets[0]
        is_spellable = min(vocabulary.spell_target(target)) >= vocabulary.first_text_piece
        if slot_free and not (is_spellable and (asked != "placeholder" or not requirement.is_term)):
            return "placeholder"
        is_readable = UNKNOWN not in vocabulary.source.encode(target)
        if slot_free and asked == "auto" and requirement.is_term and not (is_readable or requirement.soft):
            return "placeholder"
        differs = requirement.is_term or target != requirement.source
        return "tag" if differs and is_readable and asked != "constrained" else "constrained"
