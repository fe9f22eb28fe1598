"""Glossary files: reading them as people save them, and writing them without loss."""

import json
import subprocess
import sys
import zipfile

import openpyxl
import pandas
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from lxml import etree

from termnmt.errors import TermnmtError
from termnmt.language.pairs import Langs
from termnmt.terms.entry import Entry
from termnmt.terms.formats import entries_from_mapping, read_glossary, write_glossary, write_table
from termnmt.text import limits

EN_ZH = Langs("en", "zh")
PETS = [("cat", "猫"), ("dog", "狗")]
SUFFIXES = [".tsv", ".dic", ".txt", ".csv", ".xlsx", ".tbx", ".tmx", ".json"]


@pytest.fixture
def read(tmp_path):
    def read(text, suffix=".tsv", langs="en-zh", **options):
        path = tmp_path / f"g{suffix}"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_glossary(path, Langs.parse(langs) if langs else None, **options)

    return read


def pairs(glossary):
    return [(entry.source, *entry.targets) for entry in glossary.entries]


def without_lines(entries):
    return [entry._replace(line=0) for entry in entries]


def save_workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize(
    "header",
    [
        "source,target",
        "SOURCE , Target",
        "sourceString,targetString",
        "source_term,target_term",
        "Source (required),Target (required)",
        "Source language,Target language",
        "Term,Translation",
        "Term,Chinese",
        "English,译文",
        "Word,Meaning",
        "原文,译文",
        "术语,翻译",
        "源语言,目标语言",
        "英文,中文",
        "英语,汉语",
        "英文术语,中文译名",
        "英文,中文释义",
        "English,Chinese (Simplified)",
        "English (US),简体中文",
        "Englishh,chinese",
        "en,zh",
        "en-US,zh_CN",
        "EN,CN",
        "eng,zho",
        "My glossary\n\nClient,ACME\nsource,target",
    ],
)
@pytest.mark.parametrize("langs", ["en-zh", None])
def test_header(read, header, langs):
    assert pairs(read(f"{header}\ncat,猫\ndog,狗\n", ".csv", langs)) == PETS


@pytest.mark.parametrize(
    "first",
    [
        ("English", "英语"),
        ("Chinese", "中文"),
        ("Chinese", "简体中文"),
        ("German", "Deutsch"),
        ("source", "来源"),
        ("source", "源"),
        ("target", "目标"),
        ("term", "术语"),
        ("term", "term"),
        ("translation", "翻译"),
        ("original", "原文"),
        ("it", "es"),
        ("source language", "源语言"),
        ("target language", "目标语言"),
        ("meaning", "释义"),
        ("English translation", "英文翻译"),
    ],
)
def test_first_entry_is_not_a_header(read, first):
    assert pairs(read("\t".join(first) + "\ncat\t猫\n")) == [first, PETS[0]]


@pytest.mark.parametrize(
    ("text", "suffix"),
    [
        ("cat\t猫\r\n\r\n dog \t 狗\tnote", ".dic"),
        ("\ufeffcat;猫\ndog;狗\n", ".csv"),
        ("cat\t猫\ndog\t狗\n".encode("utf-16"), ".csv"),
        ("cat,猫\ndog,狗\n", ".txt"),
        ('"cat", "猫"\n,\n"dog","狗"\n', ".csv"),
        ("Pets\n# a comment\ncat\t猫\n# another\ndog\t狗\n", ".tsv"),
        ("1,cat,猫\n2,dog,狗\n", ".csv"),
        (",cat,猫\n,dog,狗\n", ".csv"),
        ("id,en,zh,Source\n1,cat,猫,a book\n2,dog,狗,\n", ".csv"),
        ("zh;de;en\n猫;Katze;cat\n狗;Hund;dog\n", ".csv"),
        ("English,繁體中文,简体中文\ncat,貓,猫\ndog,狗,狗\n", ".csv"),
        ("en,zh\ncat,猫\nen,zh\ndog,狗\n", ".csv"),
        ("target,note,source\n猫,,cat\n狗,,dog\n", ".csv"),
        ("sourceLang,targetLang,source,target\nen,zh,cat,猫\nen,de,cat,Katze\nen,zh,dog,狗\n", ".csv"),
        ('{"cat": "猫", "dog": ["狗"]}', ".json"),
        ('{"猫": "cat", "狗": "dog"}', ".json"),
        ('[["cat", "猫"], ["dog", "狗"]]', ".json"),
        ('[{"zh": "猫", "en": "cat"}, {"en": "dog", "zh": "狗", "id": 2}]', ".json"),
        ('{"v": 1, "terms": [{"term": "cat", "target": "猫"}, {"term": "dog", "target": "狗"}]}', ".json"),
    ],
)
def test_layouts(read, text, suffix):
    assert pairs(read(text, suffix)) == PETS


def test_lines_repeats_and_untranslated(read):
    glossary = read('Title\nsource\ttarget\n\ncat\t"猫\n猫咪"\nbird\t\nfish\tn/a\ncat\t猫\u2028儿\n')
    assert glossary == ([Entry("cat", ("猫", "猫咪"), line=4), Entry("cat", ("猫\u2028儿",), line=8)], 2)


def test_text_stays_text(read):
    terms = ["null", "NA", "007", "1e3", '"too big to fail" problem', '"open', "#tag", '3.5"', "n/a"]
    assert pairs(read("".join(f"{term}\t{term}\n" for term in terms))) == [(term, term) for term in terms]


def test_excel_quotes_in_tsv(read):
    assert pairs(read('"""big"" deal"\t"大, 事"\n')) == [('"big" deal', "大, 事")]


@pytest.mark.parametrize(
    ("term", "cell", "targets"),
    [
        ("mask", "口罩|面罩", ["口罩", "面罩"]),
        ("mask", "口罩；面罩；", ["口罩", "面罩"]),
        ("mask", "口罩/面罩", ["口罩", "面罩"]),
        ("mask", "Maske / Schutz; Larve", ["Maske", "Schutz", "Larve"]),
        ("mask", "口罩 [medical; daily] : 面罩【工业】", ["口罩", "面罩"]),
        ("mask", "口罩 (noun) | 遮盖（动词） | 面罩（用于工业）", ["口罩", "遮盖", "面罩"]),
        ("mask", '["a|b", "[c]"]', ["a|b", "[c]"]),
        ("mask", "口罩 | 面罩 - not used", ["口罩"]),
        ("north to south", "Nord - Süd", None),
        ("SARS", "非典型肺炎（SARS）", None),
        ("index", "道琼斯（指数）", None),
        ("the protocols", "TCP/IP", None),
        ("either", "and/或", None),
        ("C sharp", "C#", None),
        ("thousand", "1,000", None),
        ("three to one", "3:1", None),
        ("three to one", "3 : 1", None),
        ("I/O", "输入/输出", None),
        ("kilometres per hour", "千米/小时", None),
        ("ritual and burial", "礼仪、丧葬", None),
        ("first argument", "argv[0]", None),
        ("[CLS] token", "[CLS] 标记", None),
        ("R and D", "R&amp;D", None),
        ("logical or", "||", None),
    ],
)
def test_target_cell(read, term, cell, targets):
    assert pairs(read(f"{term}\t{cell}\n")) == [(term, *(targets or [cell]))]


def test_forbidden_status_and_soft(read):
    text = "英文,中文,禁用,Status,soft\nmask,口罩|面具（禁用）,面罩；面膜,,\n"
    text += "mask,罩子,,deprecated,\nright,对,,ok,是\n"
    assert without_lines(read(text, ".csv").entries) == [
        Entry("mask", ("口罩",), ("面具", "面罩", "面膜")),
        Entry("mask", (), ("罩子",)),
        Entry("right", ("对",), soft=True),
    ]
    assert without_lines(read(text, ".csv", "zh-en").entries) == [
        Entry("口罩", ("mask",)),
        Entry("对", ("right",), soft=True),
    ]


def test_direction(read, caplog):
    assert pairs(read("cat\t猫\ndog\t狗\n", langs="en-de")) == PETS
    assert pairs(read("en\tzh\ncat\t猫/猫咪\n", langs="zh-en")) == [("猫", "cat"), ("猫咪", "cat")]
    assert pairs(read("en,zh-CN,zh-TW\ncat,猫,貓\n", ".csv", "en-zh_Hant")) == [("cat", "貓")]
    assert pairs(read("Deutsch\tfrançais\nKatze\tchat\n", langs="fr-de")) == [("chat", "Katze")]
    assert not caplog.text
    assert pairs(read("猫/猫咪\tcat\nAPI\tAPI\n")) == [("cat", "猫", "猫咪"), ("API", "API")]
    assert "other way round" in caplog.text


def test_columns(read):
    assert pairs(read("a,b,c\n猫,x,cat\n狗,y,dog\n", ".csv", columns=("C", "a"))) == PETS
    assert pairs(read("cat,n,猫\ndog,n,狗\n", ".csv", columns=("1", "3"))) == PETS
    assert pairs(read("de,fr\ncat,猫\ndog,狗\n", ".csv", columns=("1", "2"))) == PETS
    with pytest.raises(TermnmtError, match="no column '4'"):
        read("cat,n,猫\n", ".csv", columns=("1", "4"))


@pytest.mark.parametrize(
    ("text", "suffix", "message"),
    [
        ("cat\ndog\n", ".tsv", "g.tsv, line 1: has no second column"),
        ("cat\t猫\ndog 狗\n", ".tsv", "line 2: has no second column"),
        ("en,de\ncat,Katze\n", ".csv", "no columns for en-zh. Its columns are 1 'en', 2 'de'.*`columns=`"),
        ("Term,German\ncat,Katze\n", ".csv", "no columns for en-zh"),
        ("target,forbidden\n猫,咪\n", ".csv", "lacks the source or the target"),
        ("cat,noun,猫\ndog,noun,狗\n", ".csv", "`columns=`"),
        ("Nr,Begriff,Wort\n1,cat,猫\n2,dog,狗\n", ".csv", "names no source and target"),
        ('cat,猫\n"dog,狗\nfish,鱼\n', ".csv", "line 2: not valid CSV"),
        ("source,target,soft\ncat,猫,maybe\n", ".csv", "line 2: soft must be yes or no"),
        ('{"cat": "猫",\n"dog": 3}', ".json", "line 2: the term 'dog' needs text"),
        ('{"cat": "猫",\n}', ".json", "not valid JSON"),
        ("[" * 100_000, ".json", "nested too deeply"),
        ('[{"a": "cat", "b": "猫"}]', ".json", "`columns=`"),
        ("<martif>\n<text>", ".tbx", "line 2: not valid XML"),
        ("", ".tbx", "not valid XML"),
        ("<html/>", ".tmx", "not TBX, TMX or MultiTerm XML"),
        ("cat,猫", ".xlsx", "not a readable XLSX"),
        ("%PDF-1.4", ".pdf", r"\.pdf files are not read"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals(read, text, suffix, message):
    with pytest.raises(TermnmtError, match=message):
        read(text, suffix)


def test_limits(read, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "GLOSSARY_ENTRIES", 1)
    with pytest.raises(TermnmtError, match="at most 1 rows"):
        read("cat\t猫\ndog\t狗\n")
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 2**20)
    with zipfile.ZipFile(tmp_path / "big.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", " " * 2**21)
    with pytest.raises(TermnmtError, match="more than 1 MB"):
        read_glossary(tmp_path / "big.xlsx")


def test_workbook(tmp_path):
    path = save_workbook(
        tmp_path / "g.xlsx",
        cover=[["Made by", "us"]],
        pets=[
            ["Pets"],
            [],
            [None, "英文", "中文"],
            [None, "cat", "猫"],
            [None, "bird"],
            [None, 1918, 1918.0],
        ],
        german=[["en", "de"], ["dog", "Hund"]],
        more=[["source", "target"], ["dog", "狗"]],
    )
    entries = [Entry("cat", ("猫",), line=4), Entry("1918", ("1918",), line=6), Entry("dog", ("狗",), line=2)]
    assert read_glossary(path, EN_ZH) == (entries, 1)
    with pytest.raises(TermnmtError, match="line 1: has no second column"):
        read_glossary(save_workbook(path, words=[["cat"], ["dog"]]))


OLD_TBX = """<!DOCTYPE martif SYSTEM "absent.dtd"><martif xml:lang="en"><text><body>
<termEntry><langSet xml:lang="zh-CN">
  <tig><term>面罩</term><termNote type="administrativeStatus">supersededTerm-admn-sts</termNote></tig>
  <tig><term>口面罩</term></tig>
  <ntig><termGrp><term>口罩</term>
  <termNote type="normativeAuthorization">preferredTerm</termNote></termGrp></ntig>
</langSet><langSet xml:lang="en"><tig><term>face
  <hi>mask</hi></term></tig><tig><term>mask</term></tig></langSet></termEntry>
<termEntry><langSet xml:lang="en"><tig><term>gown</term></tig></langSet></termEntry>
</body></text></martif>"""


@pytest.mark.parametrize("langs", ["en-zh", None])
def test_tbx(read, langs):
    entries = [Entry(term, ("口罩", "口面罩"), ("面罩",), line=2) for term in ("face mask", "mask")]
    assert read(OLD_TBX, ".tbx", langs) == (entries, 1)
    with pytest.raises(TermnmtError, match="lacks en-de; it holds en, zh-cn"):
        read(OLD_TBX, ".tbx", "en-de")


def test_tmx(read):
    text = """<tmx><header srclang="EN-US"/><body><tu><tuv lang="ZH-CN"><seg>猫/狗</seg></tuv>
    <tuv xml:lang="EN-US"><seg><bpt i="1">&lt;b></bpt>pet<ept i="1">&lt;/b></ept></seg></tuv>
    </tu></body></tmx>"""
    assert pairs(read(text, ".tmx", None)) == [("pet", "猫/狗")]
    assert pairs(read(text.encode("utf-16"), ".tmx", "zh-en")) == [("猫/狗", "pet")]
    assert pairs(read(text.encode("gb18030"), ".tmx", encoding="gb18030")) == [("pet", "猫/狗")]


def test_entities_are_not_expanded(read):
    with pytest.raises(TermnmtError, match="entities are not expanded"):
        read(OLD_TBX.replace('SYSTEM "absent.dtd"', '[<!ENTITY e "x">]').replace("gown", "&e;"), ".tbx")


def test_json_keeps_lines_and_repeats(read):
    glossary = read('{\n"a": "甲|乙",\n"a": {"forbidden": ["丙"], "soft": true},\n"b": ""}', ".json")
    assert glossary == ([Entry("a", ("甲|乙",), line=2), Entry("a", (), ("丙",), True, 3)], 1)


def test_mapping():
    mapping = {"a": "甲/乙 [x]", "b": ["甲", "乙"], "c": {"targets": "丙", "forbidden": ["丁"], "soft": True}}
    assert entries_from_mapping(mapping) == [
        Entry("a", ("甲/乙 [x]",)),
        Entry("b", ("甲", "乙")),
        Entry("c", ("丙",), ("丁",), True),
    ]


@pytest.mark.parametrize(
    "mapping",
    [
        ["a"],
        {" ": "x"},
        {1: "x"},
        {"a": ""},
        {"a": None},
        {"a": [1]},
        {"a": {"tagets": "x"}},
        {"a": {"soft": 1}},
    ],
)
def test_bad_mapping(mapping):
    with pytest.raises(TermnmtError):
        entries_from_mapping(mapping)


AWKWARD = [
    Entry("source", ("target",)),
    Entry("mask", ("口罩", "面罩")),
    Entry("mask", ("口罩/面罩", "a | b", "[注] n/a")),
    Entry('"too big to fail"', ('"大", 而不倒',)),
    Entry("=1+1", ("=2",)),
    Entry("007", ("n/a",)),
    Entry("a\tb", ("<甲\t&乙>",)),
]


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("details", [False, True])
def test_round_trip(tmp_path, suffix, details):
    entries = AWKWARD + [Entry("right", ("对",), soft=True)] * details
    if details and suffix != ".tmx":
        entries += [Entry("cat", ("猫",), ("咪", "喵")), Entry("dog", (), ("犬",))]
    write_glossary(iter(entries), tmp_path / f"g{suffix}", EN_ZH)
    for langs in EN_ZH, None:
        assert without_lines(read_glossary(tmp_path / f"g{suffix}", langs).entries) == entries


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("langs", [Langs("it", "sw"), Langs("zh_TW", "zh_CN")])
@pytest.mark.parametrize("entries", [[], [Entry("a", ("b",))]])
def test_round_trip_in_any_languages(tmp_path, suffix, langs, entries):
    write_glossary(entries, tmp_path / f"g{suffix}", langs)
    assert without_lines(read_glossary(tmp_path / f"g{suffix}", langs).entries) == entries


texts = st.text(st.sampled_from('ab猫狗 \t"|;,/[]（）#:-') | st.characters(categories=["L", "P", "S", "Zl"]))
terms = texts.map(str.strip).filter(bool)
glossaries = st.lists(
    st.builds(
        lambda source, targets: Entry(source, targets),
        terms,
        st.lists(terms, min_size=1, max_size=3).map(tuple),
    ),
    max_size=4,
)
seeded = settings(
    derandomize=True,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)


@pytest.mark.parametrize("suffix", [".tsv", ".csv", ".tbx", ".json"])
@seeded
@given(entries=glossaries)
def test_any_text_survives(tmp_path, suffix, entries):
    write_glossary(entries, tmp_path / f"g{suffix}", EN_ZH)
    assert without_lines(read_glossary(tmp_path / f"g{suffix}", encoding="utf-8").entries) == entries


@pytest.mark.parametrize("suffix", [".tsv", ".csv", ".json"])
@seeded
@given(lines=st.lists(texts | st.sampled_from(["en,zh", "source\ttarget\tsoft", "1,2,3"])))
def test_any_file_is_read_or_refused(read, suffix, lines):
    try:
        glossary = read("\n".join(lines), suffix)
    except TermnmtError:
        return
    assert all(entry.source and all(entry.targets) for entry in glossary.entries)


@pytest.mark.parametrize(
    ("name", "entry", "langs", "message"),
    [
        ("g.tmx", Entry("a", ("b",), ("c",)), EN_ZH, "TMX cannot hold the forbidden"),
        ("g.tbx", Entry("a", ("b",)), None, "`langs=`"),
        ("g.tbx", Entry("a\x01", ("b",)), EN_ZH, "not written"),
        ("g.xlsx", Entry("a\x01", ("b",)), None, "cannot hold the entry"),
        ("g.pdf", Entry("a", ("b",)), None, "is written as .tsv"),
    ],
)
def test_nothing_is_lost_silently(tmp_path, name, entry, langs, message):
    (tmp_path / name).write_text("old")
    with pytest.raises(TermnmtError, match=message):
        write_glossary([entry], tmp_path / name, langs)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_written_files_are_plain(tmp_path):
    entries = [Entry("cat", ("猫", "猫咪"))]
    for name in "g.tsv", "g.csv", "g.json":
        write_glossary(entries, tmp_path / name, EN_ZH)
    assert (tmp_path / "g.tsv").read_bytes().decode() == "cat\t猫 | 猫咪\n"
    assert (tmp_path / "g.csv").read_text("utf-8") == "\ufeffsource (en),target (zh)\ncat,猫 | 猫咪\n"
    assert json.loads((tmp_path / "g.json").read_bytes()) == [{"source": "cat", "targets": ["猫", "猫咪"]}]


def test_tables_hold_no_formulas(tmp_path):
    frame = pandas.DataFrame({"term": ["=1+1", "猫"], "score": [-0.5, None], "count": [1, 2]})
    write_table(frame, tmp_path / "t.tsv")
    assert (tmp_path / "t.tsv").read_text("utf-8") == "term\tscore\tcount\n'=1+1\t-0.5\t1\n猫\t\t2\n"
    write_table(frame, tmp_path / "t.xlsx")
    row = openpyxl.load_workbook(tmp_path / "t.xlsx").active[2]
    assert [(cell.value, cell.data_type) for cell in row] == [("=1+1", "s"), (-0.5, "n"), (1, "n")]


def test_tsv_needs_no_heavy_library(tmp_path):
    (tmp_path / "g.tsv").write_text("cat\tKatze\n")
    code = (
        "import sys; from termnmt.terms.formats import read_glossary; read_glossary(sys.argv[1]);"
        "assert not {'pandas', 'openpyxl', 'lxml'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path / "g.tsv"], check=True)


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("name", "langs", "counts", "pair"),
    [
        ("contest/en-zh.dic", "en-zh", (2226, 0), ("ALS", "肌萎缩性侧索硬化症")),
        ("tico19-en-zh/terms.csv", "en-zh", (306, 0), ("SARS", "非典型肺炎（SARS）")),
        ("tico19-en-zh/terms.csv", "zh-en", (306, 0), ("口罩", "face mask")),
        (
            "glossaries/tico19-google.csv",
            None,
            (337, 0),
            ("coronavirus", "新型冠状病毒 (COVID-19)", "冠状病毒"),
        ),
        ("glossaries/weblate-zh_Hans.tbx", "en-zh", (219, 3), ("build", "构建")),
        ("glossaries/ltac-basic.tbx", None, (55, 0), ("binary star", "estrella doble", "estrella binaria")),
        ("glossaries/caal.xlsx", "en-zh", (421, 47), ("Oblast", "州", "省")),
    ],
)
def test_published_glossaries(real_data, name, langs, counts, pair):
    glossary = read_glossary(real_data / name, Langs.parse(langs) if langs else None)
    assert (len(glossary.entries), glossary.untranslated) == counts
    assert pair in pairs(glossary)


def test_a_full_disk_under_a_workbook_is_a_plain_error(tmp_path, monkeypatch):
    class Full:
        def write(self, data):
            raise etree.SerialisationError("IO_ENOSPC")

    monkeypatch.setattr("openpyxl.worksheet._writer.create_temporary_file", Full)
    with pytest.raises(TermnmtError, match="is the disk full"):
        write_glossary([Entry(f"term {n}", ("猫",)) for n in range(500)], tmp_path / "g.xlsx")
    assert not list(tmp_path.iterdir())
