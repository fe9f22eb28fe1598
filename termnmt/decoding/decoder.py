"""Decodes segments in batches, and again those whose text fails the check."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import msgspec
import torch

from termnmt.config import TranslateOptions
from termnmt.decoding.planning import Plan, Planner
from termnmt.decoding.segments import Segment
from termnmt.search.beam import Hypothesis, beam_search
from termnmt.search.constraints import TokenClasses, Tokens
from termnmt.store import SavedModel
from termnmt.terms.markup import restore
from termnmt.terms.verify import find_forbidden, locate
from termnmt.text.vocabulary import EOS, NO_SPACE
from termnmt.text.words import Span, is_word_char, tidy

_ATTEMPTS = 4
_BATCH_SIZE = {"cpu": 64, "cuda": 1024, "mps": 128}
_BATCH_LENGTH = 64  # a batch of longer sentences is made smaller, to bound its memory


class Candidate(NamedTuple):
    parts: Sequence[str]  # the text of each token
    tokens: Sequence[int] = ()
    log_probs: Sequence[float] = ()

    @property
    def text(self) -> str:
        return "".join(self.parts).rstrip()

    def places(self, span: Span) -> slice:
        """The tokens that wrote `span` of the text."""
        ends = [0, *accumulate(map(len, self.parts))]
        first = max(place for place, end in enumerate(ends) if end <= span[0])
        return slice(ends.index(ends[first]), next(place for place, end in enumerate(ends) if end >= span[1]))


class Decoder:
    def __init__(self, model: SavedModel) -> None:
        self._model = model
        self.planner = Planner(model.info, model.vocabulary)
        vocabulary = model.vocabulary
        self._device = model.network.embedding.device
        texts = vocabulary.target_texts
        writable = {EOS, NO_SPACE} if vocabulary.target_space else {EOS}
        masks = (
            [is_word_char(text[:1]) for text in texts],
            [is_word_char(text[-1:]) for text in texts],
            [token < vocabulary.first_text_piece and token not in writable for token in range(len(texts))],
        )
        self._classes = TokenClasses(*torch.tensor(masks, device=self._device))
        known = b"".join(vocabulary.source.pieces[vocabulary.source.RESERVED :]).decode()
        self._letters = {char for char in known + known.lower() + known.upper() if char.isalpha()}

    def fits(self, text: str) -> bool:
        """Whether `text` is no longer than the sentences that the model has learnt from."""
        limit, vocabulary = self._model.info.decoding.segment_pieces, self._model.vocabulary
        return len(vocabulary.encode_source(tidy(text, vocabulary.langs.source))) <= limit

    def decode(self, segments: Sequence[Segment], options: TranslateOptions) -> list[Candidate]:
        """For each segment its best candidate that passes the check, or else its best."""
        inflect = self._model.info.langs.target if options.inflect else None
        results = [self._without_model(segment) for segment in segments]
        banned: dict[int, list[Tokens]] = {index: [] for index, found in enumerate(results) if not found}
        for _ in range(_ATTEMPTS):
            plans = {
                index: self.planner.plan(segments[index], options, bans) for index, bans in banned.items()
            }
            for index, hypotheses in self._search(plans, options):
                requirements = segments[index].requirements
                worth_retrying = options.inflect
                for rank, (_, tokens, log_probs) in enumerate(hypotheses):
                    parts = restore(tokens, plans[index].fillers, self._model.vocabulary)
                    candidate = Candidate(parts, tokens, log_probs)
                    text = candidate.text
                    forbidden = find_forbidden(text, requirements)
                    spans = locate(text, requirements, inflect)
                    met = all(span or r.soft or not r.targets for r, span in zip(requirements, spans))
                    passes = bool(text) and met and not forbidden
                    if passes or (text and not rank):
                        results[index] = candidate
                    if passes:
                        worth_retrying = False
                        break
                    # Another split into tokens got past the automaton: ban that one too.
                    banned[index] += [tuple(tokens[candidate.places(span)]) for span in forbidden]
                    worth_retrying |= bool(forbidden)
                if not worth_retrying:
                    del banned[index]
            options = msgspec.structs.replace(options, inflect=False)
        return [found or Candidate([segment.text]) for found, segment in zip(results, segments)]

    def _without_model(self, segment: Segment) -> Candidate | None:
        """The translation of a segment that is one term, or has no term and no letter that the model knows."""
        owed = [requirement for requirement in segment.requirements if requirement.targets]
        if len(owed) == 1 and owed[0].span == (0, len(segment.text)) and not owed[0].soft:
            return Candidate([owed[0].targets[0]])
        if not owed and self._letters.isdisjoint(segment.text):
            return Candidate([segment.text])
        return None

    def _search(
        self, plans: dict[int, Plan], options: TranslateOptions
    ) -> Iterator[tuple[int, list[Hypothesis]]]:
        size = options.batch_size or _BATCH_SIZE.get(self._device.type, 64)
        order = sorted(plans, key=lambda index: plans[index].request.expected_length, reverse=True)
        while order:
            room = size * _BATCH_LENGTH * 4 // (plans[order[0]].request.max_length * options.beam)
            count = max(1, min(size, room))
            batch, order = order[:count], order[count:]
            requests = [plans[index].request for index in batch]
            reward = self._model.info.decoding.length_reward
            yield from zip(
                batch, beam_search(self._model.network, requests, self._classes, options.beam, reward)
            )
