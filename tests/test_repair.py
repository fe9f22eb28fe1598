import random
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from termnmt.pipeline.repair import repair
from termnmt.terms.locating import find_forbidden, locate
from termnmt.terms.requirement import Requirement


def term(target, start=None, forbidden=(), soft=False):
    return Requirement("x", start, start and start + 1, (target,) if target else (), forbidden, soft=soft)


@pytest.mark.parametrize(
    ("text", "requirements", "language", "expected", "inserted"),
    [
        ("Wear a mask.", [term("mask")], "en", "Wear a mask.", set()),
        ("Wear a.", [term("mask")], "en", "Wear a mask.", {0}),
        ("Wear a.", [term("mask", soft=True)], "en", "Wear a.", set()),
        ("The sleeps.", [term("big", 3), term("cat", 4)], "en", "The big cat sleeps.", {0, 1}),
        ("The.", [term("big", 8), term("cat", 9)], "en", "The big cat.", {0, 1}),
        ("It's 3.14", [term("pi", 4), term("so", 8)], "en", "It's pi 3.14 so", {0, 1}),
        ("a face mask", [term("face mask"), term("new", 6)], "en", "a face mask new", {1}),
        ("  ", [term("cat")], "en", "  cat", {0}),
        ("我们喜欢。", [term("猫")], "zh", "我们喜欢猫。", {0}),
        ("神经网络", [term("网络"), term("神经网络")], "zh", "神经网络网络", {0}),
        ("戴面罩。", [term("口罩", forbidden=("面罩",))], "zh", "戴口罩。", {0}),
        ("用神经网络", [term("网络", forbidden=("神经网络",))], "zh", "用网络", set()),
        ("A bad cat is bad.", [term("", forbidden=("bad",))], "en", "A cat is.", set()),
        ("甲甲乙乙丙", [term("", forbidden=("甲乙",))], "zh", "丙", set()),
    ],
)
def test_repair(text, requirements, language, expected, inserted):
    repaired = repair(text, 10, requirements, language)
    assert (repaired.text, repaired.inserted) == (expected, inserted)


def check(text, requirements, language, inflect=None):
    result, *_ = repair(text, 10, requirements, language, inflect)
    spans = locate(result, requirements, inflect)
    assert all(span for span, r in zip(spans, requirements) if r.targets and not r.soft), (text, requirements)
    assert find_forbidden(result, requirements) == []
    assert repair(result, 10, requirements, language, inflect) == (result, spans, set(), [])


def test_terms_and_bans_that_collide():
    rng = random.Random(0)

    def word(most):
        return "".join(rng.choices("ab1甲乙 .\u0301", k=rng.randint(1, most))).strip() or "a"

    for _ in range(1500):
        requirements = [
            term(word(3), rng.randrange(10), (word(4),), rng.random() < 0.1) for _ in range(rng.randint(1, 5))
        ]
        check(word(12), requirements, rng.choice(["en", "ja", "zh"]), rng.choice([None, "en"]))


words = st.text(min_size=1, max_size=4).map(str.strip).filter(bool)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.text(), st.lists(st.builds(term, words, st.integers(0, 9), st.tuples(words)), max_size=4))
def test_any_unicode(text, requirements):
    check(text, requirements, "en")
    check(text, requirements, "zh")


def test_a_thousand_repairs_in_one_line():
    requirements = [term("cat", start, ("dog",)) for start in range(1000)]
    start = time.process_time()
    text, _, inserted, _ = repair("a dog barks loudly. " * 2000, 1000, requirements, "en")
    assert (text.count("cat"), text.count("dog"), len(inserted)) == (1000, 0, 1000)
    assert time.process_time() - start < 2
