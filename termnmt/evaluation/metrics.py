"""Scoring translations: sacreBLEU's metrics, and those of terms."""

import logging
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, cast

from termnmt import __version__
from termnmt.errors import TermnmtError
from termnmt.evaluation import standard, wmt_metrics
from termnmt.evaluation.counts import Counts, shares
from termnmt.evaluation.placement import term_overlaps
from termnmt.evaluation.reference_set import ReferenceSet
from termnmt.evaluation.scores import LengthBucket, Scores
from termnmt.evaluation.significance import bootstrap
from termnmt.evaluation.standard import bleu_metric
from termnmt.evaluation.term_checks import CheckedLine, consistency
from termnmt.language.lemmas import inflects
from termnmt.language.pairs import Langs, uses_spaces
from termnmt.language.wording import counted
from termnmt.results import Translation
from termnmt.terms.glossary import Glossary, Terms

__all__ = ["Evaluation", "ReferenceSet", "Scores", "bleu_by_length", "bleu_metric", "compare", "evaluate"]

logger = logging.getLogger(__name__)

Outputs = Iterable[str] | Iterable[Translation]
References = Sequence[str] | Sequence[Sequence[str]]  # one translation's lines, or several such lists
EXTRA_METRICS = ("chrf++", "ter", "wmt21")
_LENGTH_EDGES = (10, 20, 30, 50)


def evaluate(
    outputs: Outputs,
    references: References,
    sources: Sequence[str] | None = None,
    terms: Terms = None,
    *,
    langs: str | Langs | None = None,
    inflect: bool | None = None,
    extra: Collection[str] = (),
) -> Scores:
    """Score `outputs`, which are lines or the results of `Translator.translate`.

    `references` are the lines of one reference translation, or a list of several. Term figures need `terms`,
    in any form that `translate` takes, and the `sources`, which results bring with them. `langs` is inferred
    from the scripts unless it is given. Term figures count exact targets, and `term_accuracy_any_form`
    inflected ones too; with `inflect=True` all figures do, and with `inflect=False` none. `extra`
    names slower metrics: "chrf++", "ter" or "wmt21".
    """
    lines, own_sources = _lines_and_sources(outputs)
    against = _reference_set(references, own_sources if sources is None else sources, terms, langs, inflect)
    return Evaluation(lines, against, extra).scores


def term_accuracy(outputs: Sequence[str], sources: Sequence[str], terms: Terms, langs: Langs) -> float | None:
    """The one figure that needs no reference, in any form. None if no term is matched in `sources`."""
    counts = _accuracy(
        ReferenceSet([outputs], sources, terms, langs, inflect=True, warns=False).checked_reference
    )
    return counts.score() if counts else None


def bleu_by_length(
    outputs: Outputs,
    references: References,
    sources: Sequence[str],
    *,
    langs: str | Langs | None = None,
    edges: Sequence[int] = _LENGTH_EDGES,
) -> list[LengthBucket]:
    """BLEU of the lines with up to `edges[0]` source words, up to `edges[1]`, and so on, and of the rest.

    The other parameters are those of `evaluate`.
    """
    lines, _ = _lines_and_sources(outputs)
    return Evaluation(lines, _reference_set(references, sources, None, langs)).bleu_by_length(edges)


def compare(systems: Sequence["Evaluation"]) -> list[Scores]:
    """Scores with 95% confidence intervals, and p-values of the differences from the first system."""
    names = [name for name in systems[0].counts if all(name in system.counts for system in systems)]
    found = [bootstrap([system.counts[name] for system in systems]) for name in names]
    return [replace(s.scores, confidence=dict(zip(names, row))) for s, row in zip(systems, zip(*found))]


class Evaluation:
    """One system's `outputs`, counted line by line against the references and terms of `against`.

    `extra` is as for `evaluate`. A reference with SGML tags always gets "wmt21".
    """

    def __init__(self, outputs: Sequence[str], against: ReferenceSet, extra: Collection[str] = ()) -> None:
        sides = [("references", lines) for lines in against.references] + [("sources", against.sources)]
        for name, lines in [("outputs", outputs), *sides]:
            if isinstance(lines, str):
                raise TermnmtError(f"pass the {name} as a list of lines, not one string")
            if lines is not None and len(lines) != len(outputs):
                raise TermnmtError(
                    f"got {counted(len(outputs), 'line')} of output "
                    f"but {counted(len(lines), name[:-1], name)}"
                )
            for number, line in enumerate(() if lines is None else lines, 1):
                if not isinstance(line, str):
                    raise TermnmtError(f"line {number:,} of the {name} is {type(line).__name__}, not text")
        if not outputs:
            raise TermnmtError("there are no lines to score")
        if unknown := set(extra).difference(EXTRA_METRICS):
            raise TermnmtError(f"unknown metric {unknown.pop()!r}; choose from {', '.join(EXTRA_METRICS)}")
        self.outputs, self.against, self._extra = outputs, against, extra

    @cached_property
    def checked(self) -> list[CheckedLine]:
        return self.against.check(self.outputs)

    @cached_property
    def counts(self) -> dict[str, Counts]:
        """By the name of the figure in Scores."""
        against = self.against
        term_counts = self._term_counts() if against.requirements and any(against.requirements) else {}
        texts, language = (self.outputs, against.references), against.langs.target
        ter = {"ter": standard.ter(*texts, language)} if "ter" in self._extra else {}  # first: it may refuse
        counts = {"bleu": standard.bleu(*texts, language), "chrf": standard.chrf(*texts)}
        if "chrf++" in self._extra:
            counts["chrf_plus_plus"] = standard.chrf(*texts, word_order=2)
        counts |= ter
        return counts | {name: found for name, found in term_counts.items() if found}

    @cached_property
    def scores(self) -> Scores:
        figures: dict[str, Any] = {name: counts.score() for name, counts in self.counts.items()}
        figures |= {f"{name}_signature": c.signature for name, c in self.counts.items() if c.signature}
        bleu = standard.bleu_details(self.counts["bleu"].sums())
        return Scores(
            precisions=bleu.precisions,
            brevity_penalty=bleu.bp,
            length_ratio=bleu.ratio,
            signature=figures.pop("bleu_signature"),
            **figures,
            **(self._term_totals() if self.against.requirements else {}),
        )

    def bleu_by_length(self, edges: Sequence[int] = _LENGTH_EDGES) -> list[LengthBucket]:
        """In a source language without spaces, characters count as words."""
        if self.against.sources is None:
            raise TermnmtError("BLEU by length needs the source lines; give `sources=`")
        split = wmt_metrics.splitter(self.against.langs.source)
        lengths = [len(split(source)) for source in self.against.sources]
        buckets = defaultdict(list)
        for index, length in enumerate(lengths):
            buckets[bisect_left(edges, length)].append(index)
        lows, highs = [0, *(edge + 1 for edge in edges)], [*edges, max(lengths)]
        return [
            LengthBucket(lows[bucket], highs[bucket], len(lines), self.counts["bleu"].score(lines))
            for bucket, lines in sorted(buckets.items())
        ]

    def _term_counts(self) -> dict[str, Counts | None]:
        against = self.against
        pairs = zip(self.checked, against.checked_reference)
        overlaps = (term_overlaps(*pair, size=2) if pair[0].terms else [] for pair in pairs)
        texts = against.sources or [], self.outputs, against.references[0]
        counts = {
            "term_accuracy": _accuracy(self.checked),
            "placement": shares((sum(line), len(line)) for line in overlaps),
            "term_success": shares(
                wmt_metrics.term_success(against.line_glossaries, *texts, against.langs.target)
            ),
        }
        if against.inflect is None and against.known_target and inflects(against.known_target):
            counts["term_accuracy_any_form"] = _accuracy(against.check(self.outputs, any_form=True))
        if against.reference_segments or "wmt21" in self._extra:
            counts |= self._wmt21_counts()
        return counts

    def _wmt21_counts(self) -> dict[str, Counts | None]:
        language = self.against.langs.target
        split = wmt_metrics.splitter(language, tokenised=bool(self.against.reference_segments))
        pairs = list(zip(map(split, self.outputs), self.against.tagged_reference))
        hits = [(*wmt_metrics.exact_matches(*pair, language), len(pair[1].terms)) for pair in pairs]
        counts = {
            "exact_match": shares((exact, total) for exact, _, total in hits),
            "exact_match_with_lemmas": shares((exact + more, total) for exact, more, total in hits),
        }
        if all(max(len(output), len(reference.words)) <= standard.TER_WORDS for output, reference in pairs):
            counts["one_minus_term"] = shares((1 - wmt_metrics.term_edit_rate(*pair), 1) for pair in pairs)
        else:
            logger.warning("1-TERm is left out, because a line has more than %d words.", standard.TER_WORDS)
        for size in (2, 3):
            lines = (wmt_metrics.window_overlaps(*pair, size) for pair in pairs)
            counts[f"window_overlap_{size}"] = shares((sum(line) / (len(line) or 1), 1) for line in lines)
        return counts

    def _term_totals(self) -> dict[str, Any]:
        against = self.against
        reference = _accuracy(against.checked_reference)
        totals = {
            "terms": sum(len(line.terms) for line in self.checked),
            "reference_term_accuracy": reference.score() if reference else None,
            "consistency": consistency(self.checked, against.langs.target if against.inflect else None),
            "forbidden": sum(len(line.forbidden) for line in self.checked),
            "term_signature": _term_signature(against),
        }
        if "exact_match" in self.counts:
            exact, both = (self.counts[name].sums()[0] for name in ("exact_match", "exact_match_with_lemmas"))
            totals |= {"exact_hits": exact, "lemma_hits": both - exact}
        return totals


def _lines_and_sources(outputs: Outputs) -> tuple[list[str], list[str] | None]:
    if isinstance(outputs, str):
        raise TermnmtError("pass the outputs as a list of lines, not one string")
    items: list[str | Translation] = list(outputs)
    sources = [item.source for item in items if isinstance(item, Translation)]
    lines = [item.text if isinstance(item, Translation) else item for item in items]
    return lines, sources if sources and len(sources) == len(lines) else None


def _accuracy(lines: Iterable[CheckedLine]) -> Counts | None:
    return shares((len(line.spans), len(line.terms)) for line in lines)


def _term_signature(against: ReferenceSet) -> str:
    terms = against.terms
    fields: dict[str, object] = {"langs": against.langs}
    if terms is None:
        fields["terms"] = "tags" if against.source_segments or against.reference_segments else "records"
    elif isinstance(terms, Sequence):
        fields["terms"] = "lines"
    else:
        glossary = terms if isinstance(terms, Glossary) else Glossary(terms)
        fields["terms"] = len(glossary)
        fields["srccase"] = "any" if glossary.ignore_case else "smart"
        fields["srclemma"] = "yes" if glossary.lemmas else "no"
    fields["inflect"] = "yes" if against.inflect else "no"
    fields["tok"] = "word" if uses_spaces(against.langs.target) else "char"
    return "|".join(f"{key}:{value}" for key, value in (fields | {"termnmt": __version__}).items())


def _reference_set(
    references: References,
    sources: Sequence[str] | None,
    terms: Terms,
    langs: str | Langs | None,
    inflect: bool | None = None,
) -> ReferenceSet:
    several = len(references) > 0 and not isinstance(references[0], str)
    lists = cast(Sequence[Sequence[str]], references if several else [references])
    return ReferenceSet(lists, sources, terms, Langs.parse(langs) if langs else None, inflect)
