"""The one place that joins the stages: match, split, decode, join, verify."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from statistics import fmean
from typing import Any

from termnmt.config import TranslateOptions
from termnmt.decoding.decoder import Candidate, Decoder
from termnmt.decoding.segments import segment_line
from termnmt.errors import StrPath, TermnmtError
from termnmt.models.devices import choose_device
from termnmt.results import Status, TermResult, Translation
from termnmt.store import SavedModel
from termnmt.terms.glossary import Terms, match_lines
from termnmt.terms.matcher import Matches
from termnmt.terms.protected import with_numbers
from termnmt.terms.repair import repair
from termnmt.terms.requirement import Requirement
from termnmt.terms.verify import locate
from termnmt.text.languages import Langs, base_language
from termnmt.text.sentences import join_line
from termnmt.text.words import Span

_WINDOW = 4096  # lines sorted into batches together

Line = tuple[str, Matches]
Choices = dict[tuple[str, tuple[str, ...]], str]  # the target that a term with several is held to


class Translator:
    def __init__(self, model: SavedModel) -> None:
        self.info = model.info
        self.langs = model.info.langs
        self._decoder = Decoder(model)

    @classmethod
    def load(
        cls, model: StrPath = "model", *, langs: str | Langs | None = None, device: str = "auto"
    ) -> "Translator":
        """Open a model folder. `langs`, if given, must be the model's."""
        saved = SavedModel.load(model, choose_device(device))
        if langs and list(map(base_language, Langs.parse(langs))) != list(
            map(base_language, saved.info.langs)
        ):
            raise TermnmtError(f"the model translates {saved.info.langs}, not {langs}", model)
        return cls(saved)

    def translate(self, lines: Sequence[str], terms: Terms = None, **options: Any) -> list[Translation]:
        """One translation for each line. The options are those of `TranslateOptions`."""
        matched = zip(lines, match_lines(lines, terms, self.langs))
        return list(self.stream([matched], TranslateOptions.checked(**options)))

    def stream(self, chunks: Iterable[Iterable[Line]], options: TranslateOptions) -> Iterator[Translation]:
        """Translate matched lines lazily. Each chunk is answered in full before the next is asked for."""
        self._decoder.planner.check(options)
        choices: Choices = {}
        for chunk in map(iter, chunks):
            while window := list(islice(chunk, _WINDOW)):
                if options.consistent:
                    yield from self._translate_consistently(window, options, choices)
                else:
                    yield from self._translate(window, options)

    def _translate(self, lines: Sequence[Line], options: TranslateOptions) -> list[Translation]:
        owed, segmented = [], []
        for line, matches in lines:
            requirements = with_numbers(line, matches.requirements, self.langs)
            if options.soft:
                requirements = [r._replace(soft=r.kind == "term") for r in requirements]
            owed.append(requirements)
            segmented.append(segment_line(line, requirements, self.langs.source, self._decoder.fits))
        decoded = iter(self._decoder.decode([s for segments in segmented for s in segments], options))
        return [
            self._finish(line, requirements, [(s.span, next(decoded)) for s in segments], options)
            for line, requirements, segments in zip(lines, owed, segmented)
        ]

    def _finish(
        self,
        line: Line,
        owed: list[Requirement],
        parts: list[tuple[Span, Candidate]],
        options: TranslateOptions,
    ) -> Translation:
        """Join a line's segments, then check the text that the user will get."""
        source, matches = line
        language = self.langs.target
        inflect = language if options.inflect else None
        text = join_line(source, [span for span, _ in parts], [part.text for _, part in parts], language)
        text, inserted = repair(text, len(source), owed, language, inflect)
        terms = []
        for index, (requirement, span) in enumerate(zip(owed, locate(text, owed, inflect))):
            if requirement.is_term:
                status: Status = "missing" if not span else "repaired" if index in inserted else "placed"
                target = text[slice(*span)] if span else requirement.targets[0]
                probability = _probability(target, requirement.start, parts) if status == "placed" else None
                terms.append(TermResult(*requirement[:3], target, status, probability))
        log_probs = [log_prob for _, part in parts for log_prob in part.log_probs]
        return Translation(source, text, fmean(log_probs or [0]), terms, matches.near_misses)

    def _translate_consistently(
        self, lines: Sequence[Line], options: TranslateOptions, choices: Choices
    ) -> list[Translation]:
        """Let the model choose, hold each term to its commonest choice, and redo the lines that differ."""

        def held(line: Line) -> Line:
            found = [
                r._replace(targets=(choices[r.entry, r.targets],)) if (r.entry, r.targets) in choices else r
                for r in line[1].requirements
            ]
            return line[0], line[1]._replace(requirements=found)

        def choice_made(term: Requirement, result: TermResult) -> str:
            alone = [term._replace(targets=(target,)) for target in term.targets]
            spans = locate(result.target, alone, self.langs.target if options.inflect else None)
            return next((target for target, span in zip(term.targets, spans) if span), term.targets[0])

        lines = [held(line) for line in lines]
        results = self._translate(lines, options)
        made = [
            (index, (term.entry, term.targets), choice_made(term, result))
            for index, (_, matches) in enumerate(lines)
            for term, result in zip([r for r in matches.requirements if r.is_term], results[index].terms)
            if len(term.targets) > 1 and result.status != "missing"
        ]
        votes = defaultdict[tuple[str, tuple[str, ...]], Counter[str]](Counter)
        for _, key, target in made:
            votes[key][target] += 1
        choices.update({key: counts.most_common(1)[0][0] for key, counts in votes.items()})
        redo = sorted({index for index, key, target in made if target != choices[key]})
        for index, result in zip(redo, self._translate([held(lines[index]) for index in redo], options)):
            results[index] = result
        return results


def _probability(target: str, source_start: int | None, parts: list[tuple[Span, Candidate]]) -> float | None:
    """The geometric mean over the pieces that wrote `target`, in the segment that holds its source."""
    for (_, end), part in parts:
        if (source_start or 0) < end and part.log_probs and (start := part.text.find(target)) >= 0:
            return math.exp(fmean(part.log_probs[part.places((start, start + len(target)))]))
    return None
