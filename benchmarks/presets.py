"""Every preset at equal time: test BLEU overall and by source length, and term accuracy."""

import json
from concurrent.futures import ThreadPoolExecutor

from common import arguments, print_table, termnmt, trained
from reference_terms import reference_terms
from termnmt import evaluate
from termnmt.evaluation.metrics import bleu_by_length
from termnmt.language.pairs import Langs
from termnmt.models.presets import PRESETS
from termnmt.text.files import read_lines
from termnmt.text.outputs import write_lines
from termnmt.text.parallel import read_corpus, read_pairs

_ON_A_LAPTOP = [name for name, preset in PRESETS.items() if preset.shape.width <= 256]
# For each data set: its languages, its presets, and the most words of a short and of a middling source.
_SETS = {
    "tatoeba-en-zh": (Langs("en", "zh"), _ON_A_LAPTOP, (5, 9)),
    "multi30k": (Langs("en", "de"), ["gru", "gru-bahdanau", "bigru-bahdanau"], (10, 15)),
}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--minutes", type=float, default=5)
    parser.add_argument("--jobs", type=int, default=1, help="runs side by side, with one thread each")
    args = parser.parse_args()
    threads = 1 if args.jobs > 1 else None
    args.work.mkdir(exist_ok=True)
    tests, terms = {}, {}
    for name, (langs, _, _) in _SETS.items():
        tests[name] = read_pairs((args.data / name / "test.en", args.data / name / f"test.{langs.target}"))
        terms[name] = reference_terms(tests[name], read_corpus(args.data / name, langs).pairs, langs)
        records = [{"source": source, "terms": own} for (source, _), own in zip(tests[name], terms[name])]
        write_lines(args.work / f"{name}.jsonl", map(json.dumps, records))

    def row(name: str, preset: str) -> list[str]:
        langs, _, edges = _SETS[name]
        recipe = name, "--langs", langs, "--preset", preset, "--minutes", args.minutes, "--device", "cpu"
        model, _ = trained(
            args.data, args.work, f"{name}-{preset}-{args.minutes:g}", *recipe, threads=threads
        )
        plain, guided = (
            termnmt("translate", file, "--model", model, "--device", "cpu", threads=threads).stdout.split(
                "\n"
            )[:-1]
            for file in (args.data / name / "test.en", args.work / f"{name}.jsonl")
        )
        sources, references = zip(*tests[name])
        buckets = bleu_by_length(plain, references, sources, langs=langs, edges=edges)
        placed = evaluate(guided, references, sources, terms[name], langs=langs, inflect=True)
        return [
            f"`{preset}`",
            f"{evaluate(plain, references, langs=langs).bleu:.1f}",
            *(f"{bucket.bleu:.1f}" for bucket in buckets),
            f"{1 - buckets[-1].bleu / max(buckets[0].bleu, 1e-9):.0%}",
            f"{placed.term_accuracy:.0%}",
            f"{json.loads(read_lines(model / 'log.jsonl')[-1])['tokens_per_second']:,.0f}",
        ]

    with ThreadPoolExecutor(args.jobs) as pool:
        tables = {name: [pool.submit(row, name, preset) for preset in _SETS[name][1]] for name in _SETS}
        for name, rows in tables.items():
            short, middling = _SETS[name][2]
            lengths = [f"≤ {short} words", f"{short + 1}–{middling}", f"> {middling}"]
            print_table([name, "BLEU", *lengths, "Fall", "Terms", "Tokens/s"], [row.result() for row in rows])


if __name__ == "__main__":
    main()
