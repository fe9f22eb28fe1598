import pytest

from termnmt.errors import TermnmtError
from termnmt.language.pairs import Langs, infer_language, langs_of_file, language_of_file, language_of_text


def test_pairs():
    assert Langs.parse("EN-zh_TW") == ("en", "zh_TW")
    for pair in ("en", "english-chinese", "en-zh-TW", ""):
        with pytest.raises(TermnmtError, match="en-zh_TW"):
            Langs.parse(pair)


@pytest.mark.parametrize(
    ("name", "language"),
    [
        ("train.de", "de"),
        ("dev_zh.txt", "zh"),
        ("fr.txt", "fr"),
        ("train.en-de.de.gz", "de"),
        ("test.pt_BR", "pt"),
        ("train.no", "no"),
        *[(name, None) for name in ("data_to.txt", "how_it_works.txt", "train.en-zh.txt", "de/train.txt")],
    ],
)
def test_file_names(name, language):
    assert language_of_file(name) == language


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("这是GPU。", "zh"),
        ("これは猫です。", "ja"),
        ("고양이", "ko"),
        ("This is the cat.", "en"),
        ("Das ist die Katze.", None),
        ("Is dit een kat of een hond?", None),
        ("To jest kot.", None),
        ("", None),
    ],
)
def test_scripts(text, language):
    assert language_of_text([text]) == language


@pytest.mark.parametrize(
    ("name", "pair"),
    [
        *[(name, ("en", "de")) for name in ("tm.en-de.tsv", "my_en_de.csv.gz", "EN-DE.txt", "en2de.tsv")],
        ("tm_en-US_pt-BR.tsv", ("en_US", "pt_BR")),
        *[(name, None) for name in ("tm.pt-br.tsv", "tm.de-DE.tsv", "to-be.txt", "open-desk.tsv", "en-de/a")],
    ],
)
def test_pairs_in_file_names(name, pair):
    assert langs_of_file(name) == pair


def test_the_text_overrules_the_name():
    assert infer_language(["这是猫。"], ["train.tr"]) == "zh"
    assert infer_language(["Bu bir kedi."], [None, "train.tr"]) == "tr"
