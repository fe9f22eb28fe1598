"""Quality assurance for anyone's translation, with no reference and no model."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from termnmt.config import TranslateOptions
from termnmt.engines.protocol import Candidate, Segment
from termnmt.errors import StrPath, TermnmtError
from termnmt.language.pairs import Langs, infer_language
from termnmt.language.tags import TaggedText
from termnmt.language.verbatim import find_verbatim
from termnmt.language.wording import counted
from termnmt.pipeline.annotate import Annotated, annotate
from termnmt.pipeline.check import check_candidate, prose_issues, verdict_issues
from termnmt.pipeline.nested import without_branch_repeats
from termnmt.results import Issue, Translation
from termnmt.terms.glossary import Terms, match_lines
from termnmt.terms.protected import untagged
from termnmt.text import limits


@dataclass(frozen=True)
class CheckedTranslation:
    source: str
    text: str
    issues: list[Issue]  # empty when all is well

    def to_json(self) -> dict[str, Any]:
        return {
            "source": self.source,
            "text": self.text,
            "issues": [issue._asdict() for issue in self.issues],
        }


def check(
    translations: Sequence[str | Translation],
    sources: Sequence[str],
    terms: Terms = None,
    *,
    langs: str | Langs | None = None,
    inflect: bool = True,
    protect: Sequence[str] = (),
    unprotect: Sequence[str] = (),
    name: StrPath | None = None,
) -> list[CheckedTranslation]:
    """What is wrong with each translation.

    Args:
        translations: One for each of `sources`.
        sources: The source lines.
        terms: A glossary or dict that is matched against every line, or a list with a dict for each line.
        langs: As in "en-de". Without it, the languages must show in the scripts.
        inflect: Whether another form of a term's target counts.
        protect: Regular expressions for further text that must be carried over.
        unprotect: Kinds of text that need not be.
        name: The source file, for errors to point to.
    """
    if isinstance(translations, str) or isinstance(sources, str):
        raise TermnmtError("pass lists of lines, not single strings")
    texts = [one.text if isinstance(one, Translation) else one for one in translations]
    sources = list(sources)
    if len(texts) != len(sources):
        raise TermnmtError(f"got {counted(len(texts), 'translation')} but {counted(len(sources), 'source')}")
    if not all(isinstance(line, str) for line in (*texts, *sources)):
        raise TermnmtError("every translation and source must be text")
    limits.check_lines(texts, "the translation")
    if not texts:
        return []
    pair = Langs.parse(langs) if langs else infer_langs(sources, texts)
    options = TranslateOptions().updated(inflect=inflect, protect=protect, unprotect=unprotect)
    matched = zip(sources, match_lines(sources, terms, pair, name, options.protection))
    return [
        CheckedTranslation(
            line[0], text, list(_issues(annotate(line, pair, options, None), text, pair, options))
        )
        for line, text in zip(matched, texts)
    ]


def infer_langs(
    sources: Sequence[str], translations: Sequence[str], paths: Sequence[StrPath | None] = (None, None)
) -> Langs:
    """From the scripts, or from the names of the source's and the translation's file."""
    source, target = (infer_language(lines, [path]) for lines, path in zip((sources, translations), paths))
    if not (source and target) or source == target:
        raise TermnmtError("the languages cannot be told from the text; give them, as in `langs='en-de'`")
    return Langs(source, target)


def _issues(source: Annotated, translation: str, langs: Langs, options: TranslateOptions) -> Iterator[Issue]:
    tagged = untagged(translation, options.protection)
    # A list's dash or number may follow the target language's custom.
    required = [r for r in without_branch_repeats(source) if r.category != "prefix" or r.source[0] == "#"]
    segment = Segment(source.tagged.text, required)
    verdict = check_candidate(Candidate(tagged.text), segment, langs, options)
    yield from verdict_issues(verdict)
    yield from _tag_issues(source.tagged, tagged, options)
    yield from prose_issues(segment.text, tagged.text, required, verdict.spans, langs)


def _tag_issues(source: TaggedText, translation: TaggedText, options: TranslateOptions) -> Iterator[Issue]:
    """A pair that has lost a half, or is badly nested, is missing."""
    wanted, found = (Counter(f"{t.opening}…{t.closing}" for t in side.tags) for side in (source, translation))
    missing = wanted - found
    yield from (Issue("missing_tag", pair) for pair in missing.elements())
    yield from (Issue("added_tag", pair) for pair in (found - wanted).elements())
    if not missing and "<" in translation.text:
        wanted, found = (
            Counter(
                side.text[a:b] for a, b, kind in find_verbatim(side.text, options.protection) if kind == "tag"
            )
            for side in (source, translation)
        )
        yield from (Issue("added_tag", tag) for tag in (found - wanted).elements())
