"""The seconds from starting to train to the end of the first step, and the peak memory of training."""

import random
import subprocess
import sys
import time
from pathlib import Path

from common import arguments, finish, print_table

COPIES = 10

# Training with the command's defaults. It prints a line after the first step, and ends five seconds later.
TRAIN = """
import sys, time
from unittest import mock
import termnmt

ends = []

def on_progress(progress):
    if not ends:
        print(flush=True)
        ends.append(time.monotonic() + 5)
    if time.monotonic() > ends[0]:
        sys.exit()

with mock.patch("termnmt.training.trainer._REPORT_SECONDS", 0):
    termnmt.train(*sys.argv[1:], overwrite=True, on_progress=on_progress)
"""


def enlarged(contest: Path, path: Path) -> Path:
    """Copies of the contest's pairs, which differ by the dictionary entry that each ends with."""
    if not path.exists():
        pairs, entries = (
            [line.split("\t")[:2] for line in (contest / name).read_text("utf-8").split("\n") if "\t" in line]
            for name in ("train.txt", "en-zh.dic")
        )
        rng = random.Random(0)
        with path.open("w", encoding="utf-8") as file:
            for source, target in pairs:
                file.writelines(f"{source} {a}\t{target}{b}\n" for a, b in rng.sample(entries, COPIES))
    return path


def first_step(data: Path, work: Path) -> tuple[float, float]:
    """Seconds and gigabytes."""
    started = time.monotonic()
    command = [sys.executable, "-c", TRAIN, str(data), str(work / "preparation")]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        stepped = process.stdout and process.stdout.readline()
        seconds = time.monotonic() - started
        gigabytes = finish(process)
    if process.returncode or not stepped:
        sys.exit(f"failed: training on {data}")
    return seconds, gigabytes


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--quick", action="store_true", help="leave out the 1.5 million pairs")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    contest = args.data / "contest"
    cases = [("26,000", args.data / "tatoeba-en-zh", ""), ("150,000", contest, "30 s")]
    if not args.quick:
        cases.append(("1,500,000", enlarged(contest, args.work / "enlarged.txt"), "11×, 4 GB"))
    runs = [first_step(data, args.work) for _, data, _ in cases]
    print_table(
        ["Pairs", "Target", "First step", "Against 150,000", "Peak memory"],
        [
            (pairs, target, f"{seconds:.1f} s", f"{seconds / runs[1][0]:.1f}×", f"{gigabytes:.2f} GB")
            for (pairs, _, target), (seconds, gigabytes) in zip(cases, runs)
        ],
    )
