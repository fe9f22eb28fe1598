"""Train, translate and score on real data, through the command and the API, against the project's targets."""

import time
from collections.abc import Callable
from statistics import median

from common import arguments, print_table, termnmt, trained
from termnmt import Glossary, Translator, evaluate
from termnmt.results import Tally
from termnmt.text.files import read_lines


def time_ratio(with_terms: Callable[[], object], without: Callable[[], object], rounds: int = 3) -> str:
    """The two run in turn, since machines are noisy."""
    seconds: list[list[float]] = [[], []]
    for _ in range(rounds):
        for found, job in zip(seconds, (with_terms, without)):
            started = time.monotonic()
            job()
            found.append(time.monotonic() - started)
    return f"{median(a / b for a, b in zip(*seconds)):.2f} ({median(seconds[1]):.1f} s without)"


def main() -> None:
    args = arguments(__doc__).parse_args()
    tatoeba, contest, tico = (args.data / name for name in ("tatoeba-en-zh", "contest", "tico19-en-zh"))
    rows: list[tuple[str, str, object]] = []

    def bleu(translator: Translator, source: str, reference: str, terms: Glossary | None = None) -> str:
        outputs = [result.text for result in translator.translate(read_lines(source), terms)]
        return f"{evaluate(outputs, read_lines(reference)).bleu:.2f}"

    # First, since a child's peak memory starts at its parent's.
    model, run = trained(args.data, args.work, "tatoeba")
    contest_model, training = trained(args.data, args.work, "contest")
    translating = termnmt(
        "translate", contest / "test_en.txt", "--model", contest_model, "--terms", contest / "en-zh.dic"
    )

    score = bleu(Translator.load(model), tatoeba / "test.en", tatoeba / "test.zh")
    rows.append(
        ("`tatoeba-en-zh`, 5 minutes: test BLEU", "33", f"{score} (the command took {run.seconds:.0f} s)")
    )

    model = contest_model
    translator = Translator.load(model)
    dictionary = Glossary.load(contest / "en-zh.dic")
    scores = [bleu(translator, contest / "dev_en.txt", contest / "dev_zh.txt", t) for t in (dictionary, None)]
    rows.append(
        (
            "`contest`, 15 minutes: dev BLEU, dictionary as given",
            "9",
            f"{scores[0]} ({training.seconds:.0f} s)",
        )
    )
    rows.append(("The same without the dictionary", "lower", scores[1]))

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
