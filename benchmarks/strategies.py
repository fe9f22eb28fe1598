"""Each strategy with correct terms, against no terms and against terms stuck on the end of the line."""

import random
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from common import arguments, print_table, trained
from reference_terms import reference_terms
from termnmt import Translator, evaluate
from termnmt.language.words import word_splitter
from termnmt.results import Translation
from termnmt.terms.locating import occurrences
from termnmt.text.parallel import read_corpus, read_pairs

_STRATEGIES = ("auto", "placeholder", "tag", "constrained")
_DENSE_LINES, _DENSE_TERMS = 30, 40


def repaired(results: Sequence[Translation]) -> str:
    statuses = [term.status for result in results for term in result.terms]
    return f"{statuses.count('repaired') / len(statuses):.1%}"


def compare(
    translator: Translator, sources: Sequence[str], references: Sequence[str], terms: Sequence[Any]
) -> None:
    def row(name: str, outputs: list[str], *more: str, inflect: bool = True) -> list[str]:
        scores = evaluate(outputs, references, sources, terms, langs=translator.langs, inflect=inflect)
        return [name, f"{scores.bleu:.1f}", f"{scores.term_accuracy:.1%}", f"{scores.placement:.0%}", *more]

    def timed(given: Any, **options: Any) -> tuple[list[Translation], float]:
        started = time.monotonic()
        return translator.translate(sources, given, **options), time.monotonic() - started

    timed(terms)  # loads what is loaded once
    results, plain_seconds = timed(None)
    plain = [result.text for result in results]
    stuck = [
        " ".join([text, *(target for target in own.values() if not any(occurrences(text, target)))])
        for text, own in zip(plain, terms)
    ]
    rows = [row("no terms", plain, "", "1.00"), row("stuck on the end", stuck, "", "")]
    runs: dict[str, dict[str, Any]] = {name: {"strategy": name} for name in _STRATEGIES} | {
        "--soft": {"soft": True}
    }
    if translator.langs.target == "de":
        runs["--exact"] = {"inflect": False}
    for name, options in runs.items():
        results, seconds = timed(terms, **options)
        outputs, ratio = [result.text for result in results], f"{seconds / plain_seconds:.2f}"
        rows.append(row(f"`{name}`", outputs, repaired(results), ratio, inflect="inflect" not in options))
    print(f"{translator.langs}: {len(sources)} lines, {sum(map(len, terms))} terms")
    print_table(["Strategy", "BLEU", "Term accuracy", "Placement", "Repaired", "Time"], rows)


def stress(translator: Translator, sources: Sequence[str], terms: Sequence[dict[str, str]]) -> None:
    """Lines of sentences joined by commas, with 40 terms and a ban on three words that the model wants."""
    rng, lines, owed = random.Random(0), [], []
    for _ in range(_DENSE_LINES):
        parts, own = [], dict[str, Any]()
        while len(own) < _DENSE_TERMS:
            index = rng.randrange(len(sources))
            parts.append(sources[index].rstrip(".?!"))
            own |= terms[index]
        lines.append(", ".join(parts) + ".")
        owed.append(dict(list(own.items())[:_DENSE_TERMS]))
    splitter = word_splitter(translator.langs.target)
    for own, result in zip(owed, translator.translate(lines, owed)):
        words = sorted(
            {result.text[start:end] for start, end in splitter.spans(result.text) if end - start > 1}
        )
        first = next(iter(own))
        own[first] = {"targets": [own[first]], "forbidden": rng.sample(words, 3)}
    rows = []
    for strategy in _STRATEGIES:
        for beam in (1, 4):
            results = translator.translate(lines, owed, strategy=strategy, beam=beam, clause_pieces=1000)
            outputs = [result.text for result in results]
            scores = evaluate(outputs, outputs, lines, owed, langs=translator.langs)
            rows.append([strategy, beam, f"{scores.term_accuracy:.1%}", repaired(results), scores.forbidden])
    print_table(["40 terms a line", "Beam", "Term accuracy", "Repaired", "Forbidden"], rows)


def measure(model: Path, folder: Path) -> None:
    translator = Translator.load(model)
    source, target = translator.langs
    test = read_pairs((folder / f"test.{source}", folder / f"test.{target}"))
    found = reference_terms(test, read_corpus(folder, translator.langs).pairs, translator.langs)
    sources, references, terms = zip(*[(*pair, own) for pair, own in zip(test, found) if own])
    compare(translator, sources, references, terms)
    stress(translator, sources, terms)


if __name__ == "__main__":
    args = arguments(__doc__).parse_args()
    for name, data_set in [("tatoeba", "tatoeba-en-zh"), ("multi30k", "multi30k")]:
        measure(trained(args.data, args.work, name)[0], args.data / data_set)
