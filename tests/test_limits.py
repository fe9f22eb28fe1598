import gzip
import io
import json
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from termnmt import Glossary
from termnmt.errors import TermnmtError
from termnmt.evaluation.loading import load
from termnmt.evaluation.placement import best_overlaps
from termnmt.language.pairs import Langs
from termnmt.pipeline.repair import repair
from termnmt.terms.glossary import match_lines
from termnmt.terms.json_lines import read_record
from termnmt.terms.locating import locate, occurrences, occurrences_by_target
from termnmt.terms.requirement import Requirement
from termnmt.text import files, limits, outputs

EN_ZH = Langs("en", "zh")


def owed(*targets, forbidden=()):
    return Requirement("", 0, 1, targets, forbidden)


def test_line_length(tmp_path):
    longest, path = "a" * limits.LINE_CHARACTERS, tmp_path / "a.txt"
    outputs.write_lines(path, [longest, longest + "a"])
    for read in (
        lambda: files.read_lines(path),
        lambda: files.read_chunks(path),
        lambda: list(files.stream_lines(io.BytesIO(path.read_bytes()), "a.txt")),
        lambda: load([path], [path], langs=EN_ZH),
        lambda: Glossary.load(path),
        lambda: list(match_lines([longest, longest + "a"], None, EN_ZH, "a.txt")),
    ):
        with pytest.raises(TermnmtError, match=r"a\.txt, line 2: has more than 1,000,000 characters"):
            read()


def test_terms_a_line(monkeypatch):
    monkeypatch.setattr(limits, "TERMS_A_LINE", 2)
    for terms in ({"cat": "猫"}, [{"a": "甲", "b": "乙"}, {"a": "甲", "b": "乙", "c": "丙"}]):
        with pytest.raises(TermnmtError, match=r"^line 2: has more than 2 terms"):
            list(match_lines(["cat cat", "cat cat cat"], terms, EN_ZH))


def test_overlapping_terms(monkeypatch):
    monkeypatch.setattr(limits, "CANDIDATES_A_LINE", 5)
    glossary = Glossary({"a": "一", "a a": "二"})
    assert len(glossary.match("a a a")) == 2
    with pytest.raises(TermnmtError, match="overlapping terms"):
        glossary.match("a a a a")


def test_term_length(tmp_path):
    longest = "a" * limits.TERM_CHARACTERS
    outputs.write_lines(tmp_path / "g.tsv", [f"{longest}\t猫", f"cat\t{longest}a"])
    with pytest.raises(TermnmtError, match=r"line 2: .* more than 2,000 characters"):
        Glossary.load(tmp_path / "g.tsv")
    with pytest.raises(TermnmtError, match="more than 2,000 characters"):
        Glossary({longest + "a": "猫"})


def test_nesting_of_records_ignores_brackets_in_text():
    def record(depth):
        return f'{{"text": {json.dumps(text)}, "x": {"[" * (depth - 1)}{"]" * (depth - 1)}}}'

    text = '"[{\\' * 300
    assert read_record(record(limits.NESTING))["text"] == text
    with pytest.raises(TermnmtError, match="nested too deeply"):
        read_record(record(limits.NESTING + 1))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g.json", '{"a": "b",\n"c": ' + "[" * 256 + "]" * 256 + "}", "line 2: is nested too deeply"),
        ("g.tbx", "<tbx>\n" + "<a>" * 300 + "</a>" * 300 + "</tbx>", "line 2: is nested too deeply"),
        ("g.json", "[" + "[]," * 500 + "[]]", "more than 1,000 tags or values"),
        ("g.tbx", "<tbx>" + "<a/>" * 1000 + "</tbx>", "more than 1,000 tags or values"),
    ],
    ids=["deep JSON", "deep XML", "wide JSON", "wide XML"],
)
def test_structure_of_glossaries(tmp_path, monkeypatch, name, text, message):
    monkeypatch.setattr(limits, "GLOSSARY_MARKS", 1000)
    outputs.write_lines(tmp_path / name, [text])
    with pytest.raises(TermnmtError, match=message):
        Glossary.load(tmp_path / name)


def test_archives(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 100)
    (tmp_path / "a.gz").write_bytes(gzip.compress(b"a\n" * 51))
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.txt", "a\n" * 51)
    for read in (lambda: files.read_chunks(tmp_path / "a.gz"), lambda: load([tmp_path / "a.zip"], [])):
        with pytest.raises(TermnmtError, match="unpacks to more"):
            read()


def test_a_workbooks_entities_are_not_expanded(tmp_path):
    with zipfile.ZipFile(tmp_path / "g.xlsx", "w") as archive:
        archive.writestr("xl/sharedStrings.xml", '<!DOCTYPE sst [<!ENTITY a "b">]><sst>&a;</sst>')
    with pytest.raises(TermnmtError, match="entities are not expanded"):
        Glossary.load(tmp_path / "g.xlsx")


@settings(derandomize=True, deadline=None)
@given(st.text("ab 口😀") | st.text(), st.lists(st.text("ab 口😀", min_size=1, max_size=3)))
def test_many_targets_are_found_as_one_is(text, targets):
    targets = [*targets, text, *map(str, range(60))]
    found = occurrences_by_target(text, [owed(*targets)])
    assert all(found[target] == list(occurrences(text, target)) for target in targets)


def test_many_alternatives_make_room():
    assert all(locate("x " * 500 + "y " * 500, [owed("x", "y")] * 500 + [owed("x")] * 500))


def test_many_repairs_in_one_line():
    requirements = [owed(f"new{n}", forbidden=(f"OLD{n}",)) for n in range(500)]
    text, _, inserted, _ = repair(" ".join(f"old{n} kept" for n in range(500)), 9, requirements, "en")
    assert text.split() == [f"new{n}" for n in range(500)] + ["kept"] * 500
    assert len(inserted) == 500


def test_a_frequent_terms_windows_are_paired_despite_a_shift():
    windows = [[str(n)] for n in range(300)]
    assert best_overlaps(windows, [["other"]] * 10 + windows) == [1] * 300
