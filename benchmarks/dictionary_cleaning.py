"""How well cleaning sorts the contest's dictionary, and how little it takes from good glossaries.

Usage: python benchmarks/dictionary_cleaning.py DATA_FOLDER
"""

import argparse
import time
from pathlib import Path

from termnmt.language.pairs import Langs
from termnmt.terms.cleaning import clean_glossary
from termnmt.terms.glossary import Glossary
from termnmt.terms.locating import locate
from termnmt.text.parallel import Pair, read_corpus, read_pairs

_TALKS = range(26_200, 35_200, 1_500)  # where each fold of TED talks starts in train.txt


def agreement(glossary: Glossary, pairs: list[Pair], langs: Langs) -> list[tuple[bool, bool]]:
    """For each match, whether the reference agrees, as `termnmt evaluate` counts it, and if it is soft."""
    matches = []
    for source, reference in pairs:
        terms = glossary.match(source, langs)
        matches += [(bool(span), t.soft) for t, span in zip(terms, locate(reference, terms)) if t.is_term]
    return matches


def report(name: str, raw: list[tuple[bool, bool]], cleaned: list[tuple[bool, bool]], targets: bool) -> None:
    before, after = ([agrees for agrees, _ in matches] for matches in (raw, cleaned))
    hard = [agrees for agrees, soft in cleaned if not soft]
    print(name)
    for label, count, total, target in (
        ("agreement, as given", sum(before), len(before), None),
        ("agreement, cleaned", sum(after), len(after), 0.85),
        ("agreement, hard entries", sum(hard), len(hard), None),
        ("agreeing matches kept", sum(after), sum(before), 0.9),
    ):
        verdict = ""
        if targets and target:
            verdict = f"  target {target:.0%}: {'met' if count >= target * total else 'MISSED'}"
        print(f"  {label:25}{count / total:6.1%} of {total:5,}{verdict}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--held-out", action="store_true", help="score held-out training pairs, not dev")
    arguments = parser.parse_args()
    contest = arguments.data / "contest"
    pairs, langs, _ = read_corpus(contest)
    given = Glossary.load(contest / "en-zh.dic", langs=langs)

    if arguments.held_out:
        raw, kept = [], []
        for start in _TALKS:
            end = start + _TALKS.step
            glossary = clean_glossary(given, pairs[:start] + pairs[end:], langs).glossary
            raw += agreement(given, pairs[start:end], langs)
            kept += agreement(glossary, pairs[start:end], langs)
        report(f"Held-out TED pairs, {len(_TALKS)} folds", raw, kept, targets=False)
        return

    started = time.process_time()
    cleaned = clean_glossary(given, pairs, langs)
    print(f"{cleaned} ({time.process_time() - started:.1f} s of CPU for {len(pairs):,} pairs)")
    dev = read_pairs((contest / "dev_en.txt", contest / "dev_zh.txt"))
    report("Dev", agreement(given, dev, langs), agreement(cleaned.glossary, dev, langs), targets=True)

    shipped = sorted((Path(__file__).parents[1] / "dictionaries").glob("*.en-zh.tsv"))
    for path in [arguments.data / "tico19-en-zh" / "terms.csv", *shipped]:
        print(f"{path.name}: {clean_glossary(Glossary.load(path, langs=langs), pairs, langs)}")


if __name__ == "__main__":
    main()
