"""The engine: plans each attempt, searches, and turns hypotheses into text."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, chain, islice
from statistics import fmean
from typing import NamedTuple, cast, get_args

from termnmt.config import Precision, TranslateOptions
from termnmt.engines.protocol import Alignment, Attempt, Candidate, Segment, Verdict
from termnmt.engines.seq2seq.attention import Written, attention_weights
from termnmt.engines.seq2seq.batching import Searcher
from termnmt.engines.seq2seq.knowledge import Knowledge
from termnmt.engines.seq2seq.planning import Corrections, Plan, Planner, PretrainedPlanner, UntaughtPlanner
from termnmt.errors import TermnmtError
from termnmt.language.lemmas import inflects
from termnmt.language.similarity import ngrams, similarity
from termnmt.language.words import tidy
from termnmt.models.folder import SavedModel
from termnmt.search.beam import Hypothesis
from termnmt.terms.locating import locate

_RIVALS = 6  # candidates that are compared with a draft
_SCORE_WEIGHT = 0.1  # of a candidate's mean log-probability, beside its similarity to the draft
_LENGTH_RANGE = 0.7, 1.4  # of a candidate over its draft, besides the terms
_MOST_STRAYS = 2
_FREE_ATTEMPTS = 3  # after these, every requirement is enforced


class _Trace(NamedTuple):
    plan: Plan
    tokens: Sequence[int]


class Seq2SeqEngine:
    reads_tags = False

    def __init__(self, *models: SavedModel, precision: Precision = "fast") -> None:
        """Several models, which share a vocabulary, are an ensemble."""
        if precision not in get_args(Precision):
            raise TermnmtError(f"precision is fast or full, not {precision!r}")
        self._models, self._precision = models, precision
        self._vocabulary, self.info = models[0].vocabulary, models[0].info
        self.langs = self.info.langs
        self._knowledge = Knowledge(models[0])
        kind = UntaughtPlanner if self.info.is_untaught else PretrainedPlanner
        self._planner = (kind if self.info.pretrained else Planner)(models[0], self._knowledge)

    @cached_property
    def _searcher(self) -> Searcher:
        return Searcher(self._models, self._precision, self._planner.search_style)

    def check_options(self, options: TranslateOptions) -> None:
        self._planner.check_options(options)

    def size(self, text: str) -> int:
        return len(self._vocabulary.encode_source(tidy(text, self.langs.source)))

    def size_limits(self, options: TranslateOptions) -> tuple[int, int]:
        defaults = self.info.decoding
        return options.clause_pieces or defaults.clause_pieces, defaults.segment_pieces

    def lacking(self, text: str) -> set[str]:
        return self._knowledge.lacking(text)

    def knows(self, name: str) -> bool:
        return self._knowledge.knows(name)

    def translate(
        self, attempts: Sequence[Attempt], options: TranslateOptions, check_cancelled: Callable[[], None]
    ) -> list[Iterable[Candidate]]:
        options = options.updated(inflect=options.inflect and inflects(self.langs.target))
        plans = [self._plan(attempt, options) for attempt in attempts]
        found = self._greedy_drafts(plans, attempts, options, check_cancelled)
        for has_match in (False, True):
            requests = {
                place: plan.request
                for place, plan in enumerate(plans)
                if plan and place not in found and bool(plan.request.match) == has_match
            }
            found.update(zip(requests, self._searcher.search([*requests.values()], options, check_cancelled)))
        return [
            _near_draft(self._candidates(found[place], plan), attempt, plan) if plan else ()
            for place, (plan, attempt) in enumerate(zip(plans, attempts))
        ]

    def align(self, translated: Sequence[tuple[Segment, Candidate]]) -> list[Alignment | None]:
        model = self._models[0]
        return attention_weights(model, [_written(*pair) for pair in translated], model.network.alignment)

    def attention(self, segment: Segment, candidate: Candidate) -> Alignment | None:
        """An ensemble shows its first member."""
        model = self._models[0]
        return attention_weights(model, [_written(segment, candidate)], model.network.attention)[0]

    def _greedy_drafts(
        self,
        plans: Sequence[Plan | None],
        attempts: Sequence[Attempt],
        options: TranslateOptions,
        check_cancelled: Callable[[], None],
    ) -> dict[int, list[Hypothesis]]:
        """By place, those that lack a term. Such a draft only guides the next search, so it needs no beam."""
        drafts = {
            place: plan
            for place, (plan, (segment, _)) in enumerate(zip(plans, attempts))
            if plan and plan.is_draft and options.beam > 1 and any(r.is_term for r in segment.requirements)
        }
        requests = [plan.request for plan in drafts.values()]
        found = self._searcher.search(requests, options.updated(beam=1), check_cancelled)
        lacking = {}
        for (place, plan), hypotheses in zip(drafts.items(), found):
            terms = [r for r in attempts[place].segment.requirements if r.is_term and r.targets]
            for draft in self._candidates(hypotheses, plan):
                if not all(locate(draft.text, terms, self.langs.target if options.inflect else None)):
                    lacking[place] = hypotheses
        return lacking

    def _plan(self, attempt: Attempt, options: TranslateOptions) -> Plan | None:
        """None if the attempt would only repeat the last."""
        segment, rejected = attempt
        if not (rejected or segment.matches) and self._planner.wants_draft(options):
            return self._planner.plan(Segment(segment.text), options, Corrections())._replace(is_draft=True)
        draft = _draft_of(attempt)
        if not (searches := rejected[bool(draft) :]):
            tokens = tuple(cast(_Trace, draft.trace).tokens) if draft else ()
            unmet = frozenset(r for r in rejected[0][0].unmet if not r.is_term) if draft else frozenset()
            return self._planner.plan(segment, options, Corrections(enforced=unmet, draft=tokens))
        before = cast(_Trace, searches[-1][0].candidate.trace).plan.corrections
        corrections = _corrected(before, searches[-1])
        if searches[-1][0].candidate.is_draft and before.strays < _MOST_STRAYS:
            corrections = corrections._replace(strays=before.strays + 1)
        if not (draft or options.inflect):  # all was enforced from the start
            corrections = corrections._replace(enforced=before.enforced)
        elif corrections == before or len(searches) >= _FREE_ATTEMPTS:
            corrections = corrections._replace(enforced=frozenset(segment.requirements))
        return None if corrections == before else self._planner.plan(segment, options, corrections)

    def _candidates(self, hypotheses: list[Hypothesis], plan: Plan) -> Iterator[Candidate]:
        """Lazily, since the first one usually passes. Each text comes once."""
        seen = {""}
        for score, tokens, log_probs in hypotheses[: 1 if plan.is_draft else None]:
            parts = self._planner.restore(tokens, plan)
            if plan.is_capitalised:
                parts = _capitalised(parts, tokens, plan)
            if (text := "".join(parts).rstrip()) in seen:
                continue
            seen.add(text)
            ends = list(accumulate(map(len, parts)))
            spans = {
                plan.slots[token].requirement: (end - len(plan.slots[token].text), end)
                for token, end in zip(tokens, ends)
                if token in plan.slots
            }
            yield Candidate(text, score, spans, ends, log_probs, plan.is_draft, _Trace(plan, tokens))


def _draft_of(attempt: Attempt) -> Candidate | None:
    first = attempt.rejected[0][0].candidate if attempt.rejected else None
    return first if first and first.is_draft else None


def _near_draft(candidates: Iterator[Candidate], attempt: Attempt, plan: Plan) -> Iterable[Candidate]:
    """Constraints can make a model drop or repeat a clause, and its draft shows the whole sentence.

    If every candidate does, the draft is offered again, to be searched from once more or else repaired.
    """
    if not (draft := _draft_of(attempt)):
        return candidates
    own, required = ngrams(draft.text), [r for r in attempt.segment.requirements if r.targets]
    shortest = _LENGTH_RANGE[0] * (len(draft.text) - sum(len(r.source) for r in required) / 2)
    longest = _LENGTH_RANGE[1] * len(draft.text) + sum(len(r.targets[0]) + 1 for r in required)
    whole = (candidate for candidate in candidates if shortest <= len(candidate.text) <= longest)

    def merit(candidate: Candidate) -> float:
        return similarity(own, ngrams(candidate.text)) + _SCORE_WEIGHT * fmean(candidate.log_probs)

    if best := sorted(islice(whole, _RIVALS), key=merit, reverse=True):
        return chain(best, whole)
    trace = cast(_Trace, draft.trace)
    return [draft._replace(trace=trace._replace(plan=trace.plan._replace(corrections=plan.corrections)))]


def _capitalised(parts: list[str], tokens: Sequence[int], plan: Plan) -> list[str]:
    """A sentence that starts with a term gives it a capital, unless that has its own, as iPhone does."""
    first = next((place for place, part in enumerate(parts) if part), None)
    if first is None or not "".join(parts).split()[0].islower() or len(parts[first][0].upper()) > 1:
        return parts
    if tokens[first] in plan.slots and not plan.slots[tokens[first]].is_term:
        return parts
    return [*parts[:first], parts[first][0].upper() + parts[first][1:], *parts[first + 1 :]]


def _written(segment: Segment, candidate: Candidate) -> Written:
    plan, tokens = cast(_Trace, candidate.trace)
    return Written(segment.text, plan.marks, tokens, candidate.token_ends)


def _corrected(before: Corrections, verdicts: Sequence[Verdict]) -> Corrections:
    banned = {
        tuple(cast(_Trace, verdict.candidate.trace).tokens[verdict.candidate.tokens_of(span)])
        for verdict in verdicts
        for span in (*verdict.forbidden, *verdict.added)
    }
    return before._replace(banned=before.banned | banned, enforced=before.enforced.union(verdicts[0].unmet))
