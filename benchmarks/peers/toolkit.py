"""What the training toolkits have in common: a recipe, and a training process that can be watched."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import ClassVar, NamedTuple

from common import finish
from peers.environment import peer_python
from termnmt.models.presets import Shape
from termnmt.text.outputs import write_lines
from termnmt.text.parallel import Pair

DATA_SET = "tatoeba-en-zh"
BEAM = 4
LONGEST_OUTPUT = 60  # pieces
SIDES = ("source", "target")
# Makes glibc keep freed memory, which spares the toolkits page faults at every step.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**30), "MALLOC_TRIM_THRESHOLD_": str(2**32)}


class Recipe(NamedTuple):
    shape: Shape
    batch_tokens: int
    dropout: float
    rate: float = 0.001  # at its peak; it then falls with the square root of the step
    warmup_steps: int = 200
    label_smoothing: float = 0.1
    report_steps: int = 10
    # Only Eole has these.
    bf16: bool = False
    rotary: bool = False  # positions, in place of sinusoids
    dropout_from: int = 0  # the step; dropout costs time, and helps only once the data recur

    @property
    def initial_deviation(self) -> float:
        """Xavier's leaves embeddings faint beside the positions, and they learn more slowly."""
        return 0.8 / self.shape.width**0.5


class Report(NamedTuple):
    step: int
    seconds: float  # since the toolkit was started, without pauses
    tokens_per_second: float  # target tokens without padding, since the last report


class Toolkit(ABC):
    """One training run in `folder`. All text is in pieces, with spaces between them."""

    package: ClassVar[str]
    module: ClassVar[str]  # its command, for `python -m`
    report_line: ClassVar[re.Pattern[str]]  # with the groups `step` and `speed`

    def __init__(self, work: Path, folder: Path, recipe: Recipe) -> None:
        self.folder, self.recipe = folder.resolve(), recipe
        self.gigabytes = 0.0  # peak memory, known once training has ended
        self._python = peer_python(work, self.package)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)

    @abstractmethod
    def prepare(self, pairs: Sequence[Pair], checkpoints: bool) -> list[object]:
        """Writes data and settings, and returns the arguments that train without end.

        With `checkpoints`, one is saved straight after each report.
        """

    @abstractmethod
    def translate(self, step: int, lines: Sequence[str]) -> list[str]:
        """Beam search with the checkpoint of `step`."""

    @contextmanager
    def training(self, pairs: Sequence[Pair], checkpoints: bool = False) -> Iterator[Iterator[Report]]:
        """Trains until the block is left."""
        command = self._command(self.prepare(pairs, checkpoints))
        self._started = time.monotonic()
        with subprocess.Popen(
            command,
            cwd=self.folder,
            env=os.environ | _KEEP_MEMORY,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        ) as self._process:
            try:
                yield self._reports()
            finally:
                self._process.kill()
                if self._process.returncode is None:
                    self.gigabytes = finish(self._process)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Stops the training process and its clock."""
        self._process.send_signal(signal.SIGSTOP)
        stopped = time.monotonic()
        yield
        self._started += time.monotonic() - stopped
        self._process.send_signal(signal.SIGCONT)

    def _reports(self) -> Iterator[Report]:
        path = self.folder / "training.log"
        with path.open("w", encoding="utf-8", buffering=1) as log:
            for line in self._process.stdout or ():
                log.write(line)
                if found := self.report_line.search(line):
                    yield Report(int(found["step"]), time.monotonic() - self._started, float(found["speed"]))
        sys.exit(f"{self.package} stopped training; see {path}")

    def _command(self, arguments: Sequence[object]) -> list[str]:
        return [str(self._python), "-X", "utf8", "-m", self.module, *map(str, arguments)]

    def _run(self, *arguments: object, stdin: str = "") -> str:
        done = subprocess.run(
            self._command(arguments), cwd=self.folder, input=stdin, capture_output=True, encoding="utf-8"
        )
        return sys.exit(done.stderr) if done.returncode else done.stdout

    def _write_pairs(self, name: str, pairs: Sequence[Pair]) -> None:
        for side, lines in zip(SIDES, zip(*pairs)):
            write_lines(self.folder / f"{name}.{side}", lines)

    def _write_settings(self, name: str, settings: dict) -> Path:
        path = self.folder / f"{name}.yaml"
        path.write_text(json.dumps(settings, indent=1))  # JSON is YAML
        return path
