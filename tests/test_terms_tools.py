import itertools
import subprocess
import sys

import pytest

from termnmt import Entry, Glossary
from termnmt.errors import TermnmtError
from termnmt.language.pairs import Langs
from termnmt.terms.audit import looks_noisy, suspicions
from termnmt.terms.checking import check_glossary
from termnmt.terms.cleaning import clean_glossary
from termnmt.terms.evidence import gather_evidence
from termnmt.terms.extraction import extract_terms
from termnmt.terms.phrases import Use, completed
from termnmt.text.parallel import read_corpus

EN_ZH = Langs("en", "zh")
WORDS = ["z" + "".join(letters) + "x" for letters in itertools.product("bdfgkl", "aeiou", "mnp")]


def pairs_of(source, target, count):
    """Distinct pairs, since a repeated one counts once."""
    return [(f"{source} {number}", f"{target}{number}") for number in range(count)]


def write(path, rows):
    path.write_text("".join("\t".join(row) + "\n" for row in rows), encoding="utf-8")
    return path


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        ("talk", "talk", ["copy"]),
        ("reply", "他们问我为什么教书", ["clause"]),
        ("reply", "回答。", ["clause"]),
        ("Quincy", "Quincy说", ["stray words"]),
        ("type 2 diabetes", "1型糖尿病", ["other number"]),
        ("mask", "口罩（", ["broken text"]),
        ("mask", "口\ufffd", ["broken text"]),
        ("Linux", "Linux", []),
        ("covid-19", "２０１９冠状病毒病", []),
        ("covid-19", "covid-19", []),
        ("SARS", "严重急性呼吸综合征", []),
        ("Ebola", "埃博拉（Ebola）", []),
        ("type 2 diabetes", "二型糖尿病", []),
        ("wetsuit", "Anzug aus Neopren", []),
    ],
)
def test_suspicions(source, target, expected):
    assert list(suspicions(Entry(source, (target,)))) == expected


def test_only_a_glossary_with_many_suspects_looks_noisy():
    assert looks_noisy(Glossary()) is None
    assert looks_noisy(Glossary({"grep": "grep", "cat": "猫"})) is None
    half = {word: word if number % 2 else "猫" for number, word in enumerate(WORDS)}
    assert "50%" in looks_noisy(Glossary(half))


def test_the_noise_check_does_not_import_pandas():
    code = "import sys, termnmt.terms.audit; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_evidence_counts_each_distinct_translated_pair_once():
    pairs = [("a cat, a cat", "猫")] * 3 + [("Cats", "小 猫 咪"), ("the cat", "狗"), ("my cat", " ")]
    found = gather_evidence(Glossary({"cat": ["猫", "猫咪"], "owl": "鸮"}), pairs, EN_ZH)
    assert list(found) == ["cat"]
    assert (found["cat"].seen, found["cat"].agreed("猫"), found["cat"].agreed("猫咪")) == (3, 2, 1)


def test_an_inflected_target_agrees():
    pairs = [("two dogs", "zwei Hunde"), ("a dog", "ein Hundert")]
    found = gather_evidence(Glossary({"dog": "Hund"}), pairs, Langs("en", "de"))["dog"]
    assert (found.seen, found.agreed("Hund")) == (2, 1)


def test_cleaning_drops_reorders_and_softens():
    glossary = Glossary(
        {
            "mask": ["面罩", "我戴着", "口罩"],
            "bank": "银行",
            "reply": "教书",
            "owl": "鸮",
            "fox": "狐狸",
            "virus": {"targets": ["细菌"], "forbidden": ["毒素"]},
        },
        ignore_case=True,
    )
    pairs = pairs_of("mask", "口罩", 14) + pairs_of("a mask", "面罩", 6) + pairs_of("reply", "回答", 20)
    pairs += pairs_of("bank", "银行", 7) + pairs_of("a bank", "河岸", 13) + pairs_of("virus", "病毒", 20)
    cleaned = clean_glossary(glossary, [*pairs, ("fox", "狐狸")], EN_ZH)
    assert [entry[:4] for entry in cleaned.glossary] == [
        ("mask", ("口罩", "面罩"), (), False),
        ("bank", ("银行",), (), True),
        ("owl", ("鸮",), (), False),
        ("fox", ("狐狸",), (), False),
        ("virus", (), ("毒素",), False),
    ]
    assert cleaned.glossary.ignore_case
    assert cleaned.changes[["target", "change", "seen", "agreed"]].to_numpy().tolist() == [
        ["我戴着", "dropped", 20, 0],
        ["口罩 | 面罩", "reordered", 20, 20],
        ["银行", "soft", 20, 7],
        ["教书", "dropped", 20, 0],
        ["细菌", "dropped", 20, 0],
    ]
    assert str(cleaned) == "Kept 5 of 6 entries: 3 targets dropped, 1 made soft, 1 reordered"


@pytest.mark.parametrize(("agreeing", "kept"), [(60, [True]), (6, [])])
def test_a_well_attested_minor_sense_stays_as_soft(agreeing, kept):
    pairs = pairs_of("right", "对吧", agreeing) + pairs_of("my right", "权利", 9 * agreeing)
    assert [e.soft for e in clean_glossary(Glossary({"right": "对吧"}), pairs, EN_ZH).glossary] == kept


@pytest.mark.parametrize(("contradicted", "stays"), [(5, True), (60, False)])
def test_an_unseen_entry_goes_only_with_its_whole_kind(contradicted, stays):
    glossary = Glossary({word: word for word in [*WORDS, "Linux", "covid-19"]} | {"owl": "鸮"})
    cleaned = clean_glossary(glossary, [(word, "东西") for word in WORDS[:contradicted]], EN_ZH).glossary
    assert (WORDS[-1] in cleaned.entries) == stays
    assert {"Linux", "covid-19", "owl"} <= cleaned.entries.keys()


def test_a_corpus_in_another_language_cleans_nothing(caplog):
    glossary = Glossary(dict.fromkeys(WORDS, "东西"))
    cleaned = clean_glossary(glossary, [(word, "Ding") for word in WORDS], EN_ZH)
    assert list(cleaned.glossary) == list(glossary)
    assert cleaned.changes.empty


def test_empty_inputs():
    assert len(clean_glossary(Glossary(), [("a", "一")], EN_ZH).glossary) == 0
    assert len(clean_glossary(Glossary({"owl": "鸮"}), [], EN_ZH).glossary) == 1
    assert check_glossary([], [], EN_ZH).table.empty
    assert extract_terms([("a", "")], EN_ZH).empty
    assert extract_terms([("\u200b", "!")], EN_ZH).empty


def test_a_target_that_another_row_forbids_is_reported():
    rows = [Entry("mask", ("面罩",), line=1), Entry("mask", (), ("面罩",), line=2)]
    assert check_glossary(rows).table.to_numpy().tolist() == [[1, "mask", "面罩", "also forbidden"]]


@pytest.fixture
def files(tmp_path):
    rows = [("cat", "猫"), ("talk", "talk"), ("cat", "狗"), ("cat", "猫"), ("owl", "鸮")]
    pairs = pairs_of("this is the cat", "这是猫", 10) + pairs_of("we talk to you", "我们说话", 10)
    return write(tmp_path / "en-zh.dic", rows), write(tmp_path / "train.txt", pairs)


def test_check_command(run, files):
    result = run("terms", "check", files[0])
    assert result.stdout.splitlines() == [
        "line\tsource\ttarget\tproblems",
        "2\ttalk\ttalk\tcopy",
        "3\tcat\t狗\tconflict with line 1",
        "4\tcat\t猫\tduplicate of line 1",
    ]
    assert "Checked 5 rows: 1 copy, 1 conflict, 1 duplicate." in result.stderr
    rows = [
        line.split("\t") for line in run("terms", "check", files[0], "--corpus", files[1]).stdout.splitlines()
    ]
    assert [rows[line][4:] for line in (1, 3, 5)] == [["10", "10", "1.0"], ["10", "0", "0.0"], ["0", "0", ""]]


def test_clean_command(run, files, tmp_path):
    result = run("terms", "clean", files[0], "--corpus", tmp_path, "-o", tmp_path / "clean.tsv")
    assert {e.source: e.targets for e in Glossary.load(tmp_path / "clean.tsv")} == {
        "cat": ("猫",),
        "owl": ("鸮",),
    }
    assert "2\ttalk\ttalk\tdropped\t10\t0\tthe corpus never uses it" in result.stdout


def test_no_command_overwrites_an_input(run, files, tmp_path):
    glossary, corpus = files
    before = [path.read_bytes() for path in files]
    clean = ("clean", glossary, "--corpus", tmp_path)
    for arguments in (
        ("check", glossary, "-o", glossary),
        (*clean, "-o", corpus),
        (*clean, "-o", tmp_path / "clean.tsv", "--changes", glossary),
        ("extract", tmp_path, "-o", corpus),
    ):
        result = run("terms", *arguments)
        assert result.exit_code == 1 and "is also an input" in result.stderr
    assert run("terms", *clean, "-o", tmp_path / "a.tsv", "--changes", tmp_path / "a.tsv").exit_code == 2
    assert [path.read_bytes() for path in files] == before


@pytest.mark.parametrize("suffix", [".tsv", ".csv", ".xlsx"])
def test_an_extracted_glossary_loads(run, tmp_path, suffix):
    nouns = {"dog": "Hund", "horse": "Pferd", "child": "Kind", "bird": "Vogel"}
    verbs = {"sleeps": "schläft", "eats": "isst", "waits": "wartet", "sings": "singt", "falls": "fällt"}
    rows = [(f"{n} , {v}", f"{nouns[n]} , {verbs[v]}") for n in nouns for v in verbs]
    output = tmp_path / f"terms{suffix}"
    run("terms", "extract", write(tmp_path / "pairs.tsv", rows), "--langs", "en-de", "--top", 4, "-o", output)
    # Each noun has five pairs behind it, and each verb only four.
    assert {entry.source: entry.targets[0] for entry in Glossary.load(output, langs="en-de")} == nouns


def extracted(rows, langs):
    table = extract_terms(rows, langs)
    return dict(zip(table["source"], table["target"]))


def test_extracted_terms_are_nouns_first_and_in_dictionary_form():
    nouns = {"dogs": "Hunden", "horses": "Pferden", "children": "Kindern", "birds": "Vögeln"}
    verbs = {
        "played": "spielte",
        "waited": "wartete",
        "sang": "sang",
        "laughed": "lachte",
        "slept": "schlief",
    }
    rows = [(f"He {v} with the {n}.", f"Er {verbs[v]} mit den {nouns[n]}.") for n in nouns for v in verbs]
    terms = extracted(rows, Langs("en", "de"))
    assert dict(list(terms.items())[:4]) == {
        "dog": "Hund",
        "horse": "Pferd",
        "child": "Kind",
        "bird": "Vogel",
    }
    assert {"he", "He", "with", "the", "played"}.isdisjoint(terms)


def test_markup_and_untranslated_words_are_no_terms():
    nouns = {"cache": "缓存", "thread": "线程", "template": "模板", "Django": "Django"}
    rows = [
        (
            f'<span class="x">{noun}</span> :func:`print` {n}',
            f'<span class="x">{target}</span> :func:`print` {n}',
        )
        for noun, target in nouns.items()
        for n in range(5)
    ]
    assert extracted(rows, EN_ZH) == {"cache": "缓存", "thread": "线程", "template": "模板"}


def test_a_word_that_the_splitter_cuts_is_completed():
    lines = ["选择时区。", "的时区为", "当前时区", "时区名称", "在时区中"]
    uses = [Use.at(line, line.index("区"), line.index("区") + 1) for line in lines]
    assert {use.text for use in completed(uses, "zh")} == {"时区"}


def test_extract_takes_the_languages_from_the_name(run, tmp_path):
    corpus = write(tmp_path / "tm.fr-de.tsv", pairs_of("chien", "Hund ", 3))
    assert "3 fr-de pairs" in run("terms", "extract", corpus).stderr


@pytest.mark.parametrize("share", ["nan", "inf", "-0.1"])
def test_a_share_is_a_number_from_0_to_1(run, files, share):
    assert run("terms", "extract", files[1], "--min-agreement", share).exit_code == 2
    with pytest.raises(TermnmtError, match="from 0 to 1"):
        extract_terms([], EN_ZH, min_agreement=float(share))


def test_tables_show_control_codes_and_formulas_as_text(run, tmp_path):
    glossary = write(tmp_path / "g.tsv", [("cat", "=猫\x1b\x9b2J")] * 2 + [("dog", "狗 [pet]")])
    text = write(tmp_path / "a.txt", [("a cat",)])
    for arguments in ("check", glossary), ("match", glossary, text):
        result = run("terms", *arguments)
        assert "2J" in result.stdout and not {"\x1b", "\x9b"} & {*result.stdout, *result.stderr}
        assert "\t=" not in result.stdout
    assert "note removed: [pet]" in run("terms", "check", glossary).stdout


@pytest.mark.real_data
def test_the_contest_dictionary_is_cleaned(real_data):
    pairs, langs, _ = read_corpus(real_data / "contest")
    given = Glossary.load(real_data / "contest" / "en-zh.dic")
    assert looks_noisy(given)
    entries = clean_glossary(given, pairs, langs).glossary.entries
    assert not {"talk", "reply", "singularity"} & entries.keys()
    assert entries["right"].soft and not entries["giraffe"].soft


@pytest.mark.real_data
def test_a_good_glossary_survives_an_unrelated_corpus(real_data):
    pairs, langs, _ = read_corpus(real_data / "tatoeba-en-zh")
    given = Glossary.load(real_data / "tico19-en-zh" / "terms.csv")
    assert looks_noisy(given) is None
    assert len(clean_glossary(given, pairs, langs).glossary) > 0.95 * len(given)


@pytest.mark.real_data
def test_terms_extracted_from_real_text(real_data):
    pairs, langs, _ = read_corpus(real_data / "tatoeba-en-zh")
    best = extract_terms(pairs, langs).head(100).set_index("source")["target"]
    assert best[["Japan", "coffee", "library"]].tolist() == ["日本", "咖啡", "图书馆"]
