import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from termnmt.language.sentences import split_line


def pieces(line, language="en", whole=(), most=1000):
    return [line[a:b] for a, b in split_line(line, language, whole, len, most, most)]


@pytest.mark.parametrize(
    ("line", "options", "expected"),
    [
        ("  Dr. Smith paid $3.50. Really?  Yes ", {}, ["Dr. Smith paid $3.50.", "Really?", "Yes"]),
        ("他说：“好。”我们走。", {"language": "zh"}, ["他说：“好。”", "我们走。"]),
        ("one\ttwo\nthree", {}, ["one", "two", "three"]),
        (" \t", {}, []),
        ("Use Yahoo! Mail now. Go.", {"whole": [(4, 15)]}, ["Use Yahoo! Mail now.", "Go."]),
        ("one two, three; four five six", {"most": 20}, ["one two, three;", "four five six"]),
        ("a very long term indeed b", {"whole": [(2, 23)], "most": 5}, ["a", "very long term indeed", "b"]),
        ("e\u0301" * 3, {"most": 3}, ["e\u0301"] * 3),
        ("A \ud800. It is.", {}, ["A \ud800.", "It is."]),
    ],
)
def test_split(line, options, expected):
    assert pieces(line, **options) == expected


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.sampled_from([*'aA.!?。,; \t\n"“”()好\xa0\u200b', ". The "]) | st.characters()).map("".join),
    st.sampled_from(["en", "zh", "de", "xx"]),
    st.tuples(st.integers(0, 8), st.integers(1, 8)),
    st.integers(1, 30),
)
def test_nothing_is_lost_and_no_term_is_cut(line, language, place, most):
    start, end = place[0], sum(place)
    whole = [(start, end)] if len(line[start:end].strip()) == end - start else []
    spans = split_line(line, language, whole, len, most, most)
    edges = [edge for span in spans for edge in span]
    assert edges == sorted(edges)
    assert "".join("".join(line[a:b] for a, b in spans).split()) == "".join(line.split())
    assert not whole or any(a <= start and end <= b for a, b in spans)


@pytest.mark.parametrize(("sentence", "language"), [("你好。", "zh"), ("It is so. ", "en")])
def test_long_lines(sentence, language):
    count = 100_000 // len(sentence)
    start = time.process_time()
    assert pieces(sentence * count, language) == [sentence.strip()] * count
    assert time.process_time() - start < 2


def test_above_the_preferred_size_only_clauses_are_cut():
    line = "Well, when the rain had stopped at last, we all went down to the river."
    parts = [line[start:end] for start, end in split_line(line, "en", [], len, 20, 99)]
    assert parts == ["Well, when the rain had stopped at last,", "we all went down to the river."]


def test_a_dot_inside_a_name_ends_no_sentence():
    line = "Call Array.Sort now. Then stop."
    assert [line[slice(*span)] for span in split_line(line, "en", [], len, 99, 99)] == [
        "Call Array.Sort now.",
        "Then stop.",
    ]
