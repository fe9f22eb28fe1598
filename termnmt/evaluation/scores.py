"""The figures for one system."""

from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from termnmt.evaluation.significance import Confidence
from termnmt.language.wording import counted


class Figure(NamedTuple):
    label: str
    style: str  # a format specification
    meaning: str


# The figures that systems are compared by, in the order shown.
FIGURES = {
    "bleu": Figure("BLEU", ".2f", "Overlap with the reference in runs of one to four words, from 0 to 100."),
    "chrf": Figure("chrF", ".2f", "Overlap with the reference in runs of characters, from 0 to 100."),
    "chrf_plus_plus": Figure("chrF++", ".2f", "chrF that also counts words and pairs of words."),
    "ter": Figure(
        "TER", ".2f", "Edits that turn the output into the reference, per 100 of its words. Lower is better."
    ),
    "term_accuracy": Figure(
        "Term accuracy", ".1%", "The share of the source's terms that have a glossary target in the output."
    ),
    "term_accuracy_any_form": Figure(
        "Term accuracy in any form", ".1%", "Term accuracy that also accepts an inflected target."
    ),
    "placement": Figure(
        "Placement",
        ".1%",
        "The share of a term's neighbours in the reference, two on each side, that it keeps in the output.",
    ),
    "consistency": Figure(
        "Consistency",
        ".1%",
        "How often a repeated term has its commonest rendering. A miss counts against it.",
    ),
    "forbidden": Figure(
        "Forbidden renderings",
        ",d",
        "How often the output has words that the glossary bans. Lower is better.",
    ),
    "term_success": Figure(
        "Term success (WMT25)",
        ".4f",
        "Like term accuracy, but by substrings in any case, and only for terms that the reference has.",
    ),
    "exact_match": Figure(
        "Exact match (WMT21)", ".4f", "The share of the reference's terms that the output has as whole words."
    ),
    "exact_match_with_lemmas": Figure(
        "Exact match with lemmas", ".4f", "Exact match that also looks at the output's dictionary forms."
    ),
    "window_overlap_2": Figure(
        "Window overlap 2",
        ".4f",
        "WMT21's placement, as a mean over lines. A line with no term found scores 0.",
    ),
    "window_overlap_3": Figure("Window overlap 3", ".4f", "Window overlap with three words on each side."),
    "one_minus_term": Figure(
        "1-TERm", ".4f", "One minus the edits per word of the reference, where a term's word costs double."
    ),
}


class LengthBucket(NamedTuple):
    """BLEU of the lines whose source has from `shortest` to `longest` words."""

    shortest: int
    longest: int
    lines: int
    bleu: float


@dataclass(frozen=True)
class Scores:
    """A figure is None if it was not asked for, or has nothing to count."""

    bleu: float
    precisions: list[float]  # of 1- to 4-grams
    brevity_penalty: float
    length_ratio: float
    signature: str
    chrf: float
    chrf_signature: str
    chrf_plus_plus: float | None = None
    chrf_plus_plus_signature: str | None = None
    ter: float | None = None
    ter_signature: str | None = None
    terms: int | None = None
    term_accuracy: float | None = None
    term_accuracy_any_form: float | None = None  # where the target language inflects
    reference_term_accuracy: float | None = None  # how well the glossary describes the reference
    placement: float | None = None  # window overlap 2, over the terms that output and reference share
    consistency: float | None = None
    forbidden: int | None = None  # forbidden renderings in the output
    term_success: float | None = None
    exact_hits: int | None = None
    lemma_hits: int | None = None  # besides the exact ones
    exact_match: float | None = None
    exact_match_with_lemmas: float | None = None
    window_overlap_2: float | None = None
    window_overlap_3: float | None = None
    one_minus_term: float | None = None
    term_signature: str | None = None
    confidence: dict[str, Confidence] = field(default_factory=dict)  # by the figure's name
    bleu_by_length: list[LengthBucket] = field(default_factory=list)

    def as_dict(self) -> dict[str, Any]:
        return asdict(self) | {
            "confidence": {name: found._asdict() for name, found in self.confidence.items()},
            "bleu_by_length": [bucket._asdict() for bucket in self.bleu_by_length],
        }

    def shown(self, name: str) -> str:
        """A figure with its interval and p-value, if it has them."""
        if (value := getattr(self, name)) is None:
            return "-"
        style, found = FIGURES[name].style, self.confidence.get(name)
        margin = f" ± {found.margin:{style}}" if found else ""
        p_value = f" (p = {found.p_value:.3f})" if found and found.p_value is not None else ""
        return f"{value:{style}}{margin}{p_value}"

    def signatures(self) -> dict[str, str]:
        found = self.signature, self.chrf_signature, self.chrf_plus_plus_signature, self.ter_signature
        named = zip(("BLEU", "chrF", "chrF++", "TER", "Terms"), (*found, self.term_signature))
        return {label: signature for label, signature in named if signature}

    def notes(self) -> dict[str, str]:
        """What stands beside a figure, by its name."""
        precisions = "/".join(f"{precision:.1f}" for precision in self.precisions)
        notes = {
            "bleu": f"({precisions}, BP {self.brevity_penalty:.3f}, length ratio {self.length_ratio:.3f})"
        }
        if self.terms:
            notes["term_accuracy"] = (
                f"of {counted(self.terms, 'term')} (the reference: {self.reference_term_accuracy:.1%})"
            )
        if self.exact_hits is not None:
            notes["exact_match"] = f"({counted(self.exact_hits or 0, 'hit')})"
            notes["exact_match_with_lemmas"] = f"({self.lemma_hits:,} more)"
        return notes

    def __str__(self) -> str:
        notes = self.notes()
        lines = [
            f"{figure.label} {self.shown(name)} {notes.get(name, '')}".rstrip()
            for name, figure in FIGURES.items()
            if getattr(self, name) is not None and (name != "forbidden" or self.forbidden)
        ]
        lines += [
            f"BLEU {b.bleu:.2f} on {counted(b.lines, 'line')} "
            f"of {b.shortest} to {counted(b.longest, 'source word')}"
            for b in self.bleu_by_length
        ]
        return "\n".join(lines + [f"Signature, {label}: {text}" for label, text in self.signatures().items()])
