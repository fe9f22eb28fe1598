"""What the fast path costs in BLEU, on development sets."""

from common import arguments, print_table, trained
from reference_terms import reference_terms
from termnmt import Glossary, Translator, evaluate
from termnmt.text.files import read_lines
from termnmt.text.parallel import read_corpus

# The model, the source, the reference, and a glossary or the training text from which to draw correct terms.
_SETS = [
    ("contest", "contest/dev_en.txt", "contest/dev_zh.txt", "contest/en-zh.dic"),
    ("contest", "tico19-en-zh/dev.en", "tico19-en-zh/dev.zh", "tico19-en-zh/terms.csv"),
    ("tatoeba", "tatoeba-en-zh/dev.en", "tatoeba-en-zh/dev.zh", None),
    ("tatoeba", "tatoeba-en-zh/dev.en", "tatoeba-en-zh/dev.zh", "tatoeba-en-zh"),
    ("multi30k", "multi30k/val.en", "multi30k/val.de", None),
    ("multi30k", "multi30k/val.en", "multi30k/val.de", "multi30k"),
]


def main() -> None:
    given, rows = arguments(__doc__).parse_args(), []
    for name, source, reference, origin in _SETS:
        model, _ = trained(given.data, given.work, name)
        translators = [Translator.load(model, precision=precision) for precision in ("full", "fast")]
        lines, references = read_lines(given.data / source), read_lines(given.data / reference)
        terms, langs = None, translators[0].langs
        if origin and (given.data / origin).is_dir():
            training = read_corpus(given.data / origin, langs).pairs
            terms = reference_terms(list(zip(lines, references)), training, langs)
        elif origin:
            terms = Glossary.load(given.data / origin, langs=langs)
        outputs = ([result.text for result in t.translate(lines, terms)] for t in translators)
        rows.append([f"`{source}`", origin or "", *(f"{evaluate(o, references).bleu:.2f}" for o in outputs)])
    print_table(["BLEU", "Terms from", "full", "fast"], rows)


if __name__ == "__main__":
    main()
