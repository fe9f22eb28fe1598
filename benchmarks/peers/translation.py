"""Translation with terms, against CTranslate2 and Transformers' `generate` without."""

import json
import os
import tempfile
from pathlib import Path

from sacrebleu.metrics import BLEU

from common import print_table, termnmt, trained
from peers.timing import Timing, fastest, timed, timed_termnmt
from termnmt.text.files import read_lines

_LINES, _BEAM, _ROUNDS = 10_000, 4, 3
_SOURCES = "contest/dev_en.txt", "contest/test_en.txt", "tico19-en-zh/dev.en", "multi30k/train.en"


def unseen_lines(data: Path) -> list[str]:
    """Distinct lines that the contest model has not been trained on. Its dev set comes first."""
    dev, *others = (read_lines(data / name) for name in _SOURCES)
    return [
        *dev,
        *(line for line in dict.fromkeys(line for lines in others for line in lines) if line not in dev),
    ]


def main(data: Path, work: Path) -> None:
    model, _ = trained(data, work, "contest")
    lines, references = unseen_lines(data)[:_LINES], read_lines(data / "contest/dev_zh.txt")
    dictionary, cores = data / "contest/en-zh.dic", os.cpu_count() or 1
    with tempfile.TemporaryDirectory(dir=work) as folder:
        exported = Path(folder, "model")
        termnmt("export", "--model", model, "-o", exported)
        choices = [
            *({"batch_size": size, "workers": cores, "threads": 1} for size in (8, 16, 32, 64)),
            {"batch_size": 32, "workers": 1, "threads": cores},
        ]
        best = fastest(work, "ctranslate2", lines[::5], choices, model=exported, beam=_BEAM).settings
        # In turn, since a machine's speed drifts; the round with the middle ratio is shown.
        rounds = [
            (timed_termnmt(work, lines, model, dictionary), timed(work, "ctranslate2", lines, **best))
            for _ in range(_ROUNDS)
        ]
    rounds.sort(key=lambda pair: pair[0].speed / pair[1].speed)
    ours, peer = rounds[_ROUNDS // 2]
    print("termnmt / CTranslate2 by round:", *(f"{a.speed:.0f}/{b.speed:.0f}" for a, b in rounds))
    ratio = json.loads((model / "config.json").read_text())["decoding"]["length_ratio"]
    sizes = [{"batch_size": size} for size in (16, 32, 64)]
    generate = fastest(work, "same_shape", lines[::20], sizes, model=model, ratio=ratio, beam=_BEAM)

    def row(name: str, run: Timing, scored: bool = True) -> list[str]:
        bleu = BLEU(tokenize="zh").corpus_score(run.outputs[: len(references)], [references]).score
        ratios = (f"{run.speed / other.speed:.2f}×" for other in (peer, generate))
        return [name, f"{run.speed:.0f}", *ratios, f"{bleu:.2f}" * scored, f"{run.gigabytes:.2f} GB"]

    processes = ",".join(["cpu"] * cores)
    rows = [
        row("termnmt, with terms", ours),
        row(
            f"the same, `--device {processes}`",
            timed_termnmt(work, lines, model, dictionary, device=processes),
        ),
        row("the same, `--precision full`", timed_termnmt(work, lines, model, dictionary, precision="full")),
        row("termnmt, no terms", timed_termnmt(work, lines, model)),
        row("CTranslate2 int8: {workers} workers, batches of {batch_size}".format(**best), peer),
        row("`generate`: batches of {batch_size}".format(**generate.settings), generate, scored=False),
    ]
    print_table(
        [
            f"{len(lines):,} lines, beam {_BEAM}",
            "Lines/s",
            "/ CTranslate2",
            "/ `generate`",
            "Dev BLEU",
            "Peak memory",
        ],
        rows,
    )
