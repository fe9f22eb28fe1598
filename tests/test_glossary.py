import gzip
import json

import pytest

from termnmt import Glossary
from termnmt.errors import TermnmtError
from termnmt.language.pairs import Langs
from termnmt.terms.entry import Entry
from termnmt.terms.glossary import match_lines, match_own_terms
from termnmt.terms.json_lines import match_json_lines

EN_ZH = Langs("en", "zh")


def owed(matches):
    return [(r.source, r.start, *r.targets) for r in matches.requirements]


def written(path, text):
    path.write_text(text, encoding="utf-8")
    return path


def test_repeated_rows_merge_and_the_later_file_wins(tmp_path):
    first = written(tmp_path / "a.tsv", "cat\t猫\ndog\t狗\ndog\t犬\ndog\t狗\n")
    second = tmp_path / "b.tsv.gz"
    second.write_bytes(gzip.compress("cat\t猫咪\n".encode()))
    assert {e.source: e.targets for e in Glossary.load(first, second)} == {
        "cat": ("猫咪",),
        "dog": ("狗", "犬"),
    }


def test_the_languages_of_loading_are_those_of_matching(tmp_path):
    glossary = Glossary.load(written(tmp_path / "a.tsv", "cheval\thorse\n"), langs="fr-en")
    assert not glossary.match("les chevaux", "en-de")
    assert glossary.match("les chevaux")


def test_thousands_of_targets():
    glossary = Glossary(Entry("cat", (f"猫{number}",)) for number in range(20_000))
    assert [len(r.targets) for r in glossary.match("cats and a cat")] == [20_000] * 2


@pytest.mark.parametrize("blank", ["", " ", "\xa0", "\u3000", "\u200b", "\n", "\x1c", " \ufeff"])
def test_blank_terms_are_refused(blank):
    for entry in (Entry(blank, ("猫",)), Entry("cat", (blank,)), Entry("cat", ("猫",), (blank,))):
        with pytest.raises(TermnmtError, match="empty term"):
            Glossary([entry])


def test_a_blank_term_in_a_file_is_named_by_line(tmp_path):
    with pytest.raises(TermnmtError, match=r"a\.tsv, line 2"):
        Glossary.load(written(tmp_path / "a.tsv", "cat\t猫\n\u200b\t狗\n"))


def test_a_target_never_holds_a_line_break():
    assert Glossary({"cat": "house\r\ncat"}).match("cat")[0].targets == ("house cat",)


def test_an_empty_glossary_still_protects():
    assert owed(Glossary().matcher().match("Hi {0}")) == [("{0}", 3, "{0}")]


@pytest.mark.parametrize(
    ("line", "own", "expected"),
    [
        ("a cat", {"cat": "猫", "dog": "狗"}, [("cat", 2, "猫"), ("dog", None, "狗")]),
        ("it is shared", {"Share": "分享"}, [("shared", 6, "分享")]),
        ("tell us in the US", {"US": "美国"}, [("US", 15, "美国")]),
        ("face mask, mask", {"face mask": "面罩"}, [("face mask", 0, "面罩"), ("mask", 11, "口罩")]),
        ("mask", {"mask": "掩码"}, [("mask", 0, "掩码")]),
        ("the 5 million club {0}", {}, [("5 million club", 4, "俱乐部"), ("{0}", 19, "{0}")]),
    ],
)
def test_own_terms_come_before_shared_ones(line, own, expected):
    shared = Glossary({"mask": "口罩", "5 million club": "俱乐部"}).matcher(EN_ZH).match
    assert owed(match_own_terms(line, own, EN_ZH, shared)) == expected


def test_each_line_gets_only_its_own_terms():
    found = match_lines(["cat dog"] * 3, [{"cat": "猫"}, None, {"dog": "狗"}], EN_ZH)
    assert list(map(owed, found)) == [[("cat", 0, "猫")], [], [("dog", 4, "狗")]]


@pytest.mark.parametrize(
    ("lines", "terms", "message"),
    [
        ("cat", None, "list of lines"),
        (iter(["cat"]), None, "list of lines"),
        (["cat", None], None, "line 2 is NoneType"),
        (["cat"], "dict.tsv", "Glossary.load"),
        (["cat"], [{}, {}], "1 line but 2 sets"),
        (["cat"], [["cat"]], "terms must be"),
        (["cat"], ["cat"], "terms must be"),
    ],
)
def test_misuse(lines, terms, message):
    with pytest.raises(TermnmtError, match=message):
        list(match_lines(lines, terms, EN_ZH))


def from_json(*lines, key=None):
    [chunk] = match_json_lines([list(lines)], "in.jsonl", EN_ZH, Glossary().matcher(EN_ZH).match, key)
    return [(text, owed(matches)) for text, matches in chunk]


def test_json_lines():
    cat = [("cat", [("cat", 0, "猫")])]
    assert from_json('{"source": "cat", "terms": {"cat": "猫"}}') == cat
    assert from_json('{"en": "cat", "proper": {"cat": "猫"}, "random": {}}', key="proper") == cat
    assert from_json("", '{"text": "a", "terms": null, "meta": {}}') == [("", []), ("a", [])]


@pytest.mark.parametrize(
    "line", ["cat", "[]", '{"source": 1}', '{"source": "a", "terms": ["a"]}', '{"source": "a", "random": {}}']
)
def test_bad_json_lines_are_named(line):
    with pytest.raises(TermnmtError, match=r"in\.jsonl, line 2"):
        from_json('{"source": "a"}', line)


def test_match_command(run, tmp_path):
    glossary = written(tmp_path / "a.tsv", "face mask\t口罩\nBill\t比尔\n")
    result = run("terms", "match", glossary, "--json", input="Wear face masks.\n\nthe bill\n")
    terms = [json.loads(line)["terms"] for line in result.stdout.splitlines()]
    assert terms == [[{"source": "face masks", "start": 5, "end": 15, "targets": ["口罩"]}], [], []]
    assert "1 near miss" in result.stderr and "First entry: 'face mask' → '口罩'." in result.stderr
    assert run("terms", "match", glossary, input="\nBill\n").stdout == "2\t0-4\tBill\t比尔\n"
    assert "no glossary term" in run("terms", "match", glossary, input="Hi\n").stderr


def test_convert_command(run, tmp_path):
    glossary = written(tmp_path / "a.tsv", "cat\t猫\ncat\t猫咪\n")
    assert run("terms", "convert", glossary, "-o", tmp_path / "a.json").exit_code == 0
    assert [e.targets for e in Glossary.load(tmp_path / "a.json")] == [("猫", "猫咪")]
    assert run("terms", "convert", glossary, "-o", glossary).exit_code == 1


def test_a_lines_own_term_given_in_two_cases_is_owed_once():
    from termnmt.language.pairs import Langs
    from termnmt.terms.glossary import match_own_terms

    found = match_own_terms(
        "Possible actions are:", {"action": "Aktion", "Action": "Aktion"}, Langs("en", "de")
    )
    assert [(r.source, r.targets) for r in found.requirements] == [("actions", ("Aktion",))]
