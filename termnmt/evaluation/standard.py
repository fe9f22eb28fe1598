"""BLEU, chrF and TER, counted by sacreBLEU one line at a time, so that memory does not grow with n-grams."""

from collections.abc import Iterator, Sequence

from sacrebleu.metrics import BLEU, CHRF, TER
from sacrebleu.metrics.bleu import BLEUScore

from termnmt.errors import TermnmtError
from termnmt.evaluation.counts import Counts
from termnmt.evaluation.sacrebleu_internals import chrf_counts
from termnmt.language.pairs import base_language, uses_spaces

TER_WORDS = 500  # a line of this length can take ten seconds, and the time grows faster than its square

Lines = Sequence[str]


def bleu_metric(language: str) -> BLEU:
    """With the tokeniser that `language` needs. Japanese and Thai are scored by character."""
    tokenize = "zh" if base_language(language) == "zh" else "13a" if uses_spaces(language) else "char"
    return BLEU(tokenize=tokenize, force=True)


def bleu(outputs: Lines, references: Sequence[Lines], language: str) -> Counts:
    """`references` has a list of lines for each reference translation, here and below."""
    metric = bleu_metric(language)
    scores = (metric.corpus_score(*line) for line in _one_by_one(outputs, references))
    lines = [[score.sys_len, score.ref_len, *score.counts, *score.totals] for score in scores]
    return Counts(lines, lambda sums: bleu_details(sums).score, str(metric.get_signature()))


def chrf(outputs: Lines, references: Sequence[Lines], word_order: int = 0) -> Counts:
    """A `word_order` of 2 gives chrF++."""
    return chrf_counts(CHRF(word_order=word_order), _one_by_one(outputs, references))


def ter(outputs: Lines, references: Sequence[Lines], language: str) -> Counts:
    """Refuses a line of more than TER_WORDS words before it counts any."""
    metric = TER(normalized=not uses_spaces(language), asian_support=not uses_spaces(language))
    for number, texts in enumerate(zip(outputs, *references), 1):
        if (words := max(len(metric.tokenizer(text).split()) for text in texts)) > TER_WORDS:
            raise TermnmtError(
                f"line {number:,} has {words:,} words, and TER takes at most {TER_WORDS}; "
                "split the text into sentences, or leave TER out"
            )
    scores = (metric.corpus_score(*line) for line in _one_by_one(outputs, references))
    lines = [(score.num_edits, score.ref_length) for score in scores]
    return Counts(lines, _edit_rate, str(metric.get_signature()))


def bleu_details(sums: Sequence[int], *, sentence: bool = False) -> BLEUScore:
    """From summed `bleu` counts. A `sentence` leaves out the n-gram orders that it is too short for."""
    length, reference_length, ngrams = int(sums[0]), int(sums[1]), list(sums[2:])  # resampled sums are floats
    return BLEU.compute_bleu(
        ngrams[:4], ngrams[4:], length, reference_length, "exp", effective_order=sentence
    )


def _one_by_one(outputs: Lines, references: Sequence[Lines]) -> Iterator[tuple[list[str], list[list[str]]]]:
    """Each line as a corpus of its own."""
    return (([output], [[text] for text in texts]) for output, *texts in zip(outputs, *references))


def _edit_rate(sums: Sequence[float]) -> float:
    edits, length = sums
    return 100 * (edits / length if length else float(edits > 0))
