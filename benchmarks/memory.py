"""A translation memory: what it adds to BLEU, and its speed and size."""

import csv
import random
import resource
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein
from sacrebleu import BLEU

from common import arguments, print_table, trained
from termnmt import Memory, Translator
from termnmt.text.files import read_parallel
from termnmt.text.parallel import Pair, read_corpus

_CLOSE = 0.7


def copied_matches(lines: Sequence[str], pairs: Sequence[Pair]) -> list[str | None]:
    """The best close match's target, by brute force over the words between spaces. It uses no index."""
    codes: dict[str, str] = {}

    def coded(text: str) -> str:
        return "".join(codes.setdefault(word, chr(len(codes))) for word in text.split())

    sources = [coded(source) for source, _ in pairs]
    scorer = Levenshtein.normalized_similarity
    found = (
        process.extractOne(coded(line), sources, scorer=scorer, score_cutoff=_CLOSE - 1e-6) for line in lines
    )
    return [best and pairs[best[2]][1] for best in found]


def quality(folder: Path, pairs: Sequence[Pair], model: Path) -> None:
    lines, references = read_parallel(folder / "dev.en", folder / "dev.zh")
    translator, copied = Translator.load(model), copied_matches(lines, pairs)
    alone, helped = (translator.translate(lines, memory=memory) for memory in (None, Memory(pairs)))
    systems = [one.text for one in alone], copied, [one.text for one in helped]

    def row(name: str, chosen: Sequence[int], target: str) -> list[object]:
        wanted = [[references[n] for n in chosen]]
        texts = ([system[n] for n in chosen] for system in systems)
        scores = (
            "" if None in own else f"{BLEU(tokenize='zh').corpus_score(own, wanted).score:.1f}"
            for own in texts
        )
        return [name, len(chosen), *scores, target]

    numbers = range(len(lines))
    print_table(
        ["Lines", "Count", "Model alone", "Copied match", "With the memory", "Target"],
        [
            row("with a match of 70% or more", [n for n in numbers if copied[n]], "2 above both; aim 6"),
            row("the others", [n for n in numbers if not copied[n]], "no loss"),
            row("all", numbers, ""),
        ],
    )
    unmatched = [a.text == b.text for a, b in zip(alone, helped) if not b.memory]
    print(f"Unchanged: {sum(unmatched)} of the {len(unmatched)} lines for which the memory found nothing.\n")


def write_enlarged(pairs: Sequence[Pair], size: int, path: Path) -> None:
    """The pairs, and then copies of them in which a third of the source's words are drawn anew."""
    rng, words = random.Random(1), [word for source, _ in pairs for word in source.split()]
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter="\t")
        for number in range(size):
            source, target = pairs[number % len(pairs)]
            if number >= len(pairs):
                source = " ".join(rng.choice(words) if rng.random() < 1 / 3 else w for w in source.split())
            writer.writerow((source, target))


def speed(path: Path, lines: Sequence[str]) -> list[str]:
    """CPU time and peak memory, to be run in a process of its own."""
    started = time.process_time()
    memory = Memory.load(path, langs="en-zh")
    ready = time.process_time()
    for line in lines:
        memory.lookup(line)
    rate = len(lines) / (time.process_time() - ready)
    gigabytes = (
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1024 if sys.platform == "darwin" else 1) / 1e6
    )
    return [f"{ready - started:.1f} s", f"{rate:,.0f}", f"{gigabytes:.2f} GB"]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--model", type=Path, help="in place of one that is trained for 5 minutes")
    parser.add_argument("--only", choices=("speed", "quality"))
    given = parser.parse_args()
    folder = given.data / "software-en-zh"
    pairs = read_corpus(folder / "train.tsv.gz", "en-zh").pairs
    if given.only != "quality":
        given.work.mkdir(parents=True, exist_ok=True)
        [lines], path, rows = read_parallel(folder / "dev.en"), given.work / "memory.tsv", []
        for size, target in (80_000, "3 s, 500 a second"), (1_000_000, "40 s, 2 GB"):
            write_enlarged(pairs, size, path)
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                rows.append([f"{size:,}", *pool.submit(speed, path, lines).result(), target])
            path.unlink()
        print_table(["Pairs", "Ready in", "Look-ups a second", "Peak memory", "Target"], rows)
    if given.only != "speed":
        recipe = "software-en-zh/train.tsv.gz", "--langs", "en-zh", "--minutes", 5
        quality(folder, pairs, given.model or trained(given.data, given.work, "software", *recipe)[0])


if __name__ == "__main__":
    main()
