"""Decodes segments, and again those whose text fails the check."""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from statistics import fmean
from typing import NamedTuple

from termnmt.config import Precision, TranslateOptions
from termnmt.engines.seq2seq.batching import Searcher
from termnmt.engines.seq2seq.planning import Lessons, Plan, Planner
from termnmt.language.sentences import split_line
from termnmt.language.similarity import resemblance, runs
from termnmt.language.words import Span, tidy
from termnmt.models.folder import SavedModel
from termnmt.models.tokenizers.markup import restore
from termnmt.pipeline.segment import Segment
from termnmt.search.beam import Hypothesis
from termnmt.terms.locating import find_forbidden, locate
from termnmt.terms.requirement import Requirement

_ATTEMPTS = 4
_RIVALS = 6  # candidates that are compared with a draft
_SCORE_WEIGHT = 0.1  # of a candidate's mean log-probability, beside its resemblance to the draft


class Candidate(NamedTuple):
    parts: Sequence[str]  # the text of each token
    tokens: Sequence[int] = ()
    log_probs: Sequence[float] = ()
    rank_score: float = 0.0
    plan: Plan | None = None

    @property
    def text(self) -> str:
        return "".join(self.parts).rstrip()

    def places(self, span: Span) -> slice:
        """The tokens that wrote `span` of the text."""
        ends = [0, *accumulate(map(len, self.parts))]
        first = max(place for place, end in enumerate(ends) if end <= span[0])
        return slice(ends.index(ends[first]), next(place for place, end in enumerate(ends) if end >= span[1]))


def best_combinations(choices: Iterable[list[Candidate]], count: int) -> list[list[Candidate]]:
    """The `count` best ways to take one candidate for each segment."""
    ways: list[tuple[float, list[Candidate]]] = [(0.0, [])]
    for candidates in choices:
        longer = [(score + c.rank_score, [*way, c]) for score, way in ways for c in candidates]
        ways = sorted(longer, key=lambda way: -way[0])[:count]
    return [way for _, way in ways]


class Decoder:
    def __init__(self, models: Sequence[SavedModel], precision: Precision) -> None:
        self._model, self._searcher = models[0], Searcher(models, precision)
        self.planner = Planner(self._model)

    def split(self, line: str, keep_whole: list[Span], options: TranslateOptions) -> list[Span]:
        """Into pieces of the size that the model translates best, and never longer than it has learnt."""
        vocabulary, defaults = self._model.vocabulary, self._model.info.decoding
        language = vocabulary.langs.source

        def size(text: str) -> int:
            return len(vocabulary.encode_source(tidy(text, language)))

        preferred = options.clause_pieces or defaults.clause_pieces
        return split_line(line, language, keep_whole, size, preferred, defaults.segment_pieces)

    def decode(self, segments: Sequence[Segment], options: TranslateOptions) -> list[list[Candidate]]:
        """For each segment its best distinct candidates that pass the check, or else its best one."""
        inflect = self._model.info.langs.target if options.inflect else None
        ready = [self._without_model(segment) for segment in segments]
        results = [[found or Candidate([segment.text])] for found, segment in zip(ready, segments)]
        pending = {index: Lessons() for index, found in enumerate(ready) if not found}
        if self.planner.wants_draft(options):
            for index, draft in zip(list(pending), self._drafts([segments[i] for i in pending], options)):
                text, requirements = draft.text, segments[index].requirements
                spans = locate(text, requirements, inflect)
                if (
                    text
                    and all(span for r, span in zip(requirements, spans) if r.targets)
                    and not find_forbidden(text, requirements)
                ):
                    results[index] = [draft]
                    del pending[index]
                else:
                    pending[index] = Lessons(draft=text)
        for attempt in range(1, _ATTEMPTS + 1):
            if not pending:
                break
            if attempt == _ATTEMPTS:
                options = options.updated(inflect=False)
            plans = {index: self.planner.plan(segments[index], options, pending[index]) for index in pending}
            found = self._searcher.search([plan.request for plan in plans.values()], options)
            for index, hypotheses in zip(plans, found):
                requirements, before = segments[index].requirements, pending.pop(index)
                wanted = _RIVALS if before.draft else options.nbest
                passed, failed = self._checked(hypotheses, plans[index], requirements, inflect, wanted)
                if before.draft and passed:
                    passed = [_most_like(before.draft, passed)]
                results[index] = passed or failed[:1] or results[index]
                if failed and not passed:
                    lessons = _learn(before, failed, requirements, inflect)
                    if lessons != before or options.inflect:
                        pending[index] = lessons
        return results

    def _drafts(self, segments: list[Segment], options: TranslateOptions) -> list[Candidate]:
        """The model's own translations, as if there were no terms."""
        plans = [self.planner.plan(s._replace(requirements=[]), options, Lessons()) for s in segments]
        found = self._searcher.search([plan.request for plan in plans], options)
        return [self._candidate(best[0], plan) if best else Candidate([]) for best, plan in zip(found, plans)]

    def _candidate(self, hypothesis: Hypothesis, plan: Plan) -> Candidate:
        rank_score, tokens, log_probs = hypothesis
        parts = restore(tokens, plan.fillers, self._model.vocabulary)
        if self._model.info.pretrained and parts[-2:] == [" ", "."]:  # as its own tokenizer tidies up
            parts[-2] = ""
        return Candidate(parts, tokens, log_probs, rank_score, plan)

    def _checked(
        self,
        hypotheses: list[Hypothesis],
        plan: Plan,
        requirements: list[Requirement],
        inflect: str | None,
        wanted: int,
    ) -> tuple[list[Candidate], list[Candidate]]:
        """The first `wanted` distinct texts that keep the promise, and those before them that do not."""
        passed: dict[str, Candidate] = {}
        failed = []
        for hypothesis in hypotheses:
            candidate = self._candidate(hypothesis, plan)
            if not (text := candidate.text):
                continue
            if not (_unmet(text, requirements, inflect) or find_forbidden(text, requirements)):
                passed.setdefault(text, candidate)
            else:
                failed.append(candidate)
            if len(passed) == wanted:
                break
        return list(passed.values()), failed

    def _without_model(self, segment: Segment) -> Candidate | None:
        """For a segment that is one term, or has no term and no letter that the model knows."""
        owed = [requirement for requirement in segment.requirements if requirement.targets]
        if len(owed) == 1 and owed[0].span == (0, len(segment.text)) and not owed[0].soft:
            return Candidate([owed[0].targets[0]])
        if not owed and self._model.vocabulary.source_letters.isdisjoint(segment.text):
            return Candidate([segment.text])
        return None


def _most_like(draft: str, candidates: list[Candidate]) -> Candidate:
    """Constraints can make a model drop half of a sentence, or say it twice; its draft shows the whole."""
    own = runs(draft)
    return max(candidates, key=lambda c: resemblance(own, runs(c.text)) + _SCORE_WEIGHT * fmean(c.log_probs))


def _unmet(text: str, requirements: list[Requirement], inflect: str | None) -> list[Requirement]:
    spans = locate(text, requirements, inflect)
    return [r for r, span in zip(requirements, spans) if r.is_hard and not span]


def _learn(
    before: Lessons, failed: list[Candidate], requirements: list[Requirement], inflect: str | None
) -> Lessons:
    banned = {
        tuple(c.tokens[c.places(span)]) for c in failed for span in find_forbidden(c.text, requirements)
    }
    unmet = _unmet(failed[0].text, requirements, inflect) if inflect else []
    return Lessons(before.banned | banned, before.unmet.union(unmet), before.draft)
