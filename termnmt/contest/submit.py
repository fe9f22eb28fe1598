"""From a contest folder and a model to the file to hand in."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from termnmt.config import TranslateOptions
from termnmt.contest.files import read_source, submission_problems, write_submission
from termnmt.contest.record import Record, digests, model_digests, record_path
from termnmt.contest.trials import Trials
from termnmt.errors import StrPath, TermnmtError
from termnmt.evaluation.metrics import evaluate, term_accuracy
from termnmt.evaluation.scores import Scores
from termnmt.language.pairs import Langs
from termnmt.language.punctuation import Punctuation
from termnmt.language.wording import counted
from termnmt.results import Tally, Translation
from termnmt.terms.cleaning import clean_glossary
from termnmt.terms.glossary import Glossary, match_own_terms
from termnmt.terms.locating import occurrences
from termnmt.terms.protected import unbreakable
from termnmt.text.contest import ContestFolder
from termnmt.text.files import path_list
from termnmt.text.outputs import check_outputs
from termnmt.text.parallel import Pair, read_corpus, read_pairs
from termnmt.translator import Translator

logger = logging.getLogger(__name__)

_TUNING_LINES = range(30, 501)  # with fewer, nothing is tuned


@dataclass(frozen=True)
class Submission:
    """`dev` and `term_accuracy` count the terms of the dictionary as it was given, as a contest would."""

    path: Path
    options: TranslateOptions
    tally: Tally | None  # of the terms that were enforced in the test file, if there is a dictionary
    problems: list[str]  # what `check_submission` would find
    dev_lines: int = 0  # those not used for tuning, on which the scores are measured
    dev: Scores | None = None
    dev_without_terms: Scores | None = None
    dev_by_cleaned_dictionary: Scores | None = None  # the same output as `dev`; None if nothing was cleaned
    term_accuracy: float | None = None  # of the test file
    cleaned_term_accuracy: float | None = None


def submit(
    data: StrPath,
    model: StrPath | Sequence[StrPath] = "model",
    output: StrPath = "submit.txt",
    *,
    terms: StrPath | Sequence[StrPath] = (),
    terms_key: str | None = None,
    clean: bool = True,
    beam: int | None = None,
    strategy: str = "auto",
    repeat: StrPath | None = None,
    langs: str | Langs | None = None,
    device: str = "auto",
    encoding: str | None = None,
) -> Submission:
    """Translate the test file of the contest folder `data`, or the test file `data` itself.

    `model` is one model or an ensemble, and the suffix of `output` chooses the format. `terms` replace the
    folder's dictionary; `terms_key` says where JSON Lines have their own. With `clean`, the dictionary is
    cleaned by the training data unless dev shows no gain from it. A `beam` or `strategy` that is given is not
    tuned. `repeat` is an earlier submission's record, whose settings are then used without tuning.
    """
    models = path_list(model)
    fixed: dict[str, Any] = {"beam": beam, "strategy": None if strategy == "auto" else strategy}
    earlier = Record.load(repeat) if repeat else None
    options = (earlier.options if earlier else TranslateOptions()).updated(**fixed)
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
    check_outputs([output], [repeat])  # only the new record may replace the earlier one
    source = read_source(test, langs, encoding, terms_key)
    dev_files = folder.parallel("dev", langs)
    dev = read_pairs(dev_files, encoding) if dev_files else []
    punctuation = Punctuation(reference for _, reference in dev)

    def translate(lines: Sequence[str], terms: Glossary | None, options: TranslateOptions) -> list[str]:
        results = translator.translate(lines, terms, **options.as_dict())
        return [_styled(result, punctuation, langs) for result in results]

    given = glossary = _load_dictionary(dictionaries, langs, encoding)
    if clean and (not earlier or earlier.clean) and given and folder.has_training_data:
        glossary = _cleaned(given, folder, langs, encoding)
    tuning = dev[1::2][: _TUNING_LINES[-1]] if len(dev) // 2 >= _TUNING_LINES[0] else []
    trials = Trials(translate, tuning, given, translator.info)
    if tuning and not earlier:
        glossary, options = trials.choose(glossary, options, [name for name in fixed if fixed[name]])

    match = glossary.matcher(langs).match
    own_terms = source.terms or [{}] * len(source.lines)
    matched = ((line, match_own_terms(line, own, langs, match)) for line, own in zip(source.lines, own_terms))
    tally, outputs = Tally(), []
    for result in translator.stream([matched], options):
        tally.add(result)
        outputs.append(_styled(result, punctuation, langs))
    problems = list(submission_problems(outputs, source.lines, langs))
    accuracies: dict[str, Any] = {}
    if given:
        accuracies["term_accuracy"] = term_accuracy(outputs, source.lines, given, langs)
    if glossary is not given:
        accuracies["cleaned_term_accuracy"] = term_accuracy(outputs, source.lines, glossary, langs)

    tuned_on = {line for line, _ in tuning}
    held_out = [pair for pair in dev if pair[0] not in tuned_on]
    scores = _dev_scores(partial(translate, options=options), held_out, given, glossary, langs)
    record = Record(
        options=options,
        clean=glossary is not given,
        models=model_digests(models),
        inputs=digests(inputs),
        scores={
            name: {"lines": len(held_out)} | {k: v for k, v in found.as_dict().items() if v}
            for name, found in scores.items()
        }
        | ({"test": accuracies} if accuracies else {}),
        trials=trials.tried,
    )
    for path in record.differences(earlier) if earlier else ():
        logger.warning("%s is not what the recorded submission was made with.", path)
    write_submission(output, outputs, source, langs)
    record.save(record_path(output))
    counted_terms = tally if given or source.terms else None
    figures: dict[str, Any] = {**scores, **accuracies}
    return Submission(Path(output), options, counted_terms, problems, len(held_out), **figures)


def _load_dictionary(paths: list[StrPath], langs: Langs, encoding: str | None) -> Glossary:
    glossary = Glossary.load(*paths, langs=langs, encoding=encoding)
    if paths:
        logger.info(f"Loaded {counted(len(glossary), 'entry', 'entries')} from {', '.join(map(str, paths))}.")
    return glossary


def _cleaned(glossary: Glossary, folder: ContestFolder, langs: Langs, encoding: str | None) -> Glossary:
    cleaned = clean_glossary(glossary, read_corpus(folder.path, langs, encoding).pairs, langs)
    logger.info(f"Cleaned the dictionary by the training data (`clean=False` does not). {cleaned}.")
    return cleaned.glossary


def _dev_scores(
    translate: Callable[[Sequence[str], Glossary | None], list[str]],
    pairs: list[Pair],
    given: Glossary,
    used: Glossary,
    langs: Langs,
) -> dict[str, Scores]:
    """By their names in `Submission`. `used` is the dictionary as `given`, or its cleaned form."""
    if not pairs:
        return {}
    lines, references = zip(*pairs)
    outputs = translate(lines, used)
    scores = {"dev": evaluate(outputs, references, lines, given or None, langs=langs)}
    if used and used is not given:
        scores["dev_by_cleaned_dictionary"] = evaluate(outputs, references, lines, used, langs=langs)
    if given:
        scores["dev_without_terms"] = evaluate(translate(lines, None), references, lines, given, langs=langs)
    return scores


def _styled(result: Translation, punctuation: Punctuation, langs: Langs) -> str:
    """In the references' punctuation, but for its terms and protected text."""
    kept = [term.target_span for term in result.terms if term.target_span]
    kept += [span for r in unbreakable(result.source, langs) for span in occurrences(result.text, r.source)]
    return punctuation.apply(result.text, kept)
