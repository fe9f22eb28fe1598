"""What the fast path costs pretrained models in BLEU, and how long one line takes from a cold start."""

import json
import resource
from pathlib import Path
from typing import Any

from common import arguments, print_table, termnmt
from termnmt import Translator, evaluate
from termnmt.text.files import read_lines

_MODELS = "google-t5/t5-small", "google/flan-t5-small"


def development_sets(data: Path) -> dict[str, tuple[list[str], list[str], Any]]:
    """Each set's lines, references and terms."""
    records = [json.loads(line) for line in read_lines(data / "wmt25-en-de/dev.jsonl")]
    lines, references, terms = ([record[key] for record in records] for key in ("en", "de", "proper"))
    return {
        "wmt25-en-de": (lines, references, None),
        "wmt25-en-de with terms": (lines, references, terms),
        "multi30k val": (read_lines(data / "multi30k/val.en"), read_lines(data / "multi30k/val.de"), None),
    }


def precisions(sets: dict[str, tuple[list[str], list[str], Any]]) -> None:
    rows = []
    for model in _MODELS:
        translators = [Translator.load(model, langs="en-de", precision=name) for name in ("full", "fast")]
        for name, (lines, references, terms) in sets.items():
            outputs = ([result.text for result in one.translate(lines, terms)] for one in translators)
            rows.append([model, name, *(f"{evaluate(o, references).bleu:.2f}" for o in outputs)])
    print_table(["BLEU", "Set", "full", "fast"], rows)


def cold_start(work: Path) -> None:
    work.mkdir(parents=True, exist_ok=True)
    (line := work / "one-line.txt").write_text("The house is small.\n")
    for run in "first", "second":
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        seconds = termnmt("translate", line, "-q", "--model", _MODELS[0], "--langs", "en-de").seconds
        used = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        print(f"One line, {run} run: {seconds:.1f} s, and {used:.1f} s of CPU time.")


if __name__ == "__main__":
    given = arguments(__doc__).parse_args()
    cold_start(given.work)
    precisions(development_sets(given.data))
