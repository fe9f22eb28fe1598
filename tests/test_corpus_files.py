import csv
import gzip
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from termnmt.errors import TermnmtError
from termnmt.text.parallel import read_corpus, read_pairs
from termnmt.text.tables import split_rows

PAIRS = [("Hello, you.", "你好。"), ('It is "the" mask; wear it.', "戴上口罩。"), ("null", "007")]


def table(rows, delimiter):
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows(rows)
    return text.getvalue().encode()


LAYOUTS = {
    "plain": PAIRS,
    "header": [("SOURCE", "Target"), *PAIRS],
    "titles and header": [("Our corpus",), ("Exported", "2024"), (), ("English", "Chinese"), *PAIRS],
    "title": [("Our corpus", ""), *PAIRS],
    "empty rows and spaces": [row for a, b in PAIRS for row in ((f" {a}", f"{b} "), ("", ""), ())],
    "numbered": [(n, *pair, "note") for n, pair in enumerate(PAIRS)],
    "columns by header": [("id", "译文", "note", "原文"), *((1, b, "x", a) for a, b in PAIRS)],
    "three languages": [("de", "zh", "en"), *(("Hallo", b, a) for a, b in PAIRS)],
    "joined": [("en", "zh"), PAIRS[0], ("en", "zh"), *PAIRS[1:]],
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("name", "delimiter"), [("a.csv", ","), ("a.csv", ";"), ("a.txt", ","), ("a.txt", "\t")]
)
def test_layouts(tmp_path, layout, name, delimiter):
    (tmp_path / name).write_bytes(table(LAYOUTS[layout], delimiter))
    assert read_corpus(tmp_path / name, "en-zh").pairs == PAIRS


def test_a_header_gives_the_languages_and_a_folder_may_hold_gzip(tmp_path):
    (tmp_path / "Train.CSV.gz").write_bytes(gzip.compress(b"French;German\nchat;Katze\n"))
    pairs, langs, _ = read_corpus(tmp_path)
    assert (pairs, langs) == ([("chat", "Katze")], ("fr", "de"))
    assert read_corpus(tmp_path, "de-fr").pairs == [("Katze", "chat")]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "a,甲\nb,乙\nYes, sir,是\n", "line 3: has 3 cells, not 2"),
        ("a.csv", 'a,甲\n"b,乙\n', "line 2: not valid CSV"),
        ("a.csv", "en,de\ncat,Katze\n", "line 1: has no columns for en-zh"),
        ("a.txt", "Yes, sir.\nNo, sir.\nWell, well.\nGo away.\n", "line 4: expected a sentence, a tab"),
        ("a.txt", "One.\nTwo.\n", "line 1: expected a sentence, a tab"),
    ],
)
def test_refusals(tmp_path, name, text, message):
    (tmp_path / name).write_bytes(text.encode())
    with pytest.raises(TermnmtError, match=message):
        read_corpus(tmp_path / name, "en-zh")


sentences = st.text(st.characters(codec="utf-8", exclude_characters="\0\r\n\t")).map(
    lambda text: f"a {text}."
)


@settings(derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(sentences, sentences), min_size=1), st.sampled_from(",;"))
def test_any_pairs_survive_a_spreadsheet(tmp_path, pairs, delimiter):
    (tmp_path / "a.csv").write_bytes(table([("source", "target"), *pairs], delimiter))
    assert read_pairs(tmp_path / "a.csv", "utf-8") == pairs


@pytest.mark.parametrize(
    ("middle", "expected"),
    [
        (['dog\t狗\t"x', 'y\tz"'], [["dog", "狗", "x\ny\tz"]]),
        (['dog\t狗\t"a\tb', 'c"'], [["dog", "狗", "a\tb\nc"]]),
        (['dog\t狗\t"x', 'pipe\t管\t5"'], [["dog", "狗", '"x'], ["pipe", "管", '5"']]),
    ],
)
def test_a_cell_with_a_tab_and_a_line_break_is_told_from_two_stray_quotes(middle, expected):
    rows = [cells for _, cells in split_rows(["cat\t猫\t", *middle, "fish\t鱼\t"], "\t", "a.tsv")]
    assert rows == [["cat", "猫", ""], *expected, ["fish", "鱼", ""]]
