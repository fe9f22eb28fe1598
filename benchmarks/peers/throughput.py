"""Target tokens a second in training, with the same shape, subwords and batch size for all."""

import json
from collections.abc import Sequence
from itertools import pairwise, takewhile
from pathlib import Path
from statistics import median
from typing import NamedTuple

import msgspec

from common import print_table, remembered, trained
from peers.eole_toolkit import Eole
from peers.joeynmt_toolkit import BucketedJoeyNMT, JoeyNMT
from peers.toolkit import DATA_SET, Recipe, Toolkit
from termnmt.models.presets import Shape, TransformerShape
from termnmt.text.files import read_lines
from termnmt.text.outputs import write_lines
from termnmt.text.parallel import Pair, read_corpus

_BATCH_TOKENS, _DROPOUT, _REPORT_STEPS = 2048, 0.1, 5
_WARM_SECONDS, _STEADY_SECONDS = 5, 25
_TERMNMT_MINUTES = 0.7  # with its preparation and calibration


class Speed(NamedTuple):
    tokens_per_second: float  # the median between reports
    gigabytes: float


class Throughput(NamedTuple):
    data: Path
    work: Path
    name: str  # of the shape, for the files in `work`
    shape: Shape

    def of_termnmt(self, precision: str) -> Speed:
        def tokens(entry: dict) -> float:
            return entry["seconds"] * entry["tokens_per_second"]  # the log's speed is the mean so far

        model, gigabytes = self._trained(precision)
        log = [json.loads(line) for line in read_lines(model / "log.jsonl")]
        speeds = [
            (tokens(end) - tokens(start)) / (end["seconds"] - start["seconds"])
            for start, end in pairwise(log)
            if end["seconds"] > max(start["seconds"], _WARM_SECONDS)
            and start["dev_bleu"] is None  # the peers do not validate either
        ]
        return Speed(median(speeds), gigabytes)

    def of_peer(self, kind: type[Toolkit], bf16: bool = False) -> Speed:
        folder = self.work / self._run_name(f"{kind.__name__.lower()}-{'bf16' if bf16 else 'fp32'}")
        recipe = Recipe(self.shape, _BATCH_TOKENS, _DROPOUT, report_steps=_REPORT_STEPS, bf16=bf16)

        def measure() -> Speed:
            toolkit = kind(self.work, folder, recipe)
            with toolkit.training(self._pairs()) as reports:
                warm = next(reports).seconds + _WARM_SECONDS
                kept = takewhile(lambda report: report.seconds < warm + _STEADY_SECONDS, reports)
                speeds = [report.tokens_per_second for report in kept if report.seconds > warm]
            return Speed(median(speeds), toolkit.gigabytes)

        return Speed(*remembered(folder.with_suffix(".json"), measure))

    def _run_name(self, runner: str) -> str:
        return f"peers/speed-{self.name}-{runner}"

    def _trained(self, precision: str) -> tuple[Path, float]:
        name = self._run_name(f"termnmt-{precision}")
        settings = {"precision": precision, "batch_tokens": _BATCH_TOKENS, "dropout": _DROPOUT}
        shape = msgspec.to_builtins(self.shape)
        settings |= {f"model.{key}": value for key, value in shape.items() if not isinstance(value, dict)}
        config = self.work / f"{name}.toml"
        config.parent.mkdir(parents=True, exist_ok=True)
        write_lines(config, (f"{key} = {json.dumps(value)}" for key, value in settings.items()))
        options = ("--config", config, "--minutes", _TERMNMT_MINUTES, "--device", "cpu")
        model, run = trained(self.data, self.work, name, DATA_SET, *options)
        return model, run.gigabytes

    def _pairs(self) -> list[Pair]:
        """The training pairs, as the numbers of termnmt's subwords."""
        # Imported late, since a child's peak memory is never reported as less than its parent's.
        import torch

        from termnmt.models.folder import SavedModel

        def spelt(pieces: Sequence[int]) -> str:
            return " ".join(map(str, pieces))

        vocabulary = SavedModel.load(self._trained("bf16")[0], torch.device("cpu")).vocabulary
        return [
            (spelt(vocabulary.encode_source(" " + source)), spelt(vocabulary.encode_target(target)))
            for source, target in read_corpus(self.data / DATA_SET).pairs
        ]


def print_speeds(throughput: Throughput) -> None:
    """Eole takes part only with a Transformer."""
    ours = {f"termnmt in {precision}": throughput.of_termnmt(precision) for precision in ("bf16", "fp32")}
    peers = {
        "JoeyNMT": throughput.of_peer(JoeyNMT),
        "JoeyNMT, its file sorted into batches": throughput.of_peer(BucketedJoeyNMT),
    }
    if isinstance(throughput.shape, TransformerShape):
        peers["Eole in bf16"] = throughput.of_peer(Eole, bf16=True)
        peers["Eole in fp32"] = throughput.of_peer(Eole)
    rows = []
    for name, (speed, gigabytes) in (ours | peers).items():
        ratios = (f"{own.tokens_per_second / speed:.1f}×" if name in peers else "" for own in ours.values())
        rows.append([name, f"{speed:,.0f}", *ratios, f"{gigabytes:.2f} GB"])
    header = [str(throughput.shape), "Target tokens/s", *(f"{name} / this" for name in ours), "Peak memory"]
    print_table(header, rows)
