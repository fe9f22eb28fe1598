"""What the benchmarks share: running the command, models that are trained once, and tables."""

import argparse
import json
import os
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING, Any, NamedTuple

from termnmt import __version__

if TYPE_CHECKING:
    from termnmt import Translation

# The models that several benchmarks use: the data set and the options of `termnmt train`.
MODELS = {
    "tatoeba": ("tatoeba-en-zh", "--minutes", 5),
    "contest": ("contest", "--minutes", 15),
    "contest-plain": ("contest", "--minutes", 15, "--preset", "transformer-small"),
    "contest-60": ("contest", "--minutes", 60),
    "multi30k": ("multi30k", "--langs", "en-de", "--minutes", 4),
}


class Run(NamedTuple):
    seconds: float
    gigabytes: float  # peak memory
    stdout: str


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    parser.add_argument("work", type=Path, help="a folder for models, which later runs of this version reuse")
    return parser


def finish(process: subprocess.Popen) -> float:
    """Waits for `process`, and returns its peak memory in gigabytes."""
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return usage.ru_maxrss / (1024 if sys.platform == "darwin" else 1) / 1e6


def termnmt(*options: object, threads: int | None = None) -> Run:
    environment = os.environ | ({"OMP_NUM_THREADS": str(threads)} if threads else {})
    command = [sys.executable, "-m", "termnmt_cli", *map(str, options)]
    started = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8", env=environment) as process:
        stdout = process.stdout.read() if process.stdout else ""
        gigabytes = finish(process)
    if process.returncode:
        sys.exit(f"failed: termnmt {' '.join(command[3:])}")
    return Run(time.monotonic() - started, gigabytes, stdout)


def remembered(record: Path, measure: Callable[[], object]) -> Any:
    """What `measure` returns, as JSON has it. The file `record` keeps it for this version of termnmt."""
    kept = json.loads(record.read_text()) if record.exists() else None
    if not (isinstance(kept, dict) and kept.get("version") == __version__):
        record.parent.mkdir(parents=True, exist_ok=True)
        record.write_text(json.dumps({"version": __version__, "result": measure()}))
    return json.loads(record.read_text())["result"]


def trained(
    data: Path, work: Path, name: str, *recipe: object, threads: int | None = None
) -> tuple[Path, Run]:
    """The folder of the model `name`, and the run that trained it."""
    model = work / name

    def train() -> Run:
        data_set, *options = recipe or MODELS[name]
        return termnmt(
            "train", data / str(data_set), "--model", model, "--overwrite", *options, threads=threads
        )

    return model, Run(*remembered(work / f"{name}.json", train))


def time_ratio(job: Callable[[], object], without: Callable[[], object], rounds: int = 5) -> str:
    """The two run in turn, since machines are noisy."""
    seconds: list[list[float]] = [[], []]
    for _ in range(rounds):
        for found, run in zip(seconds, (job, without)):
            started = time.monotonic()
            run()
            found.append(time.monotonic() - started)
    return f"{median(a / b for a, b in zip(*seconds)):.2f} ({median(seconds[1]):.1f} s without)"


def stuck_on_the_end(free: "Translation", placed: "Translation") -> str:
    """The Chinese text of `free`, followed by the terms of `placed` that it lacks."""
    wanted = Counter(term.target for term in placed.terms)
    return free.text + "".join(target * (count - free.text.count(target)) for target, count in wanted.items())


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    for row in [header, ["---"] * len(header), *rows]:
        print("|", " | ".join(map(str, row)), "|")
    print(flush=True)
