"""What the fast path costs pretrained models in BLEU, and how long one line takes from a cold start."""

import json
import os
import re
import resource
from pathlib import Path
from typing import Any

import numpy as np
from sacrebleu.metrics import BLEU

from common import arguments, print_table, termnmt
from termnmt import Translator
from termnmt.text.files import read_lines

_MODELS = "google-t5/t5-small", "google/flan-t5-small"
_RESAMPLES, _LINE_BLEU = 500, BLEU(effective_order=True)


def development_sets(data: Path) -> dict[str, tuple[list[str], list[str], Any]]:
    """Each set's lines, references and terms."""
    records = [json.loads(line) for line in read_lines(data / "wmt25-en-de/dev.jsonl")]
    lines, references, terms = ([record[key] for record in records] for key in ("en", "de", "proper"))
    english, german = (
        [re.sub("<[^>]+>", "", line).strip() for line in read_lines(data / f"tagged/eurlex.{code}")]
        for code in ("en", "de")
    )
    return {
        "wmt25-en-de": (lines, references, None),
        "wmt25-en-de with terms": (lines, references, terms),
        "eurlex without its tags": (english, german, None),
    }


def compared(full: list[str], fast: list[str], references: list[str]) -> list[object]:
    """Both scores, the paired bootstrap's interval for `fast` less `full`, and the lines that differ."""
    counts = [np.array([_counts(*pair) for pair in zip(texts, references)]) for texts in (full, fast)]

    def scores(chosen: Any) -> list[float]:
        sums = (own[chosen].sum(0).tolist() for own in counts)
        return [BLEU.compute_bleu(s[2:6], s[6:], s[0], s[1]).score for s in sums]

    samples = np.random.default_rng(0).integers(len(full), size=(_RESAMPLES, len(full)))
    low, high = np.percentile(np.diff([scores(sample) for sample in samples]), [2.5, 97.5])
    differing = sum(a != b for a, b in zip(full, fast))
    return [*(f"{score:.2f}" for score in scores(slice(None))), f"{low:+.2f} to {high:+.2f}", differing]


def _counts(text: str, reference: str) -> list[int]:
    score = _LINE_BLEU.sentence_score(text, [reference])
    return [score.sys_len, score.ref_len, *score.counts, *score.totals]


def precisions(sets: dict[str, tuple[list[str], list[str], Any]]) -> None:
    rows = []
    for model in _MODELS:
        translators = [Translator.load(model, langs="en-de", precision=name) for name in ("full", "fast")]
        for name, (lines, references, terms) in sets.items():
            full, fast = ([result.text for result in one.translate(lines, terms)] for one in translators)
            rows.append([model, name, *compared(full, fast, references)])
    print_table(["BLEU", "Set", "full", "fast", "95% interval of the difference", "Lines that differ"], rows)


def cold_start(work: Path) -> None:
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    work.mkdir(parents=True, exist_ok=True)
    (line := work / "one-line.txt").write_text("The house is small.\n")
    for run in "first", "second":
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        seconds = termnmt(
            "translate", line, "-q", "--model", _MODELS[0], "--langs", "en-de", threads=1
        ).seconds
        used = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        print(f"One line, {run} run: {seconds:.1f} s, and {used:.1f} s of CPU time.")


if __name__ == "__main__":
    given = arguments(__doc__).parse_args()
    cold_start(given.work)
    precisions(development_sets(given.data))
