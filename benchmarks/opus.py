"""OPUS-MT's real tokenizer with models made here: token ids, punctuation and the placing of terms."""

import tempfile
from pathlib import Path

from common import arguments, print_table, remembered, stuck_on_the_end
from small_marian import opus_tokenizer, random_marian, train_marian
from termnmt import Glossary, Translator, evaluate, train
from termnmt.language.pairs import Langs
from termnmt.language.words import tidy
from termnmt.models.pretrained.tokenizers import sides
from termnmt.models.tokenizers.base import BYTE_PIECES
from termnmt.results import Translation
from termnmt.text.files import read_lines
from termnmt.text.parallel import read_corpus

_MEMORISED = {
    "Good morning, doctor!": "早上好，医生！",
    "Do you have a fever?": "你发烧了吗？",
    "Remember this: wash your hands.": "请记住：要洗手。",
    "The test is quick; the result is slow.": "检测很快；结果很慢。",
    "Wear a mask (a clean one).": "请戴口罩（干净的）。",
    "If it hurts, call me.": "如果疼，就给我打电话。",
}


def token_ids(data: Path) -> None:
    rows = []
    for langs, codes in (Langs("en", "zh"), ("eng", "zho")), (Langs("zh", "en"), ("zho", "eng")):
        tokenizer = opus_tokenizer(data, *codes)
        source, _ = sides(tokenizer, langs)
        own = [tokenizer.unk_token_id] * len(BYTE_PIECES) + source.ids
        lines = read_lines(data / f"tico19-en-zh/dev.{langs.source}")
        tidied = [tidy(line, langs.source).strip() for line in lines]
        ours = [[own[piece] for piece in source.subwords.encode(" " + line)] for line in tidied]
        raw, theirs = (tokenizer(text, add_special_tokens=False).input_ids for text in (lines, tidied))
        differing = [ids for ids, found in zip(theirs, ours) if ids != found]
        unknown = sum(tokenizer.unk_token_id in ids for ids in differing)
        equal = sum(ids == found for ids, found in zip(raw, ours))
        spacing = sum(a != b == found for a, b, found in zip(raw, theirs, ours))
        rows.append([langs, len(lines), equal, spacing, unknown, len(lines) - equal - spacing - unknown])
    print_table(["Source ids", "Lines", "Equal", "Spaces differ", "Transformers has <unk>", "Other"], rows)


def memorised(data: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        start, pairs, tuned = (Path(name, part) for part in ("start", "pairs.tsv", "tuned"))
        for part in (tokenizer := opus_tokenizer(data)), random_marian(tokenizer, 32):
            part.save_pretrained(start)
        pairs.write_text("".join(f"{source}\t{target}\n" for source, target in _MEMORISED.items()), "utf-8")
        train(pairs, tuned, start_from=start, steps=150, matrix_rate=0.05, embedding_rate=0.05)
        outputs = [result.text for result in Translator.load(tuned).translate(list(_MEMORISED))]
    print(f"Six memorised pairs: BLEU {evaluate(outputs, list(_MEMORISED.values())).bleu:.1f}\n")


def placement(data: Path, model: Path) -> None:
    lines, references = (read_lines(data / f"tico19-en-zh/dev.{code}") for code in ("en", "zh"))
    translator = Translator.load(model)
    glossary = Glossary.load(data / "tico19-en-zh/terms.csv", langs=translator.langs)

    def row(name: str, texts: list[str], results: list[Translation]) -> list[object]:
        scores = evaluate(texts, references, lines, glossary, langs="en-zh")
        repaired = [term.status == "repaired" for result in results for term in result.terms]
        shares = scores.term_accuracy, scores.placement, sum(repaired) / len(repaired) if results else None
        return [name, f"{scores.bleu:.2f}", *("" if share is None else f"{share:.1%}" for share in shares)]

    free = translator.translate(lines)
    runs = {name: translator.translate(lines, glossary, strategy=name) for name in ("auto", "placeholder")}
    stuck = list(map(stuck_on_the_end, free, runs["auto"]))
    rows = [row("no terms", [one.text for one in free], []), row("missing terms stuck on the end", stuck, [])]
    rows += [row(f"`--strategy {name}`", [one.text for one in run], run) for name, run in runs.items()]
    print_table(["TICO-19", "BLEU", "Terms", "Placement", "Repaired"], rows)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument(
        "--minutes", type=float, default=8, help="of CPU time, to train the small Marian model"
    )
    given = parser.parse_args()
    model = given.work / "small-marian"

    def training() -> int:
        pairs = read_corpus(given.data / "contest", Langs("en", "zh")).pairs
        return train_marian(given.data, pairs, model, given.minutes)

    print(
        f"The model saw {remembered(given.work / 'small-marian.json', training):,} target tokens.\n",
        flush=True,
    )
    placement(given.data, model)
    token_ids(given.data)
    memorised(given.data)


if __name__ == "__main__":
    main()
