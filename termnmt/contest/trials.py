"""Choosing a submission's dictionary and options by their scores on dev lines."""

import logging
from collections.abc import Callable, Collection, Sequence
from functools import cache, partial
from typing import Any

from termnmt.config import TranslateOptions
from termnmt.evaluation.metrics import bleu_metric, term_accuracy
from termnmt.models.info import ModelInfo
from termnmt.terms.glossary import Glossary
from termnmt.text.parallel import Pair
from termnmt.training.tuning import LENGTH_TRIALS, WORTHWHILE, tune

logger = logging.getLogger(__name__)

_SHOWN = (*LENGTH_TRIALS, "strategy", "beam")


class Trials:
    """Scores what `translate` makes of `pairs`. Term accuracy is always by the dictionary as `given`."""

    def __init__(
        self,
        translate: Callable[[Sequence[str], Glossary, TranslateOptions], list[str]],
        pairs: Sequence[Pair],
        given: Glossary,
        info: ModelInfo,
    ) -> None:
        self._translate, self._pairs, self._given, self._info = translate, pairs, given, info
        self.tried: list[dict[str, Any]] = []

    def choose(
        self, cleaned: Glossary, start: TranslateOptions, fixed: Collection[str]
    ) -> tuple[Glossary, TranslateOptions]:
        """The `cleaned` or the given dictionary, and `start` with all but the `fixed` options tuned."""
        decoding, bleu = self._info.decoding, cache(self._bleu)
        start = start.updated(
            length_reward=decoding.length_reward,
            clause_pieces=decoding.clause_pieces,
            coverage=decoding.coverage,
        )
        logger.info(f"Tuning on {len(self._pairs):,} dev lines; a change must raise BLEU by 1%.")
        helps = cleaned is not self._given and bleu(self._given, start) * WORTHWHILE < bleu(cleaned, start)
        glossary = cleaned if helps else self._given
        values = {**LENGTH_TRIALS, "strategy": self._info.strategies if glossary else (), "beam": (8, 16)}
        best = tune(partial(bleu, glossary), start, {k: v for k, v in values.items() if k not in fixed})
        logger.info(f"Tuned on {len(self._pairs):,} dev lines: {_described(self._settings(glossary, best))}.")
        return glossary, best

    def _bleu(self, glossary: Glossary, options: TranslateOptions) -> float:
        (lines, references), langs = zip(*self._pairs), self._info.langs
        outputs = self._translate(lines, glossary, options)
        bleu = bleu_metric(langs.target).corpus_score(outputs, [references]).score
        accuracy = term_accuracy(outputs, lines, self._given, langs) if self._given else None
        settings = self._settings(glossary, options)
        self.tried.append(settings | {"bleu": bleu, "term_accuracy": accuracy})
        terms = "" if accuracy is None else f", given terms {accuracy:6.1%}"
        logger.info(f"  BLEU {bleu:5.2f}{terms}: {_described(settings)}")
        return bleu

    def _settings(self, glossary: Glossary, options: TranslateOptions) -> dict[str, Any]:
        dictionary = (
            {"dictionary": "as given" if glossary is self._given else "cleaned"} if self._given else {}
        )
        return dictionary | {name: getattr(options, name) for name in _SHOWN}


def _described(settings: dict[str, Any]) -> str:
    return ", ".join(f"{name.replace('_', ' ')} {value}" for name, value in settings.items())
