"""The monolingual formats."""

import html
import json
import re
from itertools import permutations

import pyromark
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from document_samples import docx, lines_in, part_of, run, translated

AWKWARD = st.lists(st.sampled_from([*"ab1 <>&\"'*_`[]()\\#|!-+.~$@?%中", "&amp;", "<b>", "]]>"]), min_size=1)
AWKWARD = AWKWARD.map("".join).map(str.strip).filter(bool)


def test_html_text_and_attributes_are_translated_and_code_is_not():
    page = (
        '<!DOCTYPE html>\n<html lang="{lang}"><head>{meta}<title>{0}</title><meta '
        "name=description content={1}>"
        "<script>if (a < b) say('<p>hi')</script></head>\n<body><p class=x>{0} <a "
        "href='u?a&amp;b' title='{0}'>{0}"
        '</a> <code>ls</code> <img alt="{0}"><p translate=no>Acme <b translate=yes>{0}</b><ul>'
        "<li>{0}<li>{0}</ul>"
        '<pre>keep</pre><i lang="fr">oui</i><input type=submit value="{0}"><input value="id">'
        "<!-- note --></body>"
    )
    result = translated("a.html", page.format("cat", "cat", lang="en", meta=""))
    assert result == page.format("CAT", '"CAT"', lang="de", meta='<meta charset="utf-8">')


@pytest.mark.parametrize(
    ("page", "lines"),
    [
        (
            "<p>a long\n   line<br>and <b>more</b> &amp; 1 < 2</p>",
            ['a long line<br id="1"/>and <g2>more</g2> & 1 < 2'],
        ),
        (
            "<nav><a>Home</a> | <a>About</a></nav><a><div>One</div><div>Two</div></a>",
            ["Home", "About", "One", "Two"],
        ),
        ("<p>a<span> </span>b", ["a b"]),
        ("<p>Type &lt;g1&gt; <b>now</b>", ["Type <g1> <g2>now</g2>"]),
        (
            "<p>Hi {{ a|b:'>' }}<td>Pick <select><option>Red<option>Blue</select>",
            ["Hi <x1/>", "Red", "Blue", "Pick <x1/>"],
        ),
    ],
)
def test_html_units(page, lines):
    assert lines_in("a.html", page) == lines


def test_html_is_read_in_its_declared_encoding_and_says_what_it_is_now():
    page = '<html{}><head><meta http-equiv="Content-Type" content="text/html; charset={}"></head><p>猫</p>'
    result = translated("a.htm", page.format("", "gb2312").encode("gbk"), {"猫": "قط"}, langs="zh-ar")
    assert result.decode() == page.format(' lang="ar" dir="rtl"', "utf-8").replace("猫", "قط")


def test_markdown_keeps_all_but_its_text():
    page = (
        "---\ntitle: {1}\nslug: cat\nlang: {lang}\n---\n# {0} {{#cat}}\n\n> {0} *{0}* "
        "[{0}](cat.md '{0}')  \n> `cat` {0}\n\n"
        '- [x] {0}[^n] ![{0}](cat.png) <kbd>cat</kbd> <b title="{0}">{0}</b>\n\n```cat\ncat\n'
        "```\n\n    cat\n\n"
        "| {0} | 1 |\n|--|--|\n| {0} \\| {0} | $cat$ |\n\n<div>\n{0}\n</div>\n\n:::cat\n{0}\n:::\n\n"
        '[^n]: {0} <http://cat.org>\n\n[r]: http://cat.org "{0}"\n'
    )
    result = translated(
        "a.md", page.format("cat", "cat", lang="en"), lambda line: re.sub("(?<!#)cat", "Katze", line)
    )
    assert result == page.format("Katze", '"Katze"', lang="de")


@pytest.mark.parametrize(
    ("source", "line", "reply", "written"),
    [
        ("> é one\n> two\n", "é one two", "eins zwei", "> eins zwei\n"),
        ("see [it]\n\n[it]: u", "see <g1 link>it</g1>", "da!<g1 link>es</g1>", "da\\![es][it]\n\n[it]: u"),
        ("see [it][]\n\n[it]: u", "see <g1 link>it</g1>", "<g1 link>es</g1> da", "[es][it] da\n\n[it]: u"),
        ("a b[^1] c.[^1]\n\n[^1]: 1", "a <g1>b</g1> c.", "<g1>B</g1> A.", "B[^1] A.[^1]\n\n[^1]: 1"),
        ("a _b_ c", "a <g1>b</g1> c", "甲<g1>乙</g1>丙", "甲*乙*丙"),
        ("**Note:** b", "<g1>Note:</g1> b", "<g1>注：</g1>乙", "<strong>注：</strong>乙"),
        ("\\*a http://a.b/_c/~d", "*a http://a.b/_c/~d", "http://a.b/_c/~d *", "http://a.b/_c/~d \\*"),
    ],
)
def test_markdown_stays_valid_when_words_change(source, line, reply, written):
    assert translated("a.md", source, {line: reply}) == written


@settings(max_examples=150, deadline=None, derandomize=True)
@given(AWKWARD)
def test_a_translation_is_text_in_every_format(text):
    def written(name, content):
        return translated(name, content, lambda line: text)

    for source in "x", "# x", "|x|\n|-|":
        page = pyromark.html(written("a.md", source), options=pyromark.Options.ENABLE_TABLES)
        shown = re.fullmatch(r"(?s)(?:<p>|<h1>|<table><thead><tr><th>)([^<]*)</(?:p>|h1>|th></tr>).*", page)
        assert html.unescape(shown[1]) == text
    element = etree.fromstring(written("a.html", "<p title='x'>x</p>"))
    assert element.text == element.get("title") == text
    assert json.loads(written("a.json", '["x"]')) == [text]
    assert (
        lines_in("a.xml", written("a.xml", '<resources><string name="a">x</string></resources>'))
        in ([text], [])
        or "%" in text
    )
    assert lines_in("a.docx", written("a.docx", docx(f"<w:p>{run('x')}</w:p>"))) in ([text], [])


def srt(*texts):
    return "".join(f"{n}\n00:00:0{n},000 --> 00:00:0{n},900\n{text}\n\n" for n, text in enumerate(texts, 1))


@pytest.mark.parametrize(
    ("cues", "lines"),
    [
        (["We went\nhome and", "slept.", "Good."], ["We went home and slept.", "Good."]),
        (["Then we all went to", "London."], ["Then we all went to London."]),
        (["Chapter One", "It was late."], ["Chapter One", "It was late."]),
        (["- Who?\n- Me, and", "my dog"], ["Who?", "Me, and my dog"]),
        (["{\\an8}<i>Far away,</i>", "<i>a bell.</i>", "", "[music]"], ["Far away, a bell.", "music"]),
    ],
)
def test_subtitles_are_read_by_sentence(cues, lines):
    assert lines_in("a.srt", srt(*cues)) == lines


def test_a_sentence_is_shared_out_among_its_cues_and_wrapped():
    reply = (
        "Als wir endlich spät in der Nacht nach Hause gekommen waren, schliefen alle anderen "
        "schon tief und fest"
    )
    result = translated(
        "a.srt", srt("<i>When we came home</i>", "<i>they all slept.</i>"), lambda line: reply
    )
    assert result == srt(
        "<i>Als wir endlich spät in der\nNacht nach Hause gekommen waren,</i>",
        "<i>schliefen alle anderen schon tief und fest</i>",
    )
    assert translated("a.srt", srt("Thank", "you."), lambda line: "Danke.") == srt("Danke.", "Danke.")
    assert translated(
        "a.srt", srt("we sat", "and ate."), lambda line: "我们坐下，然后吃饭。", "en-zh"
    ) == srt("我们坐下，", "然后吃饭。")


def test_a_sound_keeps_its_brackets_whatever_the_model_writes():
    cues = srt("[music]", "<i>(door closes)</i>", "- [sighs]\n- (a) or (b)")
    replies = {"music": "音乐", "door closes": "关门声", "sighs": "叹气", "(a) or (b)": "甲或乙"}
    assert translated("a.srt", cues, replies, "en-zh") == srt(
        "[音乐]", "<i>(关门声)</i>", "- [叹气]\n- 甲或乙"
    )


def test_vtt_keeps_its_notes_names_and_settings():
    file = (
        "WEBVTT\nLanguage: {}\n\nNOTE a cat\n\nintro\n00:01.000 --> 00:02.000 line:0\n<v Ann>{} "
        "&amp; <c.red>{}</c></v>\n"
    )
    assert translated("a.vtt", file.format("en", "a", "b")) == file.format("de", "A", "B")


def test_json_keeps_keys_and_layout():
    file = '{{ "cat" : "{0}", "n":[1.50, true, {{"a": "{0}\\n"}}],\n\t"@note": {{"b": "cat"}}, "id": "7"}}'
    assert translated("a.json", file.format("cat")) == file.format("CAT")


def test_android_strings():
    file = (
        '<!DOCTYPE resources [<!ENTITY app "Acme">]><resources '
        'xmlns:xliff="urn:oasis:names:tc:xliff:document:1.2">'
        '<string name="a">{0}\\\'{0}\\n<b>{0}</b> <xliff:g id="n">%1$d m</xliff:g> &app;</string>'
        '<string name="b" translatable="false">cat</string><string name="c">@string/a</string>'
        '<string name="d"><![CDATA[<u>{0}</u>]]></string><string-array name="e"><item>{0}</item>'
        "</string-array>"
        '<plurals name="f"><item quantity="one">%d {0} 5%%</item></plurals><color '
        'name="g">red</color></resources>'
    )
    assert translated("strings.xml", file.format("cat")) == file.format("CAT")
    quoted = '<resources><string name="a">\n  "it\'s  a"\n  cat\n</string></resources>'
    assert lines_in("a.xml", quoted) == ["it's  a cat"]
    assert '>\\@a \\u0020\\"b\\" &lt;<' in translated("a.xml", quoted, lambda line: '@a  "b" <')


def field(instruction, text):
    begin, separate, end = (
        f'<w:r><w:fldChar w:fldCharType="{s}"/></w:r>' for s in ("begin", "separate", "end")
    )
    return f"{begin}<w:r><w:instrText>{instruction}</w:instrText></w:r>{separate}{text}{end}"


def test_docx_formats_links_and_fields_follow_their_words():
    link, page = '<w:hyperlink w:anchor="a">{}</w:hyperlink>', field("PAGE", run("1"))
    split = run("Pre") + "<w:proofErr/>" + run("ss the ", '<w:lang w:val="en-GB"/>')
    body = split + run("red ", "<w:b/>") + link.format(run("key", "<w:u/>")) + run(" on page ") + page
    reply = {"Press the <g1>red</g1> <g2>key</g2> on page <x3/>": "<x3/>: <g2>Taste</g2> <g1>R&B</g1>"}
    expected = page + run(": ") + link.format(run("Taste", "<w:u/>")) + run(" ") + run("R&amp;B", "<w:b/>")
    paragraph = "<w:p><w:pPr><w:jc/></w:pPr>{}</w:p>"
    assert part_of(translated("a.docx", docx(paragraph.format(body)), reply)) == paragraph.format(expected)


def test_docx_text_is_found_wherever_it_lies():
    def parts(word):
        p = f"<w:p>{run(word)}</w:p>"
        box = f"<w:r><w:pict><w:txbxContent>{p}</w:txbxContent></w:pict></w:r>"
        deleted = "<w:del><w:r><w:delText>old</w:delText></w:r></w:del>"
        table = f"<w:tbl><w:tr><w:tc><w:tbl><w:tr><w:tc>{p}</w:tc></w:tr></w:tbl></w:tc></w:tr></w:tbl>"
        inline = f"{run(word)}{box}<w:ins>{run(word)}</w:ins>{field('HYPERLINK x', run(word))}{deleted}"
        return {"body": f"{table}<w:p>{inline}</w:p>", "header": p, "footnotes": p, "comments": p}

    result = translated("a.docx", docx(**parts("cat")))
    for name, content in parts("CAT").items():
        assert part_of(result, name.replace("body", "document")) == content


@pytest.mark.parametrize("codes", [*permutations(["<g1>", "</g1>", "<g2>", "</g2>"]), (), ("<g1>", "<g1>")])
def test_a_file_is_well_formed_whatever_becomes_of_the_codes(codes):
    result = translated(
        "a.html", "<p>a <b>b</b> <i>c</i> <img/></p>", lambda line: "x".join(["", *codes, "y"])
    )
    assert sorted(element.tag for element in etree.fromstring(result).iter()) == ["b", "i", "img", "p"]
