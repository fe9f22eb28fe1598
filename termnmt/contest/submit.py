"""From a contest folder and a model to the file to hand in."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from termnmt.config import TranslateOptions
from termnmt.contest.files import read_source, submission_problems, write_submission
from termnmt.contest.record import Record, digests, model_digests, record_path
from termnmt.errors import StrPath, TermnmtError
from termnmt.evaluation.metrics import bleu_metric, evaluate
from termnmt.evaluation.scores import Scores
from termnmt.language.pairs import Langs
from termnmt.language.punctuation import Punctuation
from termnmt.language.wording import counted
from termnmt.models.info import ModelInfo
from termnmt.results import Tally, Translation
from termnmt.terms.cleaning import clean_glossary
from termnmt.terms.glossary import Glossary, match_own_terms
from termnmt.terms.locating import occurrences
from termnmt.terms.protected import unbreakable
from termnmt.text.contest import ContestFolder
from termnmt.text.files import path_list
from termnmt.text.outputs import check_outputs
from termnmt.text.parallel import Pair, read_corpus, read_pairs
from termnmt.training.tuning import LENGTH_TRIALS, tune
from termnmt.translator import Translator

logger = logging.getLogger(__name__)

_TUNING_LINES = range(30, 501)  # with fewer, nothing is tuned


@dataclass(frozen=True)
class Submission:
    path: Path
    options: TranslateOptions
    tally: Tally | None  # of the test file's terms, if there is a dictionary
    problems: list[str]  # what `check_submission` would find
    dev_lines: int = 0  # those not used for tuning, on which the scores are measured
    dev: Scores | None = None
    dev_without_terms: Scores | None = None


def submit(
    data: StrPath,
    model: StrPath | Sequence[StrPath] = "model",
    output: StrPath = "submit.txt",
    *,
    terms: StrPath | Sequence[StrPath] = (),
    terms_key: str | None = None,
    clean: bool = True,
    repeat: StrPath | None = None,
    langs: str | Langs | None = None,
    device: str = "auto",
    encoding: str | None = None,
) -> Submission:
    """Translate the test file of the contest folder `data`, or the test file `data` itself.

    `terms` replace the folder's dictionary. `repeat` is an earlier submission's record, whose
    settings are then used as they are.
    """
    models = path_list(model)
    folder = ContestFolder.of_test(data)
    translator = Translator.load(*models, langs=langs or folder.langs, device=device)
    langs = translator.langs
    if translator.info.demonstration and not folder.is_sample:
        raise TermnmtError(
            "this model was trained on the embedded sample and is only a demonstration; "
            "train one on your data first, with `termnmt train DATA --overwrite`",
            models[0],
        )
    test = folder.test_file(langs.source)
    dictionaries = path_list(terms or folder.dictionary(langs) or ())
    inputs = [test, *filter(None, [folder.pairs]), *folder.sides.values(), *dictionaries]
    model_files = (file for model in models for file in Path(model).glob("*"))
    check_outputs([output, record_path(output)], [*inputs, *model_files])
    earlier = Record.load(repeat) if repeat else None
    clean = earlier.clean if earlier else clean
    source = read_source(test, langs, encoding, terms_key)
    dev_files = folder.parallel("dev", langs)
    dev = read_pairs(dev_files, encoding) if dev_files else []
    glossary = _dictionary(dictionaries, folder, translator, clean, encoding)
    punctuation = Punctuation(reference for _, reference in dev)

    def translate(
        pairs: list[Pair], options: TranslateOptions, terms: Glossary | None = glossary
    ) -> list[str]:
        results = translator.translate([line for line, _ in pairs], terms, **options.as_dict())
        return [_styled(result, punctuation, langs) for result in results]

    tuning = dev[1::2][: _TUNING_LINES[-1]] if len(dev) // 2 >= _TUNING_LINES[0] else []
    tuned_on = {line for line, _ in tuning}
    held_out = [pair for pair in dev if pair[0] not in tuned_on]
    options = earlier.options if earlier else TranslateOptions()
    if tuning and not earlier:
        options = _tuned(partial(translate, tuning), tuning, translator.info, bool(glossary))

    match = glossary.matcher(langs).match
    own_terms = source.terms or [{}] * len(source.lines)
    matched = ((line, match_own_terms(line, own, langs, match)) for line, own in zip(source.lines, own_terms))
    tally, outputs = Tally(), []
    for result in translator.stream([matched], options):
        tally.add(result)
        outputs.append(_styled(result, punctuation, langs))
    problems = list(submission_problems(outputs, source.lines, langs))

    scores: dict[str, Scores] = {}
    if held_out:
        lines, references = zip(*held_out)
        runs = {"dev": glossary} | ({"dev_without_terms": None} if glossary else {})
        for name, used in runs.items():
            scores[name] = evaluate(
                translate(held_out, options, used), references, lines, glossary or None, langs=langs
            )
    record = Record(
        options=options,
        clean=clean,
        models=model_digests(models),
        inputs=digests(inputs),
        scores={
            name: {"lines": len(held_out)} | {k: v for k, v in found.as_dict().items() if v}
            for name, found in scores.items()
        },
    )
    for path in record.differences(earlier) if earlier else ():
        logger.warning("%s is not what the recorded submission was made with.", path)
    write_submission(output, outputs, source, langs)
    record.save(record_path(output))
    return Submission(
        Path(output), options, tally if glossary or source.terms else None, problems, len(held_out), **scores
    )


def _dictionary(
    paths: list[StrPath], folder: ContestFolder, translator: Translator, clean: bool, encoding: str | None
) -> Glossary:
    glossary = Glossary.load(*paths, langs=translator.langs, encoding=encoding)
    if paths:
        logger.info(f"Loaded {counted(len(glossary), 'entry', 'entries')} from {', '.join(map(str, paths))}.")
    if not (clean and glossary and folder.has_training_data):
        return glossary
    cleaned = clean_glossary(
        glossary, read_corpus(folder.path, translator.langs, encoding).pairs, translator.langs
    )
    logger.info(f"Cleaned the dictionary by the training data (`clean=False` does not). {cleaned}.")
    return cleaned.glossary


def _tuned(
    translate: Callable[[TranslateOptions], list[str]], pairs: list[Pair], info: ModelInfo, has_terms: bool
) -> TranslateOptions:
    metric, references = bleu_metric(info.langs.target), [[reference for _, reference in pairs]]
    start = TranslateOptions(
        length_reward=info.decoding.length_reward, clause_pieces=info.decoding.clause_pieces
    )
    trials = {**LENGTH_TRIALS, "strategy": info.strategies if has_terms else (), "beam": (8, 12)}
    best = tune(lambda options: metric.corpus_score(translate(options), references).score, start, trials)
    chosen = ", ".join(f"{name.replace('_', ' ')} {getattr(best, name)}" for name in trials)
    logger.info(f"Tuned on {len(pairs):,} dev lines: {chosen}.")
    return best


def _styled(result: Translation, punctuation: Punctuation, langs: Langs) -> str:
    """In the references' punctuation, but for its terms and protected text."""
    kept = {term.target for term in result.terms} | {r.source for r in unbreakable(result.source, langs)}
    return punctuation.apply(result.text, [span for text in kept for span in occurrences(result.text, text)])
