"""The whole job on the embedded sample."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from termnmt.contest.submit import submit
from termnmt.evaluation.metrics import Scores, evaluate
from termnmt.results import Translation
from termnmt.terms.glossary import Glossary
from termnmt.text.contest import sample_folder
from termnmt.text.files import read_parallel
from termnmt.training.run import train
from termnmt.training.trainer import Progress
from termnmt.translator import Translator


class Demo(NamedTuple):
    examples: list[tuple[Translation, Translation]]  # dev lines with a term: without and with the glossary
    plain: Scores
    guided: Scores


def run_demo(folder: Path, minutes: float, on_progress: Callable[[Progress], None] | None = None) -> Demo:
    """Train for `minutes`, translate, score and submit, all in `folder`. `on_progress` is as for `train`."""
    sample = sample_folder()
    train(sample, folder / "model", minutes=minutes, on_progress=on_progress)
    submit(sample, folder / "model", folder / "submit.txt")
    translator = Translator.load(folder / "model")
    glossary = Glossary.load(sample / "en-zh.dic")
    sources, references = read_parallel(sample / "dev_en.txt", sample / "dev_zh.txt")
    runs = translator.translate(sources), translator.translate(sources, glossary)
    plain, guided = (evaluate(run, references, terms=glossary) for run in runs)
    return Demo([pair for pair in zip(*runs) if pair[1].terms], plain, guided)
