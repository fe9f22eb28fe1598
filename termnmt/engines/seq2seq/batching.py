"""Runs a model's search over many requests, in batches side by side."""

import math
from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from termnmt.config import Precision, TranslateOptions
from termnmt.language.words import is_word_char
from termnmt.models.devices import without_cudnn_attention
from termnmt.models.ensemble import Ensemble
from termnmt.models.folder import SavedModel
from termnmt.models.kernels.quantisation import fast_copy
from termnmt.models.threads import run_all, worker_count
from termnmt.models.tokenizers.base import UNKNOWN
from termnmt.models.tokenizers.vocabulary import EOS, FIRST_PIECE, Vocabulary
from termnmt.search.beam import Hypothesis, Request, SearchSettings, beam_search
from termnmt.search.constraints import TokenClasses

_BATCH_SIZE = {"cpu": 160, "cuda": 1024, "mps": 128}
_FULL_STOPS = tuple(".?!。？！")
_SENTENCE_CACHE = 256  # steps times beam; a batch of sentences that need more is made smaller
_MOST_LOGITS = {"cpu": 1 << 24, "cuda": 1 << 28, "mps": 1 << 26}  # in one step
_STEP_COST = 8  # a step of search costs as much as this many more sentences in it
_FEWEST_APART = 6  # sentences; smaller batches side by side only queue for the interpreter


class SearchStyle(NamedTuple):
    """Where the search differs between kinds of model."""

    markers: tuple[int, ...] = ()  # ids that are no text, but that the model may write freely
    guarded: tuple[int, ...] = ()  # text that it may write only where a request allows or requires it
    always_pruned: bool = False  # at full precision too
    plain_greedy: bool = False  # a beam of one writes just what the model would, even its unknown piece


class Searcher:
    def __init__(self, models: Sequence[SavedModel], precision: Precision, style: SearchStyle) -> None:
        """Several models, which share a vocabulary, are an ensemble."""
        self._info, self._exact, self._style = models[0].info, precision == "full", style
        networks = [
            model.network
            if self._exact
            else fast_copy(model.network, has_outliers=bool(model.info.pretrained))
            for model in models
        ]
        self._network = Ensemble(networks) if networks[1:] else networks[0]
        self._device, table = networks[0].device, networks[0].lexical_table
        self._table = table.translations if table else None
        self._vocabulary = vocabulary = models[0].vocabulary
        self._classes = _token_classes(vocabulary, style.markers, style.guarded)

    @cached_property
    def _plain_classes(self) -> TokenClasses:
        return _token_classes(self._vocabulary, {FIRST_PIECE + UNKNOWN}, ())

    def search(
        self, requests: Sequence[Request], options: TranslateOptions, check_cancelled: Callable[[], None]
    ) -> list[list[Hypothesis]]:
        """The hypotheses of each request. One that is repeated is searched once."""
        if not requests:
            return []
        settings = self._settings(options)
        classes = self._plain_classes if self._is_plain(settings.beam) else self._classes
        batches = self._batches(list(dict.fromkeys(requests)), options.batch_size, settings.beam)
        with without_cudnn_attention(self._device):
            found = run_all(
                lambda batch: beam_search(self._network, batch, classes, settings, check_cancelled),
                batches,
                self._device,
            )
        by_request = dict(zip(chain(*batches), chain(*found)))
        return [by_request[request] for request in requests]

    def _settings(self, options: TranslateOptions) -> SearchSettings:
        defaults = self._info.decoding
        wanted = 2 * options.nbest - 1  # some are the same text in other pieces
        beam = max(options.beam, wanted)
        steered = not self._is_plain(beam)
        return SearchSettings(
            beam,
            defaults.length_reward * steered if options.length_reward is None else options.length_reward,
            wanted,
            defaults.repetition * steered,
            pruned=wanted == 1 and (self._style.always_pruned or not self._exact),
            table=self._table,
            coverage=defaults.coverage if options.coverage is None else options.coverage,
        )

    def _is_plain(self, beam: int) -> bool:
        return beam == 1 and self._style.plain_greedy

    def _batches(self, requests: list[Request], size: int | None, beam: int) -> list[list[Request]]:
        """Of like length, longest first."""
        kind = self._device.type if self._device.type in _BATCH_SIZE else "cpu"
        requests.sort(key=lambda request: len(request.source), reverse=True)
        share = math.inf if size else _share_of_work(requests, worker_count(self._device))
        size = size or min(
            _BATCH_SIZE[kind], max(1, _MOST_LOGITS[kind] // (beam * len(self._classes.reserved)))
        )
        batches: list[list[Request]] = []
        longest = work = 0
        for request in requests:
            longest = max(longest, request.max_length)
            room = min(size, max(size, 64) * _SENTENCE_CACHE // (longest * beam))
            if (
                not batches
                or len(batches[-1]) >= room
                or (work >= share and len(batches[-1]) >= _FEWEST_APART)
            ):
                batches.append([])
                longest, work = request.max_length, _STEP_COST * len(request.source)
            batches[-1].append(request)
            work += len(request.source)
        return sorted(batches, key=lambda batch: -len(batch) * len(batch[0].source))


def _share_of_work(requests: Sequence[Request], workers: int) -> float:
    """In source tokens, what each worker gets if all are to end together. `requests` are longest first."""
    firsts = requests[:: math.ceil(len(requests) / workers)]  # of batches of equal size, roughly
    return (sum(len(r.source) for r in requests) + _STEP_COST * sum(len(r.source) for r in firsts)) / workers


def _token_classes(
    vocabulary: Vocabulary, markers: Collection[int], guarded: Collection[int]
) -> TokenClasses:
    """The end, `markers` and all text but `guarded` may be written freely."""
    texts, writable = vocabulary.target_texts, {EOS, *markers}
    barred = set(range(vocabulary.first_text_piece)).union(guarded) - writable
    masks = (
        [is_word_char(text[:1]) for text in texts],
        [is_word_char(text[-1:]) for text in texts],
        [text.endswith(_FULL_STOPS) for text in texts],
        [token in barred for token in range(len(texts))],
    )
    return TokenClasses(*np.array(masks))
