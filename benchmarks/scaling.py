"""Every command on one line and on many, through the command and through Python."""

import re
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

from common import arguments, print_table, termnmt, trained
from peers.translation import unseen_lines
from termnmt import Glossary
from termnmt.text.files import read_lines
from termnmt.text.outputs import write_lines
from termnmt.text.parallel import read_pairs

_SIZES = 1, 10_000, 100_000


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def commands(folder: Path, model: Path, dictionary: Path) -> dict[str, tuple[object, ...]]:
    source, target, pairs, out = (folder / name for name in ("text.en", "text.zh", "pairs.txt", "out"))
    return {
        "translate": ("translate", source, "--model", model, "--terms", dictionary, "-o", out),
        "evaluate": ("evaluate", target, "--ref", target, "--src", source, "--terms", dictionary),
        "terms match": ("terms", "match", dictionary, source),
        "terms convert": (
            "terms",
            "convert",
            folder / "terms.tsv",
            "-o",
            folder / "terms.csv",
            "--langs",
            "en-zh",
        ),
        "terms check": ("terms", "check", folder / "terms.tsv", "--langs", "en-zh"),
        "terms extract": ("terms", "extract", pairs, "-o", folder / "found.tsv", "--langs", "en-zh"),
        "data stats": ("data", "stats", pairs, "--langs", "en-zh"),
    }


def lock_share(command: tuple[object, ...], folder: Path) -> float:
    """The share of the CPU's samples in which a translating thread holds the interpreter lock."""
    counts = []
    for only in [], ["--gil"]:
        spy = [Path(sys.executable).with_name("py-spy"), "record", "--nonblocking", "-f", "raw", *only]
        run = [*spy, "-o", folder / "samples", "--", sys.executable, "-m", "termnmt_cli", *command, "--quiet"]
        subprocess.run(list(map(str, run)), stdout=subprocess.DEVNULL, check=False)  # it may fail as it exits
        stacks = (line.rpartition(" ") for line in read_lines(folder / "samples"))
        counts.append(sum(int(n) for stack, _, n in stacks if re.search(r"\bstream \(|beam_search", stack)))
    return counts[1] / counts[0]


def main() -> None:
    given = arguments(__doc__).parse_args()
    model, _ = trained(given.data, given.work, "contest")
    dictionary, folder = given.data / "contest/en-zh.dic", given.work / "scaling"
    folder.mkdir(exist_ok=True)
    # Evenly spread, so that every size has the same mixture of short and long lines.
    pairs, cells = list(dict(read_pairs(given.data / "contest/train.txt")).items()), {}
    for size in _SIZES:
        chosen = [pairs[place * len(pairs) // size] for place in range(size)]
        write_lines(folder / "text.en", (source for source, _ in chosen))
        write_lines(folder / "text.zh", (target for _, target in chosen))
        write_lines(folder / "pairs.txt", map("\t".join, chosen))
        write_lines(folder / "terms.tsv", (f"part {n}\t零件{n}" for n in range(size)))
        for name, command in commands(folder, model, dictionary).items():
            run = termnmt(*command, "--quiet")
            cells.setdefault(name, []).append(f"{run.seconds:.1f} s, {run.gigabytes:.2f} GB")
    print_table(
        ["Lines or entries", *(f"{size:,}" for size in _SIZES)], [[f"`{n}`", *c] for n, c in cells.items()]
    )

    long_lines = folder / "long.en"
    write_lines(long_lines, unseen_lines(given.data))
    share = lock_share(("translate", long_lines, "--model", model, "--terms", dictionary), folder)
    print(f"Share of the CPU time under the interpreter lock: {share:.0%}")

    # Late, since a child's peak memory starts at its parent's.
    from termnmt import Translator, evaluate

    translator, glossary = Translator.load(model), Glossary.load(dictionary)
    lines = [line for line in read_lines(given.data / "contest/test_en.txt") if 18 <= len(line.split()) <= 22]
    each = sorted(seconds(partial(translator.translate, [line], glossary)) for line in lines)
    print(f"One line of about 20 words: {median(each) * 1e3:.0f} ms; the slowest, {each[-1] * 1e3:.0f} ms")
    sources, targets = (list(side) for side in zip(*chosen))
    calls = {
        "Translator.translate": lambda: translator.translate(sources, glossary),
        "evaluate": lambda: evaluate(targets, targets, sources, glossary),
        "Glossary.match": lambda: list(map(glossary.match, sources)),
    }
    print_table(
        ["Python", f"{len(sources):,} lines"], [[f"`{n}`", f"{seconds(c):.1f} s"] for n, c in calls.items()]
    )


if __name__ == "__main__":
    main()
