"""The one place that joins the stages: match, split, decode, join, verify."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from statistics import fmean
from typing import Any, get_args

from termnmt.config import Precision, TranslateOptions
from termnmt.engines.processes import Crew, Work
from termnmt.engines.seq2seq.attention import attention_map
from termnmt.engines.seq2seq.engine import Candidate, Decoder, best_combinations
from termnmt.errors import StrPath, TermnmtError
from termnmt.language.pairs import Langs
from termnmt.language.sentences import join_line
from termnmt.models.devices import choose_device
from termnmt.models.folder import SavedModel
from termnmt.models.loading import open_model
from termnmt.pipeline.consistency import Consistency, Line
from termnmt.pipeline.repair import repair
from termnmt.pipeline.segment import Segment, segment_line
from termnmt.results import AttentionMap, Status, TermResult, Translation
from termnmt.runtime import without_garbage_collection
from termnmt.terms.glossary import Terms, match_lines
from termnmt.terms.locating import locate
from termnmt.terms.protected import with_numbers
from termnmt.terms.requirement import Requirement

_WINDOW = 4096  # lines sorted into batches together

Parts = Sequence[tuple[Segment, Candidate]]


class Translator:
    """Several threads may use one at once."""

    def __init__(self, *models: SavedModel, precision: Precision = "fast") -> None:
        if precision not in get_args(Precision):
            raise TermnmtError(f"precision is fast or full, not {precision!r}")
        self._model = models[0]
        self.info, self.langs = models[0].info, models[0].info.langs
        self._decoder = Decoder(models, precision)
        self._crew: Crew | None = None

    @classmethod
    def load(
        cls,
        *folders: StrPath,
        langs: str | Langs | None = None,
        device: str = "auto",
        precision: Precision = "fast",
    ) -> "Translator":
        """Open a model, `./model` by default, or several as an ensemble.

        Each is a folder or a Hugging Face name. `device` may list several, as in "cuda:0,cuda:1".
        """
        folders = folders or ("model",)
        devices = [choose_device(name.strip()) for name in device.split(",")]
        models = [
            open_model(name, langs, choose_device("cpu") if devices[1:] else devices[0]) for name in folders
        ]
        first = models[0]
        for folder, model in zip(folders, models):
            if (model.vocabulary, model.info.strategies) != (first.vocabulary, first.info.strategies):
                raise TermnmtError(
                    f"differs from {folders[0]} in vocabulary or strategies; train an ensemble's members "
                    "on the same data with the same tokenizer settings",
                    folder,
                )
        translator = cls(*models, precision=precision)
        if devices[1:]:
            translator._crew = Crew(partial(_work_on, folders, langs, precision), list(map(str, devices)))
        return translator

    def translate(self, lines: Sequence[str], terms: Terms = None, **options: Any) -> list[Translation]:
        """One translation for each line. The options are those of `TranslateOptions`."""
        lines = lines if isinstance(lines, Sequence) else list(lines)
        matched = zip(lines, match_lines(lines, terms, self.langs))
        return list(self.stream([matched], TranslateOptions().updated(**options)))

    def stream(self, chunks: Iterable[Iterable[Line]], options: TranslateOptions) -> Iterator[Translation]:
        """Translate matched lines lazily. Each chunk is answered in full before the next is asked for."""
        self._decoder.planner.check(options)
        translate: Any = partial(self._crew or self._translate, options=options)
        if options.consistent:
            translate = Consistency(translate, self.langs.target if options.inflect else None).translate
        for chunk in map(iter, chunks):
            while window := list(islice(chunk, _WINDOW * len(self._crew or [self]))):
                yield from translate(window)

    def attention(self, line: str, terms: Terms = None, **options: Any) -> AttentionMap:
        """Translate one line, and return where the model looked. An ensemble shows its first member."""
        settings = TranslateOptions().updated(**options)
        self._decoder.planner.check(settings)
        [matches] = match_lines([line], terms, self.langs)
        [(owed, [parts, *_])] = self._decode([(line, matches)], settings)
        return attention_map(self._model, line, self._finish(line, owed, parts, settings).text, parts, owed)

    @without_garbage_collection()
    def _translate(self, lines: Sequence[Line], options: TranslateOptions) -> list[Translation]:
        results = []
        for (line, matches), (owed, ways) in zip(lines, self._decode(lines, options)):
            distinct: dict[str, Translation] = {}
            for parts in ways:
                translation = self._finish(line, owed, parts, options)
                distinct.setdefault(translation.text, translation)
            best, *others = distinct.values()
            results.append(replace(best, near_misses=matches.near_misses, alternatives=others))
        return results

    def _decode(
        self, lines: Sequence[Line], options: TranslateOptions
    ) -> Iterator[tuple[list[Requirement], list[Parts]]]:
        """What each line owes, and the best ways to translate its segments."""
        owed, segmented = [], []
        for line, matches in lines:
            requirements = with_numbers(line, matches.requirements, self.langs)
            if options.soft:
                requirements = [r._replace(soft=r.kind == "term") for r in requirements]
            owed.append(requirements)
            segmented.append(segment_line(line, requirements, partial(self._decoder.split, options=options)))
        decoded = iter(self._decoder.decode([s for segments in segmented for s in segments], options))
        for requirements, segments in zip(owed, segmented):
            ways = best_combinations(islice(decoded, len(segments)), options.nbest)
            yield requirements, [list(zip(segments, way)) for way in ways]

    def _finish(
        self, line: str, owed: list[Requirement], parts: Parts, options: TranslateOptions
    ) -> Translation:
        """Join a line's segments, then check the text that the user will get."""
        language = self.langs.target
        inflect = language if options.inflect else None
        text = join_line(
            line, [segment.span for segment, _ in parts], [part.text for _, part in parts], language
        )
        text, inserted = repair(text, len(line), owed, language, inflect)
        terms = []
        for index, (requirement, span) in enumerate(zip(owed, locate(text, owed, inflect))):
            if requirement.is_term:
                status: Status = "missing" if not span else "repaired" if index in inserted else "placed"
                target = text[slice(*span)] if span else requirement.targets[0]
                probability = _probability(target, requirement.start, parts) if status == "placed" else None
                terms.append(TermResult(*requirement[:3], target, status, probability))
        log_probs = [log_prob for _, part in parts for log_prob in part.log_probs]
        return Translation(line, text, fmean(log_probs or [0]), terms)


def _work_on(
    folders: Sequence[StrPath], langs: str | Langs | None, precision: Precision, device: str
) -> Work:
    return Translator.load(*folders, langs=langs, device=device, precision=precision)._translate


def _probability(target: str, source_start: int | None, parts: Parts) -> float | None:
    """The geometric mean over the pieces that wrote `target`, in the segment that holds its source."""
    for segment, part in parts:
        if (
            (source_start or 0) < segment.span[1]
            and part.log_probs
            and (start := part.text.find(target)) >= 0
        ):
            return math.exp(fmean(part.log_probs[part.places((start, start + len(target)))]))
    return None
