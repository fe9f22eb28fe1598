"""Translation with terms, against CTranslate2 without. Both get the same weights and the same segments."""

import json
import os
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path
from statistics import median
from typing import Any

from sacrebleu.metrics import BLEU

from common import print_table, termnmt, trained
from peers.timing import Timing, fastest, timed, timed_termnmt
from termnmt.text.files import read_lines

PARTS = "translation", "t5"

_LINES, _BEAMS, _ROUNDS = 2000, (1, 2, 4), 3
_T5, _T5_PREFIX = "google-t5/t5-small", "translate English to German: "
_CORES = os.cpu_count() or 1


def unseen_lines(data: Path) -> list[str]:
    """Long lines that the contest models have not been trained on. The contest's dev set comes first."""
    names = "contest/dev_en.txt", "contest/test_en.txt", "tico19-en-zh/dev.en"
    return list(islice(chain.from_iterable(read_lines(data / name) for name in names), _LINES))


class Segments:
    """What termnmt cuts lines into. The peer gets them ready, so its time includes no cutting or joining."""

    def __init__(self, model: Path | str, lines: Sequence[str], langs: str) -> None:
        from termnmt.config import TranslateOptions
        from termnmt.engines.loading import load_engine
        from termnmt.pipeline.annotate import annotate
        from termnmt.pipeline.segment import segment_line
        from termnmt.terms.glossary import match_lines

        engine, options = load_engine([model], langs, "cpu", "full"), TranslateOptions()
        matched = zip(lines, match_lines(lines, None, engine.langs, None, options.protection))
        self._sources = [annotate(line, engine.langs, options, engine) for line in matched]
        self._parts = [segment_line(source, engine, options) for source in self._sources]
        self._language = engine.langs.target
        self.texts = [part.segment.text for parts in self._parts for part in parts]

    def joined(self, run: Timing) -> Timing:
        from termnmt.pipeline.join import Piece, join_line

        outputs = iter(run.outputs)
        pieces = ([Piece(p.span, next(outputs).strip(), 0, p.is_fixed) for p in own] for own in self._parts)
        lines = (join_line(s.tagged.text, own, self._language) for s, own in zip(self._sources, pieces))
        return run._replace(outputs=[text for text, _ in lines])


def _best_peer(work: Path, segments: Segments, **settings: Any) -> Callable[[], Timing]:
    """A run of CTranslate2 with the fastest of several ways to batch."""
    choices = [
        *({"batch_size": size, "workers": _CORES, "threads": 1} for size in (8, 16, 32, 64, 128)),
        {"batch_size": 32, "workers": 1, "threads": _CORES},
    ]
    best = fastest(work, "ctranslate2", segments.texts[::2], choices, **settings).settings
    return lambda: segments.joined(timed(work, "ctranslate2", segments.texts, **best))


def _race(runners: dict[Any, Callable[[], Timing]]) -> dict[Any, Timing]:
    """They take turns, since a machine's speed drifts, and each gets its median time."""
    rounds = [[run() for run in runners.values()] for _ in range(_ROUNDS)]
    return {
        name: runs[0]._replace(seconds=median(run.seconds for run in runs))
        for name, runs in zip(runners, zip(*rounds))
    }


def _print_race(runs: dict[tuple[str, int], Timing], bleu: Callable[[Timing], float]) -> None:
    rows = [
        [
            name + " in batches of {batch_size}".format(**run.settings) if name == "CTranslate2" else name,
            beam,
            f"{run.speed:.0f}",
            f"{run.speed / runs['CTranslate2', beam].speed:.2f}×",
            f"{bleu(run):.2f}",
            f"{run.gigabytes:.2f} GB",
        ]
        for (name, beam), run in runs.items()
    ]
    print_table(["", "Beam", "Lines/s", "/ CTranslate2", "BLEU", "Peak memory"], rows)


def trained_models(data: Path, work: Path) -> None:
    (plain, _), (default, _) = (trained(data, work, name) for name in ("contest-plain", "contest"))
    lines, references = unseen_lines(data), read_lines(data / "contest/dev_zh.txt")
    segments, ours = (
        Segments(plain, lines, "en-zh"),
        {"the same weights": plain, "the default model": default},
    )
    with tempfile.TemporaryDirectory(dir=work) as folder:
        termnmt("export", "--model", plain, "-o", exported := Path(folder, "model"))
        runners: dict[tuple[str, int], Callable[[], Timing]] = {}
        for beam in _BEAMS:
            runners["CTranslate2", beam] = _best_peer(work, segments, model=exported, beam=beam)
            for name, model in ours.items():
                job = work, lines, model, data / "contest/en-zh.dic"
                runners[f"termnmt, {name}", beam] = partial(timed_termnmt, *job, options={"beam": beam})
        runs = _race(runners)

    def bleu(run: Timing) -> float:
        return BLEU(tokenize="zh").corpus_score(run.outputs[: len(references)], [references]).score

    _print_race(runs, bleu)
    for beam in _BEAMS:
        peer = runs["CTranslate2", beam]
        as_good = {
            key: run for key, run in runs.items() if key[0] != "CTranslate2" and bleu(run) >= bleu(peer)
        }
        if best := max(as_good, key=lambda key: as_good[key].speed, default=None):
            print(f"At CTranslate2's BLEU with beam {beam}: {best}, {as_good[best].speed / peer.speed:.2f}×")


def t5_small(data: Path, work: Path) -> None:
    from ctranslate2.converters import TransformersConverter
    from huggingface_hub import hf_hub_download

    records = [json.loads(line) for line in read_lines(data / "wmt25-en-de/dev.jsonl")]
    lines, references, terms = ([record[key] for record in records] for key in ("en", "de", "proper"))
    ours = partial(timed_termnmt, work, lines, _T5, langs="en-de")
    with tempfile.TemporaryDirectory(dir=work) as folder:
        TransformersConverter(_T5).convert(folder, quantization="int8", force=True)
        for side in "source", "target":
            Path(folder, f"{side}.spm").write_bytes(Path(hf_hub_download(_T5, "spiece.model")).read_bytes())
        segments = Segments(_T5, lines, "en-de")
        peer = _best_peer(work, segments, model=folder, beam=4, prefix=_T5_PREFIX, suffix=["</s>"])
        runs = _race(
            {
                ("CTranslate2", 4): peer,
                ("termnmt, with terms", 4): partial(ours, terms=terms),
                ("termnmt, with terms and no draft", 4): partial(
                    ours, terms=terms, options={"strategy": "tag"}
                ),
                ("termnmt, no terms", 4): ours,
            }
        )
    _print_race(runs, lambda run: BLEU().corpus_score(run.outputs, [references]).score)
