"""BLEU, chrF and term accuracy."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sacrebleu.metrics import BLEU, CHRF

from termnmt.errors import TermnmtError
from termnmt.terms.glossary import Terms, match_lines
from termnmt.terms.requirement import Requirement
from termnmt.terms.verify import find_forbidden, locate
from termnmt.text.languages import Langs, base_language, language_of_text, uses_spaces


@dataclass(frozen=True)
class Scores:
    """The term figures are None without terms, or when no term was matched."""

    bleu: float
    chrf: float
    length_ratio: float
    signature: str
    chrf_signature: str
    terms: int | None = None
    term_accuracy: float | None = None
    reference_term_accuracy: float | None = None  # how well the glossary describes the reference
    forbidden: int | None = None  # forbidden renderings in the output

    def __str__(self) -> str:
        lines = [f"BLEU {self.bleu:.2f}  {self.signature}", f"chrF {self.chrf:.2f}  {self.chrf_signature}"]
        if self.terms:
            lines.append(
                f"Term accuracy {self.term_accuracy:.1%} of {self.terms:,} terms "
                f"(the reference: {self.reference_term_accuracy:.1%})"
            )
        return "\n".join(lines)


def bleu_metric(language: str) -> BLEU:
    """With the tokeniser that the language needs. Japanese and Thai are scored by character."""
    tokenize = "zh" if base_language(language) == "zh" else "13a" if uses_spaces(language) else "char"
    return BLEU(tokenize=tokenize, force=True)


def evaluate(
    outputs: Sequence[str],
    references: Sequence[str],
    sources: Sequence[str] | None = None,
    terms: Terms = None,
    *,
    langs: str | Langs | None = None,
    inflect: bool = False,
) -> Scores:
    """Score `outputs`. Term accuracy needs `sources` and `terms`; with `inflect`, inflected targets count."""
    for name, lines in (("references", references), ("sources", outputs if sources is None else sources)):
        if len(lines) != len(outputs):
            raise TermnmtError(f"there are {len(outputs):,} lines of output but {len(lines):,} {name}")
    if not outputs:
        raise TermnmtError("there are no lines to score")
    if terms is not None and sources is None:
        raise TermnmtError("term accuracy needs the source lines")
    target_language = Langs.parse(langs).target if langs else language_of_text(references)
    if inflect and not target_language:
        raise TermnmtError("inflected forms need the target language; give --langs")
    pair = Langs.parse(langs or Langs(language_of_text(sources or []) or "en", target_language or "en"))

    bleu, chrf = bleu_metric(pair.target), CHRF()
    found = bleu.corpus_score(outputs, [references])
    chrf_score = chrf.corpus_score(outputs, [references]).score
    scores = Scores(
        found.score, chrf_score, found.ratio, str(bleu.get_signature()), str(chrf.get_signature())
    )
    if terms is None or sources is None:
        return scores

    owed = [[r for r in m.requirements if r.kind == "term"] for m in match_lines(sources, terms, pair)]
    total = sum(requirement.is_term for line in owed for requirement in line)
    language = pair.target if inflect else None
    return replace(
        scores,
        terms=total,
        term_accuracy=_hits(outputs, owed, language) / total if total else None,
        reference_term_accuracy=_hits(references, owed, language) / total if total else None,
        forbidden=sum(len(find_forbidden(text, line)) for text, line in zip(outputs, owed)),
    )


def _hits(texts: Sequence[str], owed: Sequence[Sequence[Requirement]], inflect: str | None) -> int:
    return sum(span is not None for text, line in zip(texts, owed) for span in locate(text, line, inflect))
