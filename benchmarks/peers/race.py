"""The wall-clock time that termnmt and the peers take to reach a test BLEU."""

import sys
import time
from bisect import bisect_left
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from sacrebleu.metrics import BLEU

from common import remembered, termnmt, trained
from peers.subwords import Subwords
from peers.toolkit import BEAM, DATA_SET, Recipe, Report, Toolkit
from termnmt.text.files import read_lines, split_lines
from termnmt.text.outputs import write_lines
from termnmt.text.parallel import read_corpus

_SOURCE_PIECES, _TARGET_PIECES = 3000, 3500  # of the peers
_SCORING_SECONDS = 30
# termnmt's --minutes
_BUDGETS = 0.13, 0.155, 0.18, 0.21, 0.25, 0.29, 0.33, 0.4, 0.5, 0.65, 0.8, 1, 1.5, 2, 3, 5, 8, 12, 20


class Finish(NamedTuple):
    seconds: float
    bleu: float  # below the goal if time ran out
    gigabytes: float


class Race(NamedTuple):
    data: Path
    work: Path
    goal: float
    most_minutes: float

    def run_termnmt(self) -> Finish:
        """Its schedule fits itself to the budget, so each budget is a run of its own."""
        for minutes in _BUDGETS:
            name = f"peers/race-termnmt-{minutes:g}"
            model, run = trained(self.data, self.work, name, DATA_SET, "--minutes", minutes)
            output = termnmt("translate", self._folder / "test.en", "--model", model, "--beam", BEAM).stdout
            bleu = self._bleu(split_lines(output), "termnmt", run.seconds)
            if bleu >= self.goal or minutes >= self.most_minutes:
                break
        return Finish(run.seconds, bleu, run.gigabytes)

    def run_peer(self, kind: type[Toolkit], recipe: Recipe) -> Finish:
        folder = self.work / "peers" / f"race-{kind.package}"
        record = folder.with_name(f"{folder.name}-{self.goal:g}-{self.most_minutes:g}.json")
        return Finish(*remembered(record, lambda: self._train(kind(self.work, folder, recipe))))

    def _train(self, toolkit: Toolkit) -> Finish:
        sources, targets = zip(*read_corpus(self._folder).pairs)
        started = time.monotonic()
        source, target = Subwords(sources, _SOURCE_PIECES), Subwords(targets, _TARGET_PIECES)
        pairs = list(zip(source.split(sources), target.split(targets)))
        subword_seconds = time.monotonic() - started
        test = source.split(read_lines(self._folder / "test.en"))

        @cache
        def bleu(checkpoint: Report) -> float:
            outputs = target.join(toolkit.translate(checkpoint.step, test))
            write_lines(toolkit.folder / f"test-{checkpoint.step}.txt", outputs)
            return self._bleu(outputs, toolkit.package, checkpoint.seconds)

        recent: list[Report] = []  # checkpoints after the last that fell short
        due = _SCORING_SECONDS
        with toolkit.training(pairs, checkpoints=True) as reports:
            for report, _ in pairwise(reports):  # a checkpoint is whole once the next report is out
                last = report._replace(seconds=report.seconds + subword_seconds)
                recent.append(last)
                out_of_time = last.seconds >= 60 * self.most_minutes
                if last.seconds >= due or out_of_time:
                    with toolkit.paused():
                        if bleu(last) >= self.goal or out_of_time:
                            break
                    recent, due = [], last.seconds + _SCORING_SECONDS
        if bleu(last) >= self.goal:  # the peer is not charged for the wait until it was scored
            last = recent[bisect_left(recent, self.goal, hi=len(recent) - 1, key=bleu)]
        return Finish(last.seconds, bleu(last), toolkit.gigabytes)

    @property
    def _folder(self) -> Path:
        return self.data / DATA_SET

    def _bleu(self, outputs: Sequence[str], runner: str, seconds: float) -> float:
        references = read_lines(self._folder / "test.zh")
        if len(outputs) != len(references):
            sys.exit(f"{runner} gave {len(outputs)} lines for {len(references)}")
        score = BLEU(tokenize="zh").corpus_score(outputs, [references])
        print(f"{runner} after {seconds:.0f} s: {score}", file=sys.stderr)
        return score.score
