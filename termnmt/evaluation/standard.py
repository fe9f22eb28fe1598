"""BLEU, chrF and TER, counted and scored by sacreBLEU's own code."""

import re
from collections.abc import Sequence

from sacrebleu.metrics import BLEU, CHRF, TER
from sacrebleu.metrics.base import Metric
from sacrebleu.metrics.bleu import BLEUScore

from termnmt.evaluation.counts import Counts
from termnmt.language.pairs import base_language, uses_spaces


def bleu_metric(language: str) -> BLEU:
    """With the tokeniser that the language needs. Japanese and Thai are scored by character."""
    tokenize = "zh" if base_language(language) == "zh" else "13a" if uses_spaces(language) else "char"
    metric = BLEU(tokenize=tokenize, force=True)
    # The first rule pads punctuation with spaces, and spends most of BLEU's time padding spaces themselves.
    if rules := getattr(getattr(metric.tokenizer, "_post_tokenizer", None), "_re", None):
        rules[0] = re.compile("(?! )" + rules[0][0].pattern), rules[0][1]
    return metric


def count(name: str, outputs: Sequence[str], references: Sequence[Sequence[str]], language: str) -> Counts:
    """`name` is bleu, chrf, chrf_plus_plus or ter."""
    metric: Metric
    if name == "bleu":
        metric = bleu_metric(language)
    elif name == "ter":
        metric = TER(normalized=not uses_spaces(language), asian_support=not uses_spaces(language))
    else:
        metric = CHRF(word_order=2 * (name == "chrf_plus_plus"))
    # Line by line: given the corpus at once, sacreBLEU keeps the n-grams of every reference in memory.
    lines = [
        metric._extract_corpus_statistics([output], [[text] for text in texts])[0]
        for output, *texts in zip(outputs, *references)
    ]
    return Counts(
        lines, lambda sums: metric._compute_score_from_stats(sums).score, str(metric.get_signature())
    )


def bleu_details(sums: Sequence[int], *, sentence: bool = False) -> BLEUScore:
    """A sentence's BLEU leaves out the n-gram orders that it is too short for."""
    return BLEU.compute_bleu(
        list(sums[2:6]), list(sums[6:]), sums[0], sums[1], "exp", effective_order=sentence
    )
