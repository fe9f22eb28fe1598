"""Glossaries as translation tools export them, and files that could be taken for something else."""

import csv

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from termnmt import Glossary
from termnmt.errors import TermnmtError
from termnmt.language.pairs import Langs
from termnmt.terms.formats import read_glossary
from termnmt.text.parallel import read_pairs
from termnmt.text.tables import escape_formula, unescape_formula


@pytest.fixture
def load(tmp_path):
    """The entries as text, such as `screen>Bildschirm|Anzeige!Monitor`, where ! marks what is forbidden."""

    def load(text, suffix=".csv", langs="en-de", **options):
        path = tmp_path / f"g{suffix}"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        glossary = Glossary.load(path, langs=langs, **options)
        return ["!".join([f"{e.source}>{'|'.join(e.targets)}", *e.forbidden]) for e in glossary]

    return load


def tbx(*german, attributes=""):
    terms = "".join(f"<tig>{term}</tig>" for term in german)
    return (
        f'<martif xml:lang="en"><termEntry {attributes}><langSet xml:lang="en"><tig><term>screen</term></tig>'
        f'</langSet><langSet xml:lang="de">{terms}</langSet></termEntry></martif>'
    )


def noted(term, **fields):
    return f"<term>{term}</term>" + "".join(f'<termNote type="{k}">{v}</termNote>' for k, v in fields.items())


def multiterm(term, status):
    field = f'<descripGrp><descrip type="Status">{status}</descrip></descripGrp>'
    return f"<termGrp><term>{term}</term>{field}</termGrp>"


EXPORTS = {
    "Phrase.tbx": tbx(
        noted("Monitor", forbidden="true", preferred="false", status="Approved"),
        noted("Anzeige", forbidden="false", preferred="false", status="New"),
        noted("Bildschirm", forbidden="false", preferred="true", status="Approved"),
    ),
    "Phrase.csv": "CID,concept_note,TID,en_us,status,forbidden,preferred,"
    "TID,de_de,status,forbidden,preferred\n"
    "c1,,t1,screen,Approved,FALSE,FALSE,t2,Monitor,Approved,TRUE,FALSE\n"
    "c1,,,,,,,t3,Anzeige,New,FALSE,FALSE\nc1,,,,,,,t4,Bildschirm,Approved,FALSE,TRUE\n",
    "memoQ.csv": "Entry_ID;English_United_Kingdom_Def;English_United_Kingdom;Term_Info;German_Germany_Def;"
    + "German_Germany;Term_Info;Term_Example;" * 3
    + '\n7;a display;screen;"CasePermissive;NonTerm";;Monitor;"HalfPrefix;NonTerm";;Bildschirm;;;Anzeige;;',
    "MultiTerm.xml": (
        '<?xml version="1.0" encoding="UTF-16"?><mtf><conceptGrp><concept>1</concept><languageGrp>'
        f'<language type="English" lang="EN-GB"/>{multiterm("screen", "")}</languageGrp><languageGrp>'
        f'<language type="German"/>{multiterm("Monitor", "Do not use")}{multiterm("Anzeige", "Admitted")}'
        f"{multiterm('Bildschirm', 'Preferred')}</languageGrp></conceptGrp></mtf>"
    ).encode("utf-16"),
    "MultiTerm.txt": ">>L<<English\tStatus" + "\t>>L<<German\tStatus" * 3 + "\n"
    "screen\t\tMonitor\tverboten\tAnzeige\t\tBildschirm\tbevorzugt\n",
    "Crowdin.csv": "Term [en],Description [en],Status [en],Term [de],Status [de],Term [fr],Status [fr]\n"
    "screen,a display,obsolete,Anzeige,admitted,écran,obsolete\nscreen,,,Monitor,NOT_RECOMMENDED,,\n"
    "screen,,,Bildschirm,preferred,,\n",
    "Crowdin.tbx": tbx(
        noted("Anzeige"),
        noted("Monitor", administrativeStatus="notRecommended"),
        noted("Bildschirm", administrativeStatus="preferred"),
    ),
    "one flag.csv": "en,de,forbidden\nscreen,Monitor,yes\nscreen,Bildschirm,no\nscreen,Anzeige,\n",
    "leading status.csv": "Status,English,Status,German\nobsolete,screen,,Bildschirm|Anzeige\n"
    ",screen,deprecated,Monitor\n",
    "named status.csv": "en,de,de_status,en_status\nscreen,Bildschirm|Anzeige,,obsolete\n"
    "screen,Monitor,banned,",
    "statuses last.csv": "en,de,Status,Status\nscreen,Bildschirm|Anzeige,obsolete,\nscreen,Monitor,,banned",
    "status of a third.csv": "en,fr,Status,de,Is forbidden\nscreen,écran,obsolete,Bildschirm|Anzeige,0\n"
    "screen,,,Monitor,1",
    "records.json": '[{"en": "screen", "de": "Monitor", "forbidden": true},'
    '{"en": "screen", "de": ["Bildschirm", "Anzeige"], "forbidden": false}]',
}


@pytest.mark.parametrize("name", EXPORTS)
def test_forbidden_and_preferred_terms(load, name):
    assert load(EXPORTS[name], f".{name}") == ["screen>Bildschirm|Anzeige!Monitor"]


def test_weblate_flags(load):
    forbidden = tbx(noted("Monitor"), attributes='weblate-flags="terminology, forbidden"')
    assert load(forbidden, ".tbx") == ["screen>!Monitor"]
    assert load(forbidden, ".tbx", "de-en") == []
    assert load(tbx(noted(""), attributes='weblate-flags="read-only"'), ".tbx") == ["screen>screen"]


def test_deepl_states_the_languages_in_each_row(load):
    text = "door,Tür,EN,DE,0.9\ndoor,porte,EN,FR,0.9\nkey,Taste,en-US,de,0.5\n"
    assert load(text) == ["door>Tür", "key>Taste"]
    assert load(text, langs="fr-en") == ["porte>door"]
    assert load("door,Tür,EN,DE\n", langs=None) == ["door>Tür"]
    assert load("note,Notiz,EN,DE\nTür,door,DE,EN\n") == ["note>Notiz"]
    assert load("id,pos,en,de\n1,n,it,es\n") == ["it>es"]
    with pytest.raises(TermnmtError, match="no rows for en-zh; it holds EN to DE, EN to FR"):
        load(text, langs="en-zh")


@pytest.mark.parametrize(
    ("text", "langs"),
    [
        ("English,English,中文\nlift,elevator,电梯", "en-zh"),
        ("en-GB,en-US,zh-TW,zh-CN\nlift,elevator,電梯,电梯", "en-zh"),
        ("English_United_Kingdom,English (USA),Chinese_Taiwan,Chinese_PRC\nlift,elevator,電梯,电梯", "en-zh"),
        ("Term 1,Term 2,Translation\nlift,elevator,电梯", None),
        ("Term,Synonyms,Translation\nlift,elevator,电梯", None),
        ("Term,Translation,Synonyms\nlift,电梯,elevator", "en-zh"),
        ("English,Chinese,English synonym\nlift,电梯,elevator", None),
        ("Term,Translation,Source\nlift,电梯,a manual\nelevator,电梯,a book", "en-zh"),
        ("Source,Term,Translation\na manual,lift,电梯\na book,elevator,电梯", "en-zh"),
        ("术语,译文,原文\nlift,电梯,Take the lift.\nelevator,电梯,", "en-zh"),
        ("English,Source,Translation\nlift,a manual,电梯\nelevator,a book,电梯", "en-zh"),
        ("英文,英文释义,English (definition),中文\nlift,a cabin,a cabin,电梯\nelevator,,,电梯", "en-zh"),
    ],
)
def test_synonyms_are_kept_and_other_columns_are_not(load, text, langs):
    assert load(text, langs=langs) == ["lift>电梯", "elevator>电梯"]


def test_each_row_takes_its_nearest_region(load):
    text = "en,pt-PT,pt,pt-BR\nbus,autocarro,,ônibus\ncat,,gato,\ntrain,comboio,,\n"
    assert load(text, langs="en-pt") == ["bus>ônibus", "cat>gato", "train>comboio"]
    assert load(text, langs="en-pt_BR") == ["bus>ônibus", "cat>gato"]
    assert load("en,zh-CN,zh-TW\ncat,猫,貓\nchicken,,雞\n", langs="en-zh") == ["cat>猫"]
    units = [
        ("en-GB", "lift", "de-AT", "Lift"),
        ("en", "door", "de", "Tür"),
        ("EN-US", "car", "de-DE", "Pkw"),
    ]
    unit = '<tu><tuv xml:lang="{}"><seg>{}</seg></tuv><tuv xml:lang="{}"><seg>{}</seg></tuv></tu>'
    tmx = f"<tmx>{''.join(unit.format(*parts) for parts in units)}</tmx>"
    assert load(tmx, ".tmx") == ["lift>Lift", "door>Tür", "car>Pkw"]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("door,,Tür\nkey,,Taste\nlift,old,Lift\n", "column 2 would give the targets, but is empty in most"),
        ("door,noun,Tür\nopen,verb,öffnen\n", "parts of speech"),
        ("T01,door,Tür\nT02,key,Taste\n", "identifiers"),
        ("".join(f"home,door {n}x,Tür {n}x\n" for n in range(8)), "repeats a few values"),
        ("Source,Target,Begriff\n,Tür,door\n,Taste,key\nbook,Lift,lift\n", "column 1 would give the terms"),
        ("Term,Source,Target\n" + "".join(f"{t},a book,{t}\n" for t in "abcd"), "repeats a few values"),
        ("Key,Domain,Begriff,Wort\na,home,door,Tür\n", "names no source and target"),
    ],
)
def test_a_bad_guess_is_refused_with_the_columns(load, text, problem):
    with pytest.raises(TermnmtError, match=f"{problem}.*Its columns are 1 '"):
        load(text)


def test_a_mostly_untranslated_export_is_no_bad_guess(load):
    assert load("location,source,target,context\na,door,,x\nb,key,,y\nc,lift,Lift,z\n") == ["lift>Lift"]


@pytest.mark.parametrize(
    ("term", "cell"),
    [
        ("Cancel button", "【取消】按钮"),
        ("Shift", "[Shift] 键"),
        ("Shift", "按住 [Shift]"),
        ("click Save", "点击【保存】"),
        ("name", "名称 [%s]"),
        ("Cancel", "【取消】"),
        ("general settings", "【设置】>【通用】"),
        ("in the File list", "在【文件】列表中"),
    ],
)
def test_brackets_that_belong_to_the_target_stay(load, caplog, term, cell):
    assert load(f"{term}\t{cell}\n", ".tsv", "en-zh") == [f"{term}>{cell}"]
    assert not caplog.text


def test_what_is_removed_is_counted_and_shown(load, caplog):
    text = "mask\t口罩 [medical]\nrun\t【动词】运行 | 跑（禁用）\ngown\t[待定]\n"
    assert load(text, ".tsv", "en-zh") == ["mask>口罩", "run>运行!跑"]
    assert "removed 4 notes: '[medical]' from '口罩 [medical]' (line 1), '【动词】' from" in caplog.text


@pytest.mark.parametrize(
    ("data", "langs"),
    [
        ("system\t系统\n".encode("gb18030"), "en-zh"),
        ("系统\tsystem\n".encode("gb18030"), "zh-en"),
        ("API\tAPI\nstate\t状态\n".encode("gb18030"), "en-zh"),
        ("size\tGröße\n".encode() + b"resume\tR\xe9sum\xe9\n", "en-de"),  # too damaged to be known as UTF-8
    ],
)
def test_a_wrong_encoding_shows_in_the_script(load, data, langs):
    with pytest.raises(TermnmtError, match="likely cause is the encoding"):
        load(data, ".tsv", langs)


def test_one_damaged_byte_is_named_by_its_line(load):
    with pytest.raises(TermnmtError, match="line 2: not utf-8 text"):
        load("size\tGröße\n".encode() + b"cafe\tCaf\xe9\n", ".tsv")


def test_other_scripts_may_be_right(load):
    assert load("alpha\tα\ncat\t猫\n", ".tsv", "en-zh") == ["alpha>α", "cat>猫"]
    assert load("alpha\tα\n", ".tsv", "en-zh", encoding="utf-8") == ["alpha>α"]
    assert load("Nestle\tNestlé\n", ".tsv", "en-zh") == ["Nestle>Nestlé"]


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ('"Stop."\t"停。"\ngo\t走\nrun\t跑\n', [('"Stop."', '"停。"'), ("go", "走"), ("run", "跑")]),
        ('"stop"\t"停"\n"go"\t"走"\n', [("stop", "停"), ("go", "走")]),
        ('go\t走\n"yes, sir"\t是\n', [("go", "走"), ("yes, sir", "是")]),
        ('"a ""big"" deal"\t大事\n3.5"\t三寸半\n', [('a "big" deal', "大事"), ('3.5"', "三寸半")]),
        ('go\t走\nsay\t"说\nend"\t完\n', [("go", "走"), ("say", '"说'), ('end"', "完")]),
        ('"go\t走"\nrun\t跑\n', [('"go', '走"'), ("run", "跑")]),
    ],
)
def test_pairs_and_glossaries_read_quotes_alike(tmp_path, text, rows):
    (path := tmp_path / "a.tsv").write_bytes(text.encode())
    assert read_pairs(path) == rows
    assert [(entry.source, *entry.targets) for entry in read_glossary(path).entries] == rows


def test_a_line_break_in_a_cell_of_pairs(tmp_path):
    (path := tmp_path / "a.tsv").write_bytes('"Sit.\r\n\r\nEat."\t坐。吃。\r\nA 3.5" disk\t软盘\r\n'.encode())
    assert read_pairs(path) == [("Sit.  Eat.", "坐。吃。"), ('A 3.5" disk', "软盘")]


@pytest.mark.parametrize(("suffix", "delimiter"), [(".csv", ","), (".tsv", "\t")])
def test_formulas_are_written_as_text_and_read_back(tmp_path, suffix, delimiter):
    terms = ["=1+1", "@home", "-ing", "+", "'+' key", "'=x", "=T('a')&b'"]
    glossary = Glossary({term: {"targets": term, "forbidden": [term + "x"]} for term in terms} | {
        "never": {"forbidden": "no"}
    })  # fmt: skip
    glossary.save(path := tmp_path / f"g{suffix}")
    cells = [
        c for row in csv.reader(path.read_text("utf-8-sig").splitlines(), delimiter=delimiter) for c in row
    ]
    assert not [cell for cell in cells if cell.startswith(tuple("=+-@"))]
    assert [entry._replace(line=0) for entry in Glossary.load(path)] == list(glossary)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.text("'= -a", max_size=6))
def test_any_cell_survives_escaping(cell):
    assert not escape_formula(cell).lstrip().startswith(("=", "-"))
    assert unescape_formula(escape_formula(cell)) == cell


@pytest.mark.real_data
def test_published_glossaries_with_misleading_columns(real_data):
    folder, langs = real_data / "glossaries", Langs("en", "zh")
    guide = read_glossary(folder / "cfpa-mod-guide.tsv", langs).entries
    assert (guide[0][:2], len(guide) > 860) == (("Shaped", ("有序",)), True)
    terms = Glossary.load(folder / "cfpa-minecraft-terms.csv", langs=langs).entries
    assert terms["Crouch"].targets == terms["Sneak"].targets == ("潜行",)
