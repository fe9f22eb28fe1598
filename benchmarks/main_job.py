"""Train, translate and score on real data, through the command and the API, against the project's targets."""

from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from sacrebleu.metrics.bleu import BLEU, BLEUScore

from common import arguments, print_table, stuck_on_the_end, termnmt, time_ratio, trained
from termnmt import Glossary, Translator, evaluate
from termnmt.results import Tally
from termnmt.text.files import read_lines


def term_gain(translator: Translator, folder: Path) -> str:
    lines, references = read_lines(folder / "dev.en"), read_lines(folder / "dev.zh")
    placed = translator.translate(lines, Glossary.load(folder / "terms.csv", langs=translator.langs))
    stuck = list(map(stuck_on_the_end, translator.translate(lines), placed))
    ours, theirs = (evaluate(outputs, references).bleu for outputs in (placed, stuck))
    return f"{ours - theirs:+.2f} ({ours:.2f} against {theirs:.2f})"


def main() -> None:
    args = arguments(__doc__).parse_args()
    tatoeba, contest, tico = (args.data / name for name in ("tatoeba-en-zh", "contest", "tico19-en-zh"))
    rows: list[tuple[str, str, object]] = []

    def scores(
        translator: Translator, source: Path, reference: Path, terms: Any = None, **options: Any
    ) -> BLEUScore:
        outputs = [result.text for result in translator.translate(read_lines(source), terms, **options)]
        return BLEU(tokenize="zh").corpus_score(outputs, [read_lines(reference)])

    # First, since a child's peak memory starts at its parent's.
    model, run = trained(args.data, args.work, "tatoeba")
    contest_model, training = trained(args.data, args.work, "contest")
    translating = termnmt(
        "translate", contest / "test_en.txt", "--model", contest_model, "--terms", contest / "en-zh.dic"
    )

    score = scores(Translator.load(model), tatoeba / "test.en", tatoeba / "test.zh").score
    rows.append(("`tatoeba-en-zh`, 5 minutes: test BLEU", "43", f"{score:.2f} ({run.seconds:.0f} s)"))

    model = contest_model
    translator, dictionary = Translator.load(model), Glossary.load(contest / "en-zh.dic")
    dev = partial(scores, translator, contest / "dev_en.txt", contest / "dev_zh.txt")
    plain = dev()
    rows += [
        ("`contest`, 15 minutes: dev BLEU", "19.5", f"{plain.score:.2f} ({training.seconds:.0f} s)"),
        ("Its length over the reference's", "0.96", f"{plain.sys_len / plain.ref_len:.3f}"),
        ("The same in whole sentences", "at most 0.3 lower", f"{dev(clause_pieces=1000).score:.2f}"),
        ("The same with the dictionary as given", "", f"{dev(dictionary).score:.2f}"),
        (
            "`tico19-en-zh`: BLEU with its terms, over that with them stuck on the end",
            "+2",
            term_gain(translator, tico),
        ),
    ]

    for name, source, glossary in [
        ("contest dev", contest / "dev_en.txt", contest / "en-zh.dic"),
        ("contest test", contest / "test_en.txt", contest / "en-zh.dic"),
        ("`tico19-en-zh`", tico / "dev.en", tico / "terms.csv"),
    ]:
        lines, terms, tally = read_lines(source), Glossary.load(glossary), Tally()
        results = translator.translate(lines, terms)
        for result in results:
            tally.add(result)
        outputs = [result.text for result in results]
        accuracy = evaluate(outputs, outputs, lines, terms).term_accuracy
        measured = f"{accuracy:.1%} of {tally.statuses.total():,}; {tally.statuses['repaired']} repaired"
        rows.append((f"Terms in the output, {name}", "100%; 0.5% repaired", measured))

    test = contest / "test_en.txt"
    lines = read_lines(test)
    ratio = time_ratio(lambda: translator.translate(lines, dictionary), lambda: translator.translate(lines))
    rows.append(("Time with terms / without, contest test, API", "1.15", ratio))
    command, terms_option = ("translate", test, "--model", model), ("--terms", contest / "en-zh.dic")
    rows.append(
        (
            "The same, whole command",
            "1.15",
            time_ratio(lambda: termnmt(*command, *terms_option), lambda: termnmt(*command)),
        )
    )

    lines = read_lines(contest / "dev_en.txt")
    runs = [[r.text for r in translator.translate(lines, dictionary, batch_size=size)] for size in (1, 7, 64)]
    same = sum(len(set(texts)) == 1 for texts in zip(*runs)) / len(lines)
    rows.append(("Lines identical at batch sizes 1, 7 and 64, contest dev", "99.5%", f"{same:.1%}"))
    rows.append(("Peak memory, training on `contest`", "3 GB", f"{training.gigabytes:.2f} GB"))
    rows.append(("Peak memory, translating its test file", "1 GB", f"{translating.gigabytes:.2f} GB"))
    rows.append(("`termnmt --help`", "0.2 s", f"{median(termnmt('--help').seconds for _ in range(5)):.2f} s"))
    print_table(["What", "Target", "Measured"], rows)


if __name__ == "__main__":
    main()
