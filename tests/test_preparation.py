"""The array code that prepares a corpus, against plain ways to compute the same."""

import random

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from termnmt import Glossary
from termnmt.language import alignment, interning
from termnmt.language.corpus_words import CorpusWords
from termnmt.language.pairs import Langs
from termnmt.language.words import word_splitter
from termnmt.training.data.links import term_links, usual_renderings

EN_DE = Langs("en", "de")
PARTS = [
    *"研究生命起源南京市长江大桥哈，。 \t\n\u3000\u0301\ud800İ𠮷γ%._#1aB",
    "中华人民共和国",
    "T恤",
    "C++",
    "can't",
    "射线",
]


@pytest.mark.parametrize("language", ["zh", "en"])
@settings(max_examples=15, deadline=None)
@given(lines=st.lists(st.lists(st.sampled_from(PARTS), max_size=30).map("".join), max_size=20))
@example(lines=[])
@example(
    lines=[
        "",
        " ",
        "南京市长江大桥",
        "研究生命起源",
        "哈哈哈哈哈",
        "买T恤3.5%的C++书abc",
        "γ射线 B超",
        "Can't can't",
    ]
)
def test_all_lines_at_once_have_the_words_of_each_line(language, lines):
    spans = [word_splitter(language).spans(line) for line in lines]
    texts = [line[start:end].lower() for line, found in zip(lines, spans) for start, end in found]
    words = CorpusWords.of(lines, language)
    assert words.lengths.tolist() == list(map(len, spans))
    assert words.spans.tolist() == [list(span) for found in spans for span in found]
    ids = words.ids.tolist()
    assert list(map(ids.index, ids)) == list(map(texts.index, texts))


@pytest.mark.parametrize("scale", [1, 2**56], ids=["packed", "too wide to pack"])
def test_keys_are_numbered_by_rank(monkeypatch, scale):
    monkeypatch.setattr(interning, "_SLICE", 7)
    keys = np.random.default_rng(0).integers(0, 60, 200) * scale
    distinct = sorted(set(keys.tolist()))
    assert interning.number_keys(keys.copy()).tolist() == list(map(distinct.index, keys.tolist()))


def word_for_word(size):
    """Word `s7` is always `t7`, in another order."""
    rng = random.Random(0)
    lines = [rng.sample(range(30), rng.randint(3, 6)) for _ in range(size)]
    return (
        [" ".join(f"s{word}" for word in line) for line in lines],
        [" ".join(f"t{word}" for word in reversed(line)) for line in lines],
    )


@pytest.mark.parametrize("limits", [{}, {"_BLOCK_CELLS": 50}, {"_CHUNK_CHARS": 12_000}])
def test_words_find_their_partners_however_the_work_is_divided(monkeypatch, limits):
    for name, value in limits.items():
        monkeypatch.setattr(alignment, name, value)
    sources, targets = word_for_word(1000)
    links = alignment.align(sources, targets, EN_DE)
    texts = [(sources[p][a:b].split(), targets[p][c:d].split()) for p, a, b, c, d in links]
    assert all(["t" + word[1:] for word in source] == target[::-1] for source, target in texts)
    assert sum(len(source) == 1 for source, _ in texts) == sum(len(line.split()) for line in sources)
    assert (np.diff(links[:, 0]) >= 0).all()


def test_glossary_links_join_the_aligned_ones_once_each():
    sources, targets = word_for_word(300)
    aligned = set(map(tuple, alignment.align(sources, targets, EN_DE).tolist()))
    links = term_links(sources, targets, EN_DE, Glossary({"s1": "t1", "s2": "t3"})).tolist()
    assert links == sorted(map(list, aligned | set(map(tuple, links))))
    added = {(sources[p][a:b], targets[p][c:d]) for p, a, b, c, d in set(map(tuple, links)) - aligned}
    assert added == {("s2", "t3")}
    assert term_links(["…"], [""], EN_DE, Glossary({"s1": "t1"})).shape == (0, 5)


def test_usual_renderings_are_frequent_and_the_commonest_comes_first():
    pairs = [("Bank", "Ufer")] * 4 + [("bank", "Bank")] * 9 + [("bank", "Damm")] * 3 + [("cat", "Katze")] * 2
    sources, targets = zip(*pairs)
    links = np.array([(p, 0, len(s), 0, len(t)) for p, (s, t) in enumerate(pairs)], np.int32)
    assert usual_renderings(sources, targets, links) == {"bank": ["Bank", "Ufer"]}
    assert usual_renderings(sources, targets, links[:0]) == {}
