"""Documents through the pipeline, on disk and at the command line; and files that are refused."""

import codecs
import csv
import gzip
import json
import re
import threading
from dataclasses import replace
from pathlib import Path

import pytest

from document_samples import docx, lines_in, translated, xliff
from document_samples import run as word_run
from fake_engine import FakeEngine
from termnmt import Cancelled, TermnmtError, Translator
from termnmt.documents.document import DocumentFile
from termnmt.documents.formats import read_document
from termnmt.documents.translation import translate_document
from termnmt.language.pairs import Langs
from termnmt.text import limits

FROZEN = Path(__file__).parent / "format_2" / "transformer"
SAMPLES = {
    "a.html": "<p>Café <b>au\nlait</b>&nbsp;<img alt=milk>, please</p>\n",
    "a.md": "Café *au\nlait* \\* [please](u)\n\n- milk\n",
    "a.srt": "1\n00:01,000 --> 00:02,000\nCafé <i>au</i>\nlait\n\n2\n00:02,000 --> 00:03,000\nplease\n",
    "a.json": '{\n "a": "Café \\u0061u lait",\n "b": ["%s, please"]\n}\n',
    "a.xml": '<resources>\n<string name="a">"Café" <b>au</b>\nlait</string>\n</resources>\n',
    "a.txt": "  Café au lait\n\nplease\n",
}
PO = 'msgid ""\nmsgstr "Language: zh\\n"\n\nmsgid "I see a cat."\nmsgstr ""\n\n'
PO += 'msgid "3 dogs"\nmsgstr "四条狗"\n'


def copying():
    return Translator(FakeEngine(lambda attempt: attempt.segment.text, "en-fr"))


@pytest.mark.parametrize("name", SAMPLES)
def test_a_copying_engine_leaves_the_file_as_it_was(name):
    result = translate_document(copying(), SAMPLES[name].encode(), name)
    assert result.data == SAMPLES[name].encode() and result.units


@pytest.mark.parametrize("name", SAMPLES)
def test_encodings_and_line_ends_do_not_change_the_translation(name):
    text, expected = SAMPLES[name], translated(name, SAMPLES[name]).encode()
    assert expected != text.encode() and translated(name, text.encode("utf-16")) == expected
    assert translated(name, text.encode("utf-8-sig")) == codecs.BOM_UTF8 + expected
    for end in b"\r\n", b"\r":
        assert translated(name, text.encode().replace(b"\n", end)) == expected.replace(b"\n", end)


def test_progress_counts_distinct_texts_and_cancel_stops_the_call():
    steps, cancel = [], threading.Event()
    translate_document(
        copying(), b'["a b", "c d", "a b"]', "a.json", progress=lambda *step: steps.append(step)
    )
    assert steps == [(0, 2), (1, 2), (2, 2)]
    cancel.set()
    with pytest.raises(Cancelled):
        translate_document(copying(), b'["a b"]', "a.json", cancel=cancel)


def test_a_term_is_found_across_formatting_and_written_as_text(tmp_path):
    (source := tmp_path / "a.html").write_text("<p>\nOur <b>lab</b>\nwork</p>")
    translator = Translator(FakeEngine(lambda attempt: "Our R&D <x>", "en-fr"))
    result = translator.translate_file(source, tmp_path / "b.html", {"lab work": "R&D <x>"})
    assert (tmp_path / "b.html").read_text() == "<p>\nOur <b>R&amp;D &lt;x&gt;</b></p>"
    assert [(unit.line, unit.translation.terms[0].target) for unit in result.units] == [(2, "R&D <x>")]
    with pytest.raises(TermnmtError, match="also an input"):
        copying().translate_file(source, source)


def test_a_subtitle_is_not_cut_inside_a_term():
    cues = "0:1 --> 0:2\n{}\n\n0:2 --> 0:3\n{}"
    translator = Translator(FakeEngine(lambda attempt: "une carte mère ici", "en-fr"))
    result = translate_document(
        translator, cues.format("a board", "is here").encode(), "a.srt", {"board": "carte mère"}
    )
    assert result.data.decode() == cues.format("une", "carte mère ici")


@pytest.mark.real_data
def test_public_files_read_back_as_they_were_written(real_data):
    def marked(line):
        return re.sub("(?<=[a-z])e(?=[a-z]* )", "é", line)

    for path in sorted((real_data / "documents").glob("*/*")):
        file = DocumentFile(path.read_bytes(), path, Langs("en", "de"), retranslate=True)
        source = read_document(file)
        data = translated(path, file.data, marked, retranslate=True)
        written = read_document(
            DocumentFile(data, path, Langs("de", "en"))
            if not source.is_bilingual
            else replace(file, data=data)
        )
        for unit, other in zip(source.units, source.counterparts(written), strict=True):
            found = (other.target or other.line) if source.is_bilingual else unit.line_of(other.all_pieces)
            assert found.split() == marked(unit.line).split(), path


def entities(value):
    return f'<!DOCTYPE x [<!ENTITY a "b">\n<!ENTITY c {value}>]>' + xliff(
        "<trans-unit><source>d &c;</source></trans-unit>"
    )


def test_entities_are_not_expanded():
    assert (
        lines_in("a.xlf", entities('"text"')) == lines_in("a.xlf", entities('SYSTEM "a.txt"')) == ["d <x1/>"]
    )


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.po", 'msgid "a"\nmsgstr "b\n', "line 2: not valid PO"),
        ("a.po", 'msgid "a"\n\nmsgid "b"\nmsgstr ""', "line 3: not valid PO: expected msgstr"),
        ("a.po", '\nmsgid "a"\n', "line 2: not valid PO: this entry has no msgstr"),
        ("a.xlf", "\n<xliff>\n<file></xliff>", "line 3: not valid XML"),
        ("a.xlf", "<tmx/>", "not XLIFF"),
        ("a.xlf", entities('"&a;&a;"'), "line 2: the entity c refers to another"),
        ("a.xml", "<book/>", "starts with <book>"),
        ("a.html", '<p>a\n<a href="b>c</a>', "line 2: not valid HTML"),
        ("a.srt", "1\n00:00:01,000 -> 00:00:02,000\na", "line 2: not valid subtitles"),
        ("a.srt", "just text", "line 1: not valid subtitles"),
        ("a.srt", "00:01,000 --> 00:02,000\n" + "a " * 1001, "line 2: this cue has more than"),
        ("a.json", '{\n"a": "b",,}', "line 2: not valid JSON"),
        ("a.docx", "text", "not a .docx file"),
        ("a.docx", docx("<w:p>"), "word/document.xml, line 1: not valid XML"),
        ("a.json", "[" * 300, "nested too deeply"),
        ("a.xlf", "<g>" * 300, "nested too deeply"),
        ("a.html", "<div>" * 300, "nested too deeply"),
        ("a.md", ">" * 300 + "a", "nested too deeply"),
        *(
            (f"a.{suffix}", "a", rf"\(.{suffix}\).*not supported")
            for suffix in ("pdf", "pptx", "xlsx", "yaml")
        ),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_gets_an_error_and_no_output(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    with pytest.raises(TermnmtError, match=f"{name}.*{message}"):
        copying().translate_file(tmp_path / name, tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("limit", ["DOCUMENT_BYTES", "UNPACKED_BYTES", "DOCUMENT_TAGS", "DOCUMENT_UNITS"])
def test_limits(monkeypatch, limit):
    file = docx(f"<w:p>{word_run('a')}</w:p>" * 20)
    monkeypatch.setattr(limits, limit, 10)
    with pytest.raises(TermnmtError, match=r"(more|larger) than"):
        lines_in("a.docx", file)


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("dict.tsv").write_text("cat\t狸\n", encoding="utf-8")


def write(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)


def test_the_files_of_a_folder_share_batches(here):
    write({"in/a.md": "one two", "in/b/c.txt.gz": gzip.compress(b"three four\none two")})
    batches, engine = [], FakeEngine(lambda attempt: attempt.segment.text + " too", "en-fr")
    translate, engine.translate = (
        engine.translate,
        lambda *args: batches.append(len(args[0])) or translate(*args),
    )
    for _ in range(2):  # the second time, the output lies in the input
        assert len(Translator(engine).translate_folder("in", "in/fr").documents) == 2
    assert Path("in/fr/b/c.txt").read_text() == "three four too\none two too"
    assert [size for size in batches if size] == [2, 2]


def test_the_command_translates_a_folder_and_lists_what_it_left(run, here):
    others = {"in/b.png": b"\0", "in/.git/a.md": "a", "in/c.xml": "<a/>", "in/de.po": PO.replace("zh", "de")}
    write({"in/sub/a.md": "# Hi\n\nI see a cat.\n", "in/a.pot": PO, "in/bad.json": "{\n,", **others})
    Path("in/link.md").symlink_to("../dict.tsv")
    done = run("translate", "in", "-o", "out", "--model", FROZEN, "--terms", "dict.tsv", "--json")
    assert done.exit_code == 1 and "bad.json, line 2: not valid JSON" in done.stderr
    assert all(name in done.stderr for name in ("b.png", ".git", "c.xml", "de.po", "link.md", "Kept 1 text"))
    assert sorted(path.as_posix() for path in Path("out").rglob("*.*")) == ["out/a.po", "out/sub/a.md"]
    assert "狸" in Path("out/sub/a.md").read_text(encoding="utf-8")
    places = [
        (Path(record["file"]).name, record["line"]) for record in map(json.loads, done.stdout.splitlines())
    ]
    assert places == [("a.pot", 4), ("a.md", 1), ("a.md", 3)]
    assert "also the input" in run("translate", "in", "-o", "in/sub/..", "--model", FROZEN).stderr


def test_the_command_takes_a_document_from_a_pipe_and_reviews_it_by_line(run, here):
    page = "<h1>1</h1>\n\n<p>I see a cat.</p>"
    assert run("translate", "--format", "html", "--model", FROZEN, input=page).stdout.endswith(
        "<p>我看见一只猫。</p>"
    )
    write({"a.html": page, "ban.json": json.dumps({"cat": "猫猫猫"})})
    run(
        "translate",
        "a.html",
        "--model",
        FROZEN,
        "--terms",
        "ban.json",
        "--strategy",
        "constrained",
        "--review",
        "r.csv",
    )
    with open("r.csv", encoding="utf-8-sig") as table:
        assert {row["line"] for row in csv.DictReader(table)} == {"3"}


def test_check_and_match_read_a_bilingual_file(run, here):
    write({"a.po": PO})
    checked = run("check", "a.po")
    assert checked.exit_code == 1
    assert checked.stdout.splitlines()[:2] == [
        "a.po:4: untranslated: I see a cat.",
        "a.po:7: missing number: 3",
    ]
    assert run("terms", "match", "dict.tsv", "a.po").stdout == "4\t8-11\tcat\t狸\n"


@pytest.mark.parametrize(
    ("name", "source", "good", "bad", "issue"),
    [
        ("a.html", "<p><b>a</b> <i>cat</i>", "<p><i>狸</i><b>一</b>", "<p><i>狸</i>一", "missing_tag"),
        ("a.md", "*cat* here", "*狸在这里*", "*猫*在这里", "missing_term"),
        ("a.json", '{"a": "cat", "b": "dog"}', '{"b": "狗", "a": "狸"}', '{"a": "狸"}', "untranslated"),
        (
            "a.srt",
            *(f"0:1 --> 0:2\n{a}\n\n0:2 --> 0:3\n{b}" for a, b in [("my", "cat"), "狸。", "猫。"]),
            "missing_term",
        ),
    ],
)
def test_check_compares_a_document_with_its_source(run, here, name, source, good, bad, issue):
    write({name: source, f"good/{name}": good, f"bad/{name}": bad})
    arguments = ["--src", name, "--terms", "dict.tsv", "--langs", "en-zh", "--json"]
    assert run("check", f"good/{name}", *arguments).exit_code == 0
    records = map(json.loads, run("check", f"bad/{name}", *arguments).stdout.splitlines())
    assert [found["kind"] for record in records for found in record["issues"]] == [issue]
