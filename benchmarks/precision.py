"""What the fast path costs in BLEU, on development sets."""

from common import arguments, print_table, trained
from termnmt import Glossary, Translator, evaluate
from termnmt.text.files import read_lines

# The model, the source, the reference and the glossary.
_SETS = [
    ("contest", "contest/dev_en.txt", "contest/dev_zh.txt", "contest/en-zh.dic"),
    ("contest", "tico19-en-zh/dev.en", "tico19-en-zh/dev.zh", "tico19-en-zh/terms.csv"),
    ("tatoeba", "tatoeba-en-zh/dev.en", "tatoeba-en-zh/dev.zh", None),
    ("multi30k", "multi30k/val.en", "multi30k/val.de", None),
]


def main() -> None:
    given, rows = arguments(__doc__).parse_args(), []
    for name, source, reference, glossary in _SETS:
        model, _ = trained(given.data, given.work, name)
        rows.append([f"`{source}`"])
        for precision in ("full", "fast"):
            translator = Translator.load(model, precision=precision)
            terms = Glossary.load(given.data / glossary, langs=translator.langs) if glossary else None
            outputs = [result.text for result in translator.translate(read_lines(given.data / source), terms)]
            rows[-1].append(f"{evaluate(outputs, read_lines(given.data / reference)).bleu:.2f}")
    print_table(["BLEU", "full", "fast"], rows)


if __name__ == "__main__":
    main()
