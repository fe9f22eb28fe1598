"""Decodes segments in batches, and again those whose text fails the check."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain
from typing import NamedTuple

import torch

from termnmt.config import Precision, TranslateOptions
from termnmt.decoding.planning import Lessons, Plan, Planner
from termnmt.decoding.segments import Segment
from termnmt.models.ensemble import Ensemble
from termnmt.models.precision import fast_copy
from termnmt.models.workers import run_all, worker_count
from termnmt.search.beam import Hypothesis, beam_search
from termnmt.search.constraints import TokenClasses
from termnmt.store import SavedModel
from termnmt.terms.markup import restore
from termnmt.terms.requirement import Requirement
from termnmt.terms.verify import find_forbidden, locate
from termnmt.text.sentences import split_line
from termnmt.text.vocabulary import EOS, NO_SPACE
from termnmt.text.words import Span, is_word_char, tidy

_ATTEMPTS = 4
_BATCH_SIZE = {"cpu": 64, "cuda": 1024, "mps": 128}
_SENTENCE_CACHE = 256  # steps times beam; a batch of sentences that need more is made smaller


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
        """Several models, which share a vocabulary, are an ensemble."""
        self._model = model = models[0]
        networks = [fast_copy(m.network) if precision == "fast" else m.network for m in models]
        self._network = Ensemble(networks) if networks[1:] else networks[0]
        self.planner = Planner(model)
        vocabulary = model.vocabulary
        self._device = model.network.device
        texts = vocabulary.target_texts
        writable = {EOS, NO_SPACE} if vocabulary.target_space else {EOS}
        masks = (
            [is_word_char(text[:1]) for text in texts],
            [is_word_char(text[-1:]) for text in texts],
            [token < vocabulary.first_text_piece and token not in writable for token in range(len(texts))],
        )
        self._classes = TokenClasses(*torch.tensor(masks, device=self._device))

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
        for attempt in range(1, _ATTEMPTS + 1):
            if attempt == _ATTEMPTS:
                options = options.updated(inflect=False)
            plans = {index: self.planner.plan(segments[index], options, pending[index]) for index in pending}
            for index, hypotheses in self._search(plans, options):
                requirements, before = segments[index].requirements, pending.pop(index)
                passed, failed = self._checked(hypotheses, plans[index], requirements, inflect, options.nbest)
                results[index] = passed or failed[:1] or results[index]
                if failed and not passed:
                    lessons = _learn(before, failed, requirements, inflect)
                    if lessons != before or options.inflect:
                        pending[index] = lessons
            if not pending:
                break
        return results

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
        for rank_score, tokens, log_probs in hypotheses:
            candidate = Candidate(
                restore(tokens, plan.fillers, self._model.vocabulary), tokens, log_probs, rank_score, plan
            )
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

    def _search(
        self, plans: dict[int, Plan], options: TranslateOptions
    ) -> Iterator[tuple[int, list[Hypothesis]]]:
        reward = (
            self._model.info.decoding.length_reward
            if options.length_reward is None
            else options.length_reward
        )
        wanted = 2 * options.nbest - 1  # some are the same text in other pieces
        beam = max(options.beam, wanted)
        size = options.batch_size or min(
            _BATCH_SIZE.get(self._device.type, 64), math.ceil(len(plans) / worker_count(self._device))
        )
        order = sorted(plans, key=lambda index: len(plans[index].request.source), reverse=True)
        batches = []
        while order:
            count = max(
                1, min(size, max(size, 64) * _SENTENCE_CACHE // (plans[order[0]].request.max_length * beam))
            )
            batches.append(order[:count])
            del order[:count]

        def search(batch: list[int]) -> list[list[Hypothesis]]:
            return beam_search(
                self._network, [plans[i].request for i in batch], self._classes, beam, reward, wanted
            )

        return zip(chain(*batches), chain(*run_all(search, batches, self._device)))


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
    return Lessons(before.banned | banned, before.unmet.union(unmet))
