"""t5-small on WMT25's English-German sentences, against Transformers' `generate`."""

import json

from sacrebleu.metrics import BLEU

from common import arguments, print_table
from peers.timing import Timing, fastest, timed, timed_termnmt
from termnmt import evaluate
from termnmt.text.files import read_lines

_MODEL, _PREFIX = "google-t5/t5-small", "translate English to German: "


def main() -> None:
    given = arguments(__doc__).parse_args()
    records = [json.loads(line) for line in read_lines(given.data / "wmt25-en-de/dev.jsonl")]
    lines, references, terms = ([record[key] for record in records] for key in ("en", "de", "proper"))

    def ours(with_terms: bool = True, precision: str = "fast", **options: object) -> Timing:
        own = terms if with_terms else None
        return timed_termnmt(
            given.work, lines, _MODEL, None, own, options, langs="en-de", precision=precision
        )

    def shares(outputs: list[str]) -> list[str]:
        scores = evaluate(outputs, references, lines, terms, langs="en-de")
        return [f"{scores.term_accuracy:.0%}", f"{scores.term_accuracy_any_form:.0%}"]

    def row(name: str, run: Timing) -> list[object]:
        bleu, speed = BLEU().corpus_score(run.outputs, [references]).score, run.speed / generate.speed
        return [name, f"{bleu:.1f}", *shares(run.outputs), run.notes.get("repaired", ""), f"{speed:.1f}×"]

    peer = {"model": _MODEL, "prefix": _PREFIX}
    generate = fastest(
        given.work, "generate", lines, [{"batch_size": size} for size in (8, 16, 32)], beam=4, **peer
    )
    rows = [
        ["the references", "", *shares(references), "", ""],
        row(
            "`generate`: batches of {batch_size}, {:.1f} lines/s".format(generate.speed, **generate.settings),
            generate,
        ),
        row("termnmt, no terms", ours(with_terms=False)),
        row("termnmt", ours()),
        row("`--precision full`", ours(precision="full")),
        row("`--exact`", ours(inflect=False)),
        *(row(f"`--strategy {name}`", ours(strategy=name)) for name in ("tag", "constrained", "placeholder")),
    ]
    print_table(["Beam 4", "BLEU", "Terms, exact", "In any form", "Repaired", "Speed"], rows)
    greedy = timed(given.work, "generate", lines, beam=1, batch_size=32, **peer), ours(False, "full", beam=1)
    same = sum(a == b for a, b in zip(greedy[0].outputs, greedy[1].outputs))
    print(f"Greedy, full precision, no terms: {same} of {len(lines)} lines equal those of `generate`.")


if __name__ == "__main__":
    main()
