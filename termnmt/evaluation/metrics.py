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
from termnmt.language.pairs import Langs, uses_spaces
from termnmt.language.wording import counted
from termnmt.terms.glossary import Glossary, Terms

__all__ = ["Evaluation", "Scores", "bleu_by_length", "bleu_metric", "compare", "evaluate"]

logger = logging.getLogger(__name__)

References = Sequence[str] | Sequence[Sequence[str]]  # one translation's lines, or several such lists
EXTRA_METRICS = ("chrf++", "ter", "wmt21")
_LENGTH_EDGES = (10, 20, 30, 50)
_LONG_FOR_TER = 2000  # characters


def evaluate(
    outputs: Sequence[str],
    references: References,
    sources: Sequence[str] | None = None,
    terms: Terms = None,
    *,
    langs: str | Langs | None = None,
    inflect: bool = False,
    extra: Collection[str] = (),
) -> Scores:
    """Score `outputs`. Term figures need `sources` and `terms`; with `inflect`, inflected targets count.

    `extra` names slower metrics from EXTRA_METRICS.
    """
    return Evaluation(outputs, _reference_set(references, sources, terms, langs, inflect), extra).scores


def bleu_by_length(
    outputs: Sequence[str],
    references: References,
    sources: Sequence[str],
    *,
    langs: str | Langs | None = None,
    edges: Sequence[int] = _LENGTH_EDGES,
) -> list[LengthBucket]:
    """BLEU of the lines with up to `edges[0]` source words, up to `edges[1]`, and so on, and of the rest."""
    return Evaluation(outputs, _reference_set(references, sources, None, langs)).bleu_by_length(edges)


def compare(systems: Sequence["Evaluation"]) -> list[Scores]:
    """Scores with 95% confidence intervals, and p-values of the differences from the first system."""
    names = [name for name in systems[0].counts if all(name in system.counts for system in systems)]
    found = [bootstrap([system.counts[name] for system in systems]) for name in names]
    return [replace(s.scores, confidence=dict(zip(names, row))) for s, row in zip(systems, zip(*found))]


class Evaluation:
    """One system's output, counted line by line. A reference with SGML tags gets `wmt21` unasked."""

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
        if not outputs:
            raise TermnmtError("there are no lines to score")
        if unknown := set(extra).difference(EXTRA_METRICS):
            raise TermnmtError(f"unknown metric {unknown.pop()!r}; choose from {', '.join(EXTRA_METRICS)}")
        if {"ter", "wmt21"}.intersection(extra) and max(map(len, outputs)) > _LONG_FOR_TER:
            logger.warning("TER is meant for sentences, and can take minutes on each whole document.")
        self.outputs, self.against, self._extra = outputs, against, extra

    @cached_property
    def checked(self) -> list[CheckedLine]:
        return self.against.check(self.outputs)

    @cached_property
    def counts(self) -> dict[str, Counts]:
        """By the name of the figure in Scores."""
        against = self.against
        term_counts = self._term_counts() if against.owed and any(against.owed) else {}
        names = (
            ["bleu", "chrf"]
            + ["chrf_plus_plus"] * ("chrf++" in self._extra)
            + ["ter"] * ("ter" in self._extra)
        )
        counts = {n: standard.count(n, self.outputs, against.references, against.langs.target) for n in names}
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
            **(self._term_totals() if self.against.owed else {}),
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
            "one_minus_term": shares((1 - wmt_metrics.term_edit_rate(*pair), 1) for pair in pairs),
        }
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
    inflect: bool = False,
) -> ReferenceSet:
    several = len(references) > 0 and not isinstance(references[0], str)
    lists = cast(Sequence[Sequence[str]], references if several else [references])
    return ReferenceSet(lists, sources, terms, Langs.parse(langs) if langs else None, inflect)
