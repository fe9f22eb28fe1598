"""Training against JoeyNMT and Eole: the time to a test BLEU, and target tokens a second."""

from collections.abc import Collection
from pathlib import Path

from common import print_table
from peers.eole_toolkit import Eole
from peers.joeynmt_toolkit import BucketedJoeyNMT
from peers.race import Finish, Race
from peers.throughput import Throughput, print_speeds
from peers.toolkit import Recipe
from termnmt.models.presets import PRESETS, TransformerShape

PARTS = ("race", "speed")
GOAL, MOST_MINUTES = 28.0, 12.0
_SHAPE = TransformerShape(width=128, feed_forward=512, encoder_layers=2, decoder_layers=2)
_RECIPE = Recipe(_SHAPE, batch_tokens=1024, dropout=0.1, rate=0.003, report_steps=100)
# The toolkit, its settings, and the ratio that termnmt must reach.
_RACERS = {
    "JoeyNMT": (BucketedJoeyNMT, _RECIPE, 6),
    "Eole": (Eole, _RECIPE._replace(bf16=True, rotary=True, dropout_from=1000), 3),
}


def print_race(race: Race) -> None:
    ours = race.run_termnmt()

    def row(name: str, finish: Finish, target: str = "") -> list[str]:
        late = "over " * (finish.bleu < race.goal)
        ratio = f"{late}{finish.seconds / ours.seconds:.1f}×" if target and ours.bleu >= race.goal else ""
        seconds = f"{late}{finish.seconds:.0f}"
        return [name, seconds, ratio, target, f"{finish.bleu:.1f}", f"{finish.gigabytes:.2f} GB"]

    rows = [row("termnmt", ours)]
    for name, (kind, recipe, target) in _RACERS.items():
        rows.append(row(name, race.run_peer(kind, recipe), f"{target}×"))
    print_table(
        [f"To test BLEU {race.goal:g}", "Seconds", "/ termnmt", "Target", "BLEU", "Peak memory"], rows
    )


def main(
    data: Path,
    work: Path,
    only: Collection[str] = PARTS,
    bleu: float = GOAL,
    most_minutes: float = MOST_MINUTES,
) -> None:
    if "race" in only:
        print_race(Race(data, work, bleu, most_minutes))
    if "speed" in only:
        print_speeds(Throughput(data, work, "transformer-small", PRESETS["transformer-small"].shape))
