"""What the examples show a model."""

import random

import numpy as np
import pytest

from termnmt import TrainConfig
from termnmt.language.pairs import Langs
from termnmt.models.tokenizers.markup import restore
from termnmt.models.tokenizers.subwords import Subwords
from termnmt.models.tokenizers.vocabulary import CASE_FRAME, SLOTS, TERM_END, Vocabulary
from termnmt.training.data.blank_slots import NounFinder
from termnmt.training.data.marking import Marker

SOURCE, TARGET = "Please open the red door in Paris with Gimp.", "请用Gimp打开巴黎的红门。"
LINKED = {"open": "打开", "red": "红", "red door": "红门", "Paris": "巴黎"}


def span(text, part):
    return text.index(part), text.index(part) + len(part)


def test_blank_slots_replace_nouns_names_and_copied_words_on_both_sides():
    pieces = Subwords.train([SOURCE.lower(), TARGET], 50, spaced=True)
    vocabulary = Vocabulary(pieces, pieces, Langs("en", "zh"), CASE_FRAME)
    links = np.array([(0, *span(SOURCE, a), *span(TARGET, b)) for a, b in LINKED.items()])
    config = TrainConfig(teach=("placeholder",), marked_share=1e-9)
    marker, rng, seen = Marker([SOURCE], [TARGET], links, {}, vocabulary, config), random.Random(0), set()
    for _ in range(500):
        source, target = marker.example([0], rng)
        shown = [
            b" _" if token in SLOTS else b"" if token == TERM_END else vocabulary.source_bytes(token)
            for token in source[:-1]
        ]
        written = restore(target, dict.fromkeys(SLOTS, "□"), vocabulary)
        seen.add((b"".join(shown).decode().lower().strip(), "".join(written)))
    nouns = {  # one at a time
        "the red door in paris": "巴黎的红门",
        "the red door in _": "□的红门",
        "the _ in paris": "巴黎的□",
        "_ in paris": "巴黎的□",
    }
    assert seen == {
        (f"please open {noun} with {tool}.", f"请用{copy}打开{translation}。")
        for noun, translation in nouns.items()
        for tool, copy in [("gimp", "Gimp"), ("_", "□")]
    }


@pytest.mark.parametrize(
    ("langs", "source", "target", "copied"),
    [
        ("en-zh", "Ask Tom Lee about git.", "问问Tom Lee关于git的事。", ["Tom Lee", "git"]),
        ("en-zh", "The digit is OK, OK?", "git是OK的。", []),
        ("en-de", "Anna is in Köln.", "Anna ist in Köln.", ["Anna"]),
        ("en-de", "Schrödinger waits.", "Schrödinger wartet.", []),
    ],
)
def test_only_whole_words_count_as_copied(langs, source, target, copied):
    found = list(NounFinder(Langs.parse(langs)).copies(source, target))
    assert [source[slice(*a)] for a, _ in found] == [target[slice(*b)] for _, b in found] == copied
