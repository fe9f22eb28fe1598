"""The figures for one system."""

from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from termnmt.evaluation.significance import Confidence
from termnmt.language.wording import counted

# The figures that systems are compared by: their labels and formats, in the order shown.
FIGURES = {
    "bleu": ("BLEU", ".2f"),
    "chrf": ("chrF", ".2f"),
    "chrf_plus_plus": ("chrF++", ".2f"),
    "ter": ("TER", ".2f"),
    "term_accuracy": ("Term accuracy", ".1%"),
    "term_accuracy_any_form": ("Term accuracy in any form", ".1%"),
    "placement": ("Placement", ".1%"),
    "consistency": ("Consistency", ".1%"),
    "forbidden": ("Forbidden renderings", ",d"),
    "term_success": ("Term success (WMT25)", ".4f"),
    "exact_match": ("Exact match (WMT21)", ".4f"),
    "exact_match_with_lemmas": ("Exact match with lemmas", ".4f"),
    "window_overlap_2": ("Window overlap 2", ".4f"),
    "window_overlap_3": ("Window overlap 3", ".4f"),
    "one_minus_term": ("1-TERm", ".4f"),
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
        style, found = FIGURES[name][1], self.confidence.get(name)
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
            f"{label} {self.shown(name)} {notes.get(name, '')}".rstrip()
            for name, (label, _) in FIGURES.items()
            if getattr(self, name) is not None and (name != "forbidden" or self.forbidden)
        ]
        lines += [
            f"BLEU {b.bleu:.2f} on {counted(b.lines, 'line')} "
            f"of {b.shortest} to {counted(b.longest, 'source word')}"
            for b in self.bleu_by_length
        ]
        return "\n".join(lines + [f"Signature, {label}: {text}" for label, text in self.signatures().items()])
