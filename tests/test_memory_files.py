"""TMX, PO and XLIFF files as a translation memory and as parallel text."""

import gzip

import pytest

from termnmt import Memory, TermnmtError
from termnmt.text.parallel import read_corpus

PAIRS = [("Open the door.", "开门。"), ("Salt & pepper", "盐和胡椒")]
PO = """msgid ""
msgstr "Language: zh_CN\\nContent-Type: text/plain; charset=UTF-8\\n"

msgid "Open the door."
msgstr "开门。"

#, fuzzy
msgid "Shut the door."
msgstr "开门。"

msgid "Not yet translated"
msgstr ""

msgid "Salt & pepper"
msgstr "盐和胡椒"

#~ msgid "Gone"
#~ msgstr "没了"
"""
XLIFF = """<xliff version="1.2"><file source-language="en-US" target-language="zh-CN"><body>
<trans-unit id="1"><source>Open the <g id="7">door</g>.</source>
<target>开<g id="7">门</g>。</target></trans-unit>
<trans-unit id="2"><source>Shut it.</source>
<target state="needs-review-translation">开。</target></trans-unit>
<trans-unit id="3"><source>Salt &amp; pepper</source><target state="final">盐和胡椒</target></trans-unit>
</body></file></xliff>"""


def unit(source, target, attributes="", inner="", tag="zh-CN"):
    sides = (
        f'<tuv xml:lang="{code}"><seg>{text}</seg></tuv>' for code, text in ((tag, target), ("EN-US", source))
    )
    return f"<tu {attributes}>{inner}{''.join(sides)}</tu>\n"


def tmx(*units):
    return f'<tmx version="1.4"><header srclang="en-US"/><body>\n{"".join(units)}</body></tmx>'


TMX = tmx(
    unit("Open the\n    <hi>door</hi>.", "开<hi>门</hi>。"),
    unit("Shut it.", "开。", inner='<prop type="x-ConfirmationLevel">Draft</prop>'),
    unit("Lock it.", "开。", 'creationid="MT!"'),
    unit("Salt &amp; pepper", "盐和胡椒", 'creationid="MT!" changeid="li"'),
)
FILES = {
    "a.po": (PO, {"fuzzy": 1, "obsolete": 1}),
    "a.xlf": (XLIFF, {"unreviewed": 1}),
    "a.tmx": (TMX, {"unreviewed": 2}),
}


def saved(folder, name, text, encoding="utf-8"):
    (folder / name).write_text(text, encoding)
    return folder / name


@pytest.mark.parametrize("name", FILES)
def test_only_reviewed_pairs_are_read(tmp_path, name):
    text, left_out = FILES[name]
    path = saved(tmp_path, name, text)
    assert read_corpus(path)[:2] == (PAIRS, ("en", "zh"))
    assert read_corpus(path, "zh-en").pairs == [pair[::-1] for pair in PAIRS]
    memory = Memory.load(path)
    assert (len(memory), memory.left_out) == (2, left_out)
    for other in "en-de", "zh-de":
        with pytest.raises(TermnmtError, match=other):
            Memory.load(path, langs=other)


@pytest.mark.parametrize("name", FILES)
def test_the_commands_read_them_and_count_what_is_left_out(run, tmp_path, name):
    text, left_out = FILES[name]
    result = run("data", "stats", saved(tmp_path, name, text))
    assert result.exit_code == 0
    assert all(f"{count} {state}" in result.stderr for state, count in left_out.items())


def test_tmx_as_tools_save_it(tmp_path):
    declared = '<?xml version="1.0" encoding="utf-16"?>\r\n<!DOCTYPE tmx SYSTEM "tmx14.dtd">\r\n' + TMX
    assert read_corpus(saved(tmp_path, "a.TMX", declared, "utf-16")).pairs == PAIRS
    (tmp_path / "a.tmx.gz").write_bytes(gzip.compress(TMX.replace("xml:lang", "lang").encode()))
    assert read_corpus(tmp_path / "a.tmx.gz").pairs == PAIRS


def test_tmx_codes_have_one_number_on_both_sides(tmp_path):
    source = '<bpt i="1" x="1">&lt;b></bpt>Copy<ept i="1">&lt;/b></ept> <ph>%1</ph> to <ph>%2</ph>'
    target = '向 <ph>%2</ph> <bpt i="5" x="1">&lt;b></bpt>复制<ept i="5">&lt;/b></ept> <ph>%1</ph>'
    [match] = Memory.load(saved(tmp_path, "a.tmx", tmx(unit(source, target)))).lookup("Copy {a} to {b}")
    assert match[:2] == ("<g2>Copy</g2> <x3/> to <x1/>", "向 <x1/> <g2>复制</g2> <x3/>")


def test_the_newest_entry_and_the_last_file_come_first(tmp_path):
    units = (
        unit("Save", "新", 'changedate="20240101T000000Z"'),
        unit("Save", "旧", 'changedate="20200101T000000Z"'),
    )
    memory = Memory.load(saved(tmp_path, "a.tmx", tmx(*units)), saved(tmp_path, "b.tsv", "Save\t保存\n"))
    assert [match.target for match in memory.lookup("Save")] == ["保存", "新", "旧"]


def test_a_tmx_of_three_languages_needs_the_direction(tmp_path):
    path = saved(tmp_path, "a.tmx", tmx(unit("Yes", "是"), unit("No", "Nein", tag="de")))
    assert read_corpus(path, "en-de").pairs == [("No", "Nein")]
    with pytest.raises(TermnmtError, match="needs two languages"):
        read_corpus(path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TMX[:-9], r"a\.tmx, line \d+: not valid XML"),
        ("<html/>", "not TMX"),
        ('<!DOCTYPE tmx [<!ENTITY e "x">]>' + tmx(unit("&e;", "是")), "line 2: entities are not expanded"),
        (tmx(unit("Lock it.", "开。", 'creationid="MT!"')), "holds no reviewed translation"),
    ],
)
def test_bad_tmx(tmp_path, text, message):
    with pytest.raises(TermnmtError, match=message):
        read_corpus(saved(tmp_path, "a.tmx", text))


def test_the_other_chinese_script_is_noticed(tmp_path, caplog):
    path = saved(tmp_path, "a.tmx", tmx(unit("Open the door.", "開門。", tag="zh-TW")))
    read_corpus(path, "en-zh_TW")
    assert not caplog.text
    read_corpus(path, "en-zh")
    assert "another script" in caplog.text


def test_a_new_memory_may_be_empty(tmp_path):
    assert Memory.load(saved(tmp_path, "a.tmx", tmx()), langs="en-zh").lookup("Open the door.") == []


def test_pairs_in_another_script_are_no_memory(tmp_path):
    path = saved(tmp_path, "a.tsv", "Open the door.\tBitte öffnen Sie die Haustür.\n")
    assert len(Memory.load(path, langs="en-de")) == 1
    with pytest.raises(TermnmtError, match="not in zh"):
        Memory.load(path, langs="en-zh")
