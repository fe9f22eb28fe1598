"""The evaluator against the official WMT results, and against the speed of sacreBLEU's command.

Usage: python benchmarks/evaluation.py DATA [--lines 100000]
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from termnmt.text.outputs import write_lines
from termnmt.text.parallel import read_pairs

EVALUATE = ["termnmt_cli", "evaluate", "--json"]
# For each output and reference: the figures as published. docs/evaluation.md explains those that differ.
OFFICIAL = {
    ("wmt25-en-zh/erlendur.jsonl", "wmt25-en-zh/documents.jsonl"): {
        "bleu": "57.03",
        "term_success": "0.8542",
    },
    ("wmt21-en-fr/en-fr.dev.txt.truecased.sgm", "wmt21-en-fr/dev.en-fr.fr.sgm"): {
        "exact_hits": "759",
        "exact_match_with_lemmas": "0.8590",
        "window_overlap_2": "0.2969",
        "window_overlap_3": "0.2907",
        "one_minus_term": "0.5976",
    },
}


def run(*command: str | Path) -> tuple[str, float, float]:
    """A module's standard output, and the wall-clock and CPU seconds that it took."""
    start, before = time.perf_counter(), os.times()
    done = subprocess.run(
        [sys.executable, "-m", *command], stdout=subprocess.PIPE, encoding="utf-8", check=True
    )
    return done.stdout, time.perf_counter() - start, sum(os.times()[2:4]) - sum(before[2:4])


def official_figures(data: Path) -> None:
    for (output, reference), figures in OFFICIAL.items():
        scores = json.loads(run(*EVALUATE, data / output, "--ref", data / reference)[0])
        print(output)
        for name, published in figures.items():
            ours = f"{scores[name]:.{len(published.partition('.')[2])}f}"
            print(
                f"  {name:<24} {ours:<8} official {published}: {'equal' if ours == published else 'differs'}"
            )


def speed(contest: Path, lines: int) -> None:
    """On training pairs in random order. The output is the reference with 15% of its characters replaced."""
    chance = random.Random(0)
    sources, references = zip(*chance.sample(read_pairs(contest / "train.txt"), lines))
    outputs = [
        "".join(c if chance.random() > 0.15 else chance.choice(line) for c in line) for line in references
    ]
    with tempfile.TemporaryDirectory() as folder:
        source, reference, output = (Path(folder, name) for name in ("source.en", "ref.zh", "output.zh"))
        for path, texts in ((source, sources), (reference, references), (output, outputs)):
            write_lines(path, texts)
        ours = run(*EVALUATE, output, "--ref", reference, "--src", source, "--terms", contest / "en-zh.dic")
        theirs = run(
            "sacrebleu", reference, "-i", output, "-tok", "zh", "-m", "bleu", "chrf", "-b", "-w", "4"
        )
    scores = json.loads(ours[0])
    same = [round(scores[name], 4) for name in ("bleu", "chrf")] == json.loads(theirs[0])
    print(f"{lines:,} lines; BLEU and chrF {'equal' if same else 'DIFFER from'} sacreBLEU's")
    print(f"  termnmt, with {scores['terms']:,} terms: {ours[1]:.1f} s ({ours[2]:.1f} s of CPU)")
    print(f"  sacreBLEU: {theirs[1]:.1f} s ({theirs[2]:.1f} s of CPU)")
    print(f"  ratio {ours[1] / theirs[1]:.2f}; target at 100,000 lines: 1.00 or less")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds contest, wmt21-en-fr and wmt25-en-zh")
    parser.add_argument("--lines", type=int, default=100_000)
    arguments = parser.parse_args()
    official_figures(arguments.data)
    speed(arguments.data / "contest", arguments.lines)
