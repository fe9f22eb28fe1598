"""The guarantee for the whole line: tags, code, invented words, false protections, and `check`."""

import random
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from sacrebleu.metrics import CHRF

from common import arguments, print_table, time_ratio, trained
from termnmt import Glossary, Translator, check, evaluate
from termnmt.config import PROTECTED_KINDS
from termnmt.language.pairs import Langs
from termnmt.terms.protected import unbreakable
from termnmt.text.files import read_lines, read_parallel

# Written apart from the product's own patterns.
_TAG = re.compile(r"</?[A-Za-z][^<>]*>")
_PAIR = re.compile(r"<([A-Za-z][\w-]*)([^<>]*)>([^<>]+)</\1>")
_CODE_SPAN = re.compile(r"``.+?``|(?::\w+)+:`[^`]+`")
_LATIN_WORD = re.compile(r"[A-Za-z]{2,}")
_TAGGED = {"en-zh": ("sap.en", "sap.zh"), "en-de": ("eurlex.en", "eurlex.de")}


def is_well_formed(text: str) -> bool:
    names = []
    for tag in _TAG.findall(text):
        name = re.search(r"[\w-]+", tag)[0]
        if tag[1] == "/" and (not names or names.pop() != name):
            return False
        if tag[1] != "/" and tag[-2] != "/":
            names.append(name)
    return not names


def content_scores(output: str, reference: str, spaced: bool) -> Iterator[tuple[float, float]]:
    """For each tag of the reference: the chrF of our content for it, and of the best span in our output."""
    chrf, plain = CHRF(), _TAG.sub("", output)
    units = [found.span() for found in re.finditer(r"\w+|\S" if spaced else r"[A-Za-z\d]+|\S", plain)]
    ours = [found.groups() for found in _PAIR.finditer(output)]
    for name, attributes, wanted in (found.groups() for found in _PAIR.finditer(reference)):
        # Tags that are alike may have changed places, so each is compared with the likest.
        contents = [content for *tag, content in ours if tag == [name, attributes]] or [""]
        found = max(chrf.sentence_score(content, [wanted]).score for content in contents)
        letters = set(wanted)
        edges = [unit for unit in units if letters & set(plain[slice(*unit)])]
        spans = {plain[a:d] for a, _ in edges for _, d in edges if 0 < d - a <= 2 * len(wanted) + 4}
        yield found, max([found, *(chrf.sentence_score(span, [wanted]).score for span in spans)])


def tags(data: Path, translators: dict[str, Translator]) -> None:
    rows = []
    for langs, translator in translators.items():
        pairs = zip(*read_parallel(*(data / "tagged" / name for name in _TAGGED[langs])))
        lines, references = zip(*(pair for pair in pairs if _TAG.search(pair[0])))
        outputs = [result.text for result in translator.translate(lines)]
        whole = sum(
            sorted(_TAG.findall(line)) == sorted(_TAG.findall(output))
            and is_well_formed(output) >= is_well_formed(line)
            for line, output in zip(lines, outputs)
        )
        scores = [s for pair in zip(outputs, references) for s in content_scores(*pair, langs == "en-de")]
        plain_lines, plain_references, stripped = (
            [_TAG.sub("", text) for text in texts] for texts in (lines, references, outputs)
        )
        bleu = (
            evaluate(texts, plain_references, langs=langs).bleu
            for texts in (stripped, translator.translate(plain_lines))
        )
        ratio = sum(found for found, _ in scores) / sum(best for _, best in scores)
        rows.append([langs, f"{whole} of {len(lines)}", f"{ratio:.3f}", *(f"{score:.2f}" for score in bleu)])
    print_table(
        ["Pair", "Every tag, well formed", "chrF over the best span's", "BLEU, tagged", "untagged"], rows
    )


def code_spans(data: Path, translator: Translator) -> None:
    lines = read_lines(data / "software-en-zh/dev.en")
    results = translator.translate(lines)
    wanted = [Counter(_CODE_SPAN.findall(line)) for line in lines]
    kept = sum(min(n, r.text.count(span)) for spans, r in zip(wanted, results) for span, n in spans.items())
    inserted = sum(issue.kind == "inserted" for result in results for issue in result.issues)
    print(
        f"Code spans: {kept} of {sum(spans.total() for spans in wanted)}; {inserted} insertions by repair.\n"
    )


def invented_words(data: Path, translator: Translator) -> None:
    lines, references = read_parallel(data / "contest/dev_en.txt", data / "contest/dev_zh.txt")
    glossary = Glossary.load(data / "contest/en-zh.dic", langs="en-zh")

    def share(texts: Sequence[str]) -> str:
        found = (
            any(word.lower() not in line.lower() for word in _LATIN_WORD.findall(text))
            for line, text in zip(lines, texts)
        )
        return f"{sum(found) / len(lines):.1%}"

    rows = [["the references", share(references), ""]]
    for name, terms, options in [
        ("default", None, {}),
        ("with the dictionary", glossary, {}),
        ("`--unprotect name`, which also lifts the bar", None, {"unprotect": ["name"]}),
    ]:
        outputs = [result.text for result in translator.translate(lines, terms, **options)]
        rows.append([name, share(outputs), f"{evaluate(outputs, references).bleu:.2f}"])
    print_table(["Contest dev", "Lines with an invented Latin word", "BLEU"], rows)


def false_protections(data: Path) -> None:
    rows = []
    for name in (
        "multi30k/train.en",
        "tatoeba-en-zh/train.txt",
        "contest/test_en.txt",
        "tico19-en-zh/dev.en",
    ):
        lines = [line.partition("\t")[0] for line in read_lines(data / name)]
        found = [
            r.source for line in lines for r in unbreakable(line, Langs("en", "zh")) if r.kind == "protected"
        ]
        shown = " ".join(f"`{text[:30]}`" for text, _ in Counter(found).most_common(12))
        rows.append([name, f"{len(lines):,}", len(found), shown])
    print_table(["Prose", "Lines", "Spans taken for code", "The commonest"], rows)


def faults(rng: random.Random) -> dict[str, Callable[[str, str], str | None]]:
    """Each gives a source's reference with one fault in it, or None if it cannot have that fault."""

    def changed(pattern: str, change: Callable[[str], str], shared: bool = False) -> Callable:
        def plant(source: str, text: str) -> str | None:
            masked = text if pattern == _TAG.pattern else _TAG.sub(lambda tag: "\0" * len(tag[0]), text)
            places = [
                m for m in re.finditer(pattern, masked) if not shared or m[0] in re.findall(pattern, source)
            ]
            found = rng.choice(places) if places else None
            return found and text[: found.start()] + change(found[0]) + text[found.end() :]

        return plant

    def is_long(source: str) -> bool:
        return len(_TAG.sub("", source).split()) >= 8

    number = r"\d+(?:[.,]\d+)*"
    return {
        "a number dropped": changed(number, lambda _: "", shared=True),
        "a number changed": changed(number, lambda old: old[:-1] + str((int(old[-1]) + 3) % 10), shared=True),
        "a tag dropped": changed(_TAG.pattern, lambda _: ""),
        "a tag doubled": changed(_TAG.pattern, lambda tag: 2 * tag),
        "a word doubled": changed(r"[\u4e00-\u9fff]{2}|(?<= )[a-zäöü]{4,} ", lambda word: 2 * word),
        "left in English": lambda source, text: source if is_long(source) and source != text else None,
        "cut to a quarter": lambda source, text: text[: len(text) // 4] if is_long(source) else None,
        "three times as long": lambda source, text: f"{text} {text} {text}" if is_long(source) else None,
    }


def checking(data: Path) -> None:
    sets = {f"tagged/{files[0]}": (f"tagged/{files[1]}", langs) for langs, files in _TAGGED.items()}
    rows, planted, noticed = [], Counter[str](), Counter[str]()
    for source, (reference, langs) in (
        sets | {"tico19-en-zh/dev.en": ("tico19-en-zh/dev.zh", "en-zh")}
    ).items():
        lines, references = read_parallel(data / source, data / reference)
        results = check(references, lines, langs=langs)
        kinds = Counter(kind for result in results for kind in {issue.kind for issue in result.issues})
        share = sum(bool(result.issues) for result in results) / len(lines)
        rows.append([reference, f"{share:.1%}", ", ".join(f"{n} {kind}" for kind, n in kinds.most_common())])
        for name, plant in faults(random.Random(0)).items():
            clean = (result for result in results if not result.issues)
            if broken := [(r.source, text) for r in clean if (text := plant(r.source, r.text)) is not None]:
                sources, texts = zip(*broken)
                planted[name] += len(broken)
                noticed[name] += sum(bool(result.issues) for result in check(texts, sources, langs=langs))
    print_table(["Human references", "Lines flagged", "Lines by kind"], rows)
    rows = [[name, f"{count:,}", f"{noticed[name] / count:.1%}"] for name, count in planted.items()]
    print_table(["Planted fault", "Lines", "Found"], rows)


def plain_prose(data: Path, translator: Translator) -> None:
    lines = read_lines(data / "contest/test_en.txt")
    ratio = time_ratio(
        lambda: translator.translate(lines), lambda: translator.translate(lines, unprotect=PROTECTED_KINDS)
    )
    print(f"Time on plain prose, over that with every kind left to the model: {ratio}\n")


def main() -> None:
    given = arguments(__doc__).parse_args()
    chinese = Translator.load(trained(given.data, given.work, "contest")[0])
    tags(given.data, {"en-zh": chinese, "en-de": Translator.load("google-t5/t5-small", langs="en-de")})
    code_spans(given.data, chinese)
    invented_words(given.data, chinese)
    plain_prose(given.data, chinese)
    false_protections(given.data)
    checking(given.data)


if __name__ == "__main__":
    main()
