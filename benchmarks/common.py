"""What the benchmarks share: running the command, models that are trained once, and tables."""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

# The models that several benchmarks use: the data set and the options of `termnmt train`.
MODELS = {
    "tatoeba": ("tatoeba-en-zh", "--minutes", 5),
    "contest": ("contest", "--minutes", 15),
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
    parser.add_argument("work", type=Path, help="a folder for models, which later runs reuse")
    return parser


def termnmt(*options: object, threads: int | None = None) -> Run:
    environment = os.environ | ({"OMP_NUM_THREADS": str(threads)} if threads else {})
    command = [sys.executable, "-m", "termnmt_cli", *map(str, options)]
    started = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8", env=environment) as process:
        stdout = process.stdout.read() if process.stdout else ""
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: termnmt {' '.join(command[3:])}")
    kilobytes = usage.ru_maxrss / (1024 if sys.platform == "darwin" else 1)
    return Run(time.monotonic() - started, kilobytes / 1e6, stdout)


def trained(
    data: Path, work: Path, name: str, *recipe: object, threads: int | None = None
) -> tuple[Path, Run]:
    """The folder of the model `name`, and the run that trained it."""
    model, record = work / name, work / f"{name}.json"
    if not record.exists():
        data_set, *options = recipe or MODELS[name]
        run = termnmt(
            "train", data / str(data_set), "--model", model, "--overwrite", *options, threads=threads
        )
        record.write_text(json.dumps(run))
    return model, Run(*json.loads(record.read_text()))


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    for row in [header, ["---"] * len(header), *rows]:
        print("|", " | ".join(map(str, row)), "|")
    print(flush=True)
