"""From a contest folder and a model to the file to hand in."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from termnmt.errors import StrPath, TermnmtError
from termnmt.evaluation.metrics import Scores, evaluate
from termnmt.evaluation.submission import submission_problems
from termnmt.results import Tally
from termnmt.terms.glossary import Glossary
from termnmt.text.contest import ContestFolder
from termnmt.text.files import check_output, read_lines, read_parallel, write_lines
from termnmt.translator import Translator

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Submission:
    path: Path
    entries: int  # of the dictionary that was used
    tally: Tally  # over the test file
    dev: Scores | None


def submit(
    data: StrPath,
    model: StrPath = "model",
    output: StrPath = "submit.txt",
    *,
    terms: Sequence[StrPath] = (),
    clean: bool = True,
    device: str = "auto",
    encoding: str | None = None,
) -> Submission:
    """Translate the folder's test file with its dictionary, or with `terms`, and score its dev set."""
    folder = ContestFolder.open(data)
    check_output(output, [folder.pairs, *folder.sides.values(), *folder.dictionaries, *terms])
    translator = Translator.load(model, langs=folder.langs, device=device)
    langs = translator.langs
    if translator.info.demonstration and not folder.is_sample:
        raise TermnmtError(
            f"this model was trained on the embedded sample; first run `termnmt train {data} --overwrite`",
            model,
        )
    if not (test := folder.file("test", langs.source)):
        raise TermnmtError(f"holds no test_{langs.source}.txt", data)
    sources = read_lines(test, encoding)
    dev_files = folder.parallel("dev", langs)
    dev = read_parallel(*dev_files, encoding=encoding) if dev_files else None
    glossary = Glossary.load(
        *(terms or filter(None, [folder.dictionary(langs)])), langs=langs, encoding=encoding
    )
    logger.info(f"Loaded {len(glossary):,} dictionary entries.")

    tally = Tally()
    results = translator.translate(sources, glossary)
    for result in results:
        tally.add(result)
    outputs = [result.text for result in results]
    if problem := next(submission_problems(outputs, sources), None):
        raise TermnmtError(f"not written, since {problem}", output)
    write_lines(output, outputs)

    scores = None
    if dev:
        dev_outputs = [result.text for result in translator.translate(dev[0], glossary)]
        scores = evaluate(dev_outputs, dev[1], dev[0], glossary, langs=langs)
    return Submission(Path(output), len(glossary), tally, scores)
