import json
import zipfile

import pytest

from termnmt.contest.files import check_submission, read_source, submission_problems, write_submission
from termnmt.errors import TermnmtError
from termnmt.text.files import read_lines

SGML = """<srcset setid="care" srclang="any">
<doc sysid="ref" docid="a" genre="terminology">
<p>
<seg id="4"> wear <term id="1" src="mask" tgt="口罩|医用 口罩"> masks </term> if aged < 9 </seg>
</p>
</doc>
<doc sysid="ref" docid="b">
<seg id="4"> R & D &amp; ?a=1&copy=2 </seg>
</doc>
</srcset>
"""
OUTPUTS = ["<9岁请戴口罩", "R&D与?a=1&copy=2"]


def source_of(tmp_path, name, text, langs="en-zh"):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return read_source(tmp_path / name, langs)


def test_sgml_source_gives_lines_and_terms(tmp_path):
    source = source_of(tmp_path, "test.sgm", SGML)
    assert source.lines == ["wear masks if aged < 9", "R & D & ?a=1&copy=2"]
    assert source.terms == [{"masks": ["口罩", "医用口罩"]}, {}]


def test_sgml_submission_keeps_documents_and_ids(tmp_path):
    write_submission(tmp_path / "out.sgm", OUTPUTS, source_of(tmp_path, "test.sgm", SGML), "en-zh")
    assert read_lines(tmp_path / "out.sgm") == [
        '<tstset setid="care" srclang="any" trglang="zh">',
        '<doc sysid="termnmt" docid="a" genre="terminology">',
        "<p>",
        '<seg id="4">&lt;9岁请戴口罩</seg>',
        "</p>",
        "</doc>",
        '<doc sysid="termnmt" docid="b">',
        '<seg id="4">R&amp;D与?a=1&amp;copy=2</seg>',
        "</doc>",
        "</tstset>",
    ]


def test_a_document_owes_only_the_terms_it_holds_and_keeps_its_record(tmp_path):
    record = {"en": "Banks\n\nlend.", "terms": {"bank": ["銀行"], "bond": ["債券"], "lend": []}}
    source = source_of(tmp_path, "test.jsonl", json.dumps(record))
    assert (source.lines, source.terms) == (["Banks\n\nlend."], [{"bank": ["銀行"]}])
    write_submission(tmp_path / "out.jsonl", ["銀行\n\n放貸。"], source, "en-zh")
    assert json.loads((tmp_path / "out.jsonl").read_bytes()) == record | {"zh": "銀行\n\n放貸。"}
    assert check_submission(tmp_path / "out.jsonl", source.lines, "en-zh") == []
    with pytest.raises(TermnmtError, match="translation 1 holds a line break"):
        write_submission(tmp_path / "out.txt", ["銀行\n\n放貸。"], source, "en-zh")
    assert not (tmp_path / "out.txt").exists()


def test_a_sentence_owes_all_its_terms(tmp_path):
    source = source_of(tmp_path, "t.jsonl", '{"en": "Pass it on.", "proper": {"share": "teilen"}}', "en-de")
    assert source.terms == [{"share": "teilen"}]


@pytest.mark.parametrize("name", ["out.txt", "out.zip", "out.sgm", "out.jsonl"])
@pytest.mark.parametrize("text", [SGML, "wear masks if aged < 9\r\nR & D\r\n"], ids=["sgml", "plain"])
def test_every_format_passes_its_own_check(tmp_path, name, text):
    source = source_of(tmp_path, "test.txt", text)
    write_submission(tmp_path / name, OUTPUTS, source, "en-zh")
    assert check_submission(tmp_path / name, source, "en-zh") == []
    assert check_submission(tmp_path / name, ["a"] * 3, "en-zh") == ["it has 2 lines for 3 test lines"]


def test_zip_holds_the_lines(tmp_path):
    write_submission(tmp_path / "submit.zip", ["一", "二"], source_of(tmp_path, "t.txt", "1\n2\n"), "en-zh")
    with zipfile.ZipFile(tmp_path / "submit.zip") as archive:
        assert archive.read("submit.txt").decode() == "一\n二\n"


def test_the_source_is_never_overwritten(tmp_path):
    with pytest.raises(TermnmtError, match="also an input"):
        write_submission(tmp_path / "t.txt", ["一"], source_of(tmp_path, "t.txt", "one\n"), "en-zh")


@pytest.mark.parametrize(
    ("output", "source", "problem"),
    [
        (" ", "Hello.", "line 1 is empty"),
        ("你<unk>好", "Hello.", "line 1 holds '<unk>'"),
        ("你好</term>", "Hello.", "line 1 holds '</term>'"),
        ("▁你好", "Hello.", "line 1 holds '▁'"),
        ("你\n好", "Hello.", "line 1 holds a line break"),
        ("我们 今天 戴 口罩 。", "We wear masks.", "its Chinese is segmented"),
        ("Thank you.", "Thank you.", "line 1 is not translated"),
        ("we all wear a mask here", "Wear a mask.", "line 1 is not translated"),
        ("谢谢大家 我们下次再见", "Thanks, see you.", None),
        ("未知词写作<unk>", "Unknown words are <unk>", None),
        ("", "", None),
        *(
            (same, same, None)
            for same in [
                "Ludwig van Beethoven",
                "https://example.org/a/b.",
                "3.14",
                "iPhone 15",
                "npm install",
            ]
        ),
    ],
)
def test_problems(output, source, problem):
    found = list(submission_problems([output], [source], "en-zh"))
    assert [text[: len(problem or "")] for text in found] == ([problem] if problem else [])


@pytest.mark.parametrize(
    ("name", "data", "problem"),
    [
        ("a.txt", "a\n你好\n".encode("gb18030"), "line 2: not utf-8"),
        ("a.txt", "你好\n".encode("utf-16"), "line 1: not utf-8"),
        ("a.zip", b"text", "cannot be unzipped"),
        ("a.jsonl", b'{"zh": "a"}\n{"zh": \n', "line 2: expected one JSON object"),
        ("a.jsonl", b'{"en": "a"}\n', "line 1: expected text under 'zh'"),
        ("a.sgm", b'<tstset>\n<seg id="1">a\n<seg id="2">b</seg>', "line 2: this <seg> is not closed"),
        ("a.sgm", b'<tstset><seg id="1">a</seg><seg id="2">b</seg>', "lacks the segment a/4"),
    ],
)
def test_unreadable_files_are_problems(tmp_path, name, data, problem):
    (tmp_path / name).write_bytes(data)
    [found] = check_submission(tmp_path / name, source_of(tmp_path, "t.sgm", SGML), "en-zh")
    assert found.startswith(problem)


@pytest.mark.real_data
def test_real_references(real_data):
    sources = read_lines(real_data / "contest/dev_en.txt")
    assert check_submission(real_data / "contest/dev_zh.txt", sources, "en-zh") == []
    assert len(check_submission(real_data / "contest/dev_en.txt", sources, "en-zh")) > 0.95 * len(sources)
    source = read_source(real_data / "wmt21-en-zh/dev.en.sgm", "en-zh")
    assert "segmented" in check_submission(real_data / "wmt21-en-zh/dev.zh.sgm", source, "en-zh")[0]
