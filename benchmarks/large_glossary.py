"""Time and memory for a very large glossary: python benchmarks/large_glossary.py DATA_FOLDER

The entries are the contest's dictionary, phrases drawn from its training text, and made-up words and
phrases. The lines are other sentences of that text, each matched once. Times are CPU times.
"""

import argparse
import random
import re
import resource
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from termnmt import Glossary
from termnmt.text.files import read_lines
from termnmt.text.outputs import write_lines

LINES = 40_000


def rows(dictionary: list[str], sentences: list[str], count: int) -> Iterator[str]:
    """`count` rows with distinct terms. Of those added, a fifth are new words and a tenth real phrases."""
    rng = random.Random(0)
    texts = [re.findall("[a-z]{3,}", sentence.lower()) for sentence in sentences]
    words = sorted({word for text in texts for word in text})
    phrases = [text for text in texts if len(text) > 4]
    seen = {row.partition("\t")[0] for row in dictionary}
    yield from dictionary
    while len(seen) < count:
        kind, size = rng.random(), rng.randint(2, 4)
        if kind < 0.2:
            term = rng.choice(words)[:5] + rng.choice(words)
        elif kind < 0.3:
            text = rng.choice(phrases)
            term = " ".join(text[rng.randrange(len(text) - size) :][:size])
        else:
            term = " ".join(rng.choices(words, k=size))
        if term not in seen:
            seen.add(term)
            yield term + "\t" + "".join(chr(rng.randrange(0x4E00, 0x6000)) for _ in range(size + 1))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds contest/")
    parser.add_argument("--entries", type=int, default=1_000_000)
    args = parser.parse_args()
    sentences = [line.partition("\t")[0] for line in read_lines(args.data / "contest" / "train.txt")]
    random.Random(0).shuffle(sentences)
    lines = sentences[:LINES]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "large.tsv")
        dictionary = read_lines(args.data / "contest" / "en-zh.dic")
        write_lines(path, rows(dictionary, sentences[LINES:], args.entries))
        start = time.process_time()
        glossary = Glossary.load(path, langs="en-zh")
        matcher = glossary.matcher()
        ready = time.process_time()
    matched = sum(len(matcher.match(line).requirements) for line in lines)
    speed = len(lines) / (time.process_time() - ready)
    peak = (
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    )

    words = sum(len(line.split()) for line in lines) / len(lines)
    print(f"{len(glossary):,} entries; {words:.1f} words and {matched / len(lines):.1f} matches a line")
    results = [
        ("ready", f"{ready - start:.1f} s", "15 s or less", ready - start <= 15),
        ("peak memory", f"{peak:.2f} GB", "2 GB or less", peak <= 2),
        ("matched", f"{speed:,.0f} lines/s", "20,000 or more", speed >= 20_000),
    ]
    for name, measured, target, met in results:
        print(f"{name:12} {measured:>15}   target: {target:15} {'met' if met else 'MISSED'}")
    return 0 if all(met for *_, met in results) else 1


if __name__ == "__main__":
    sys.exit(main())
