import random
import time
from itertools import combinations, product

import pytest

from termnmt.terms.locating import find_forbidden, locate
from termnmt.terms.requirement import Requirement


def owing(*targets, **fields):
    return [Requirement("", None, None, tuple(filter(None, t.split("|"))), **fields) for t in targets]


@pytest.mark.parametrize(
    ("text", "targets", "expected"),
    [
        ("category, cat", ["cat"], [(10, 13)]),
        ("Cat cats", ["cat"], [None]),
        ("用GPU算", ["GPU"], [(1, 4)]),
        ("210 21st", ["21"], [(4, 6)]),
        ("猫和猫", ["猫"] * 3, [(0, 1), (2, 3), None]),
        ("神经网络", ["网络", "神经网络"], [None, (0, 4)]),
        ("神经网络和网络", ["网络", "神经网络"], [(5, 7), (0, 4)]),
        ("猫狗", ["猫|狗", "猫"], [(1, 2), (0, 1)]),
        ("猫", [""], [None]),
    ],
)
def test_locate(text, targets, expected):
    assert locate(text, owing(*targets)) == expected


def test_hard_requirements_come_before_soft_ones():
    assert locate("神经网络", owing("神经网络", soft=True) + owing("网络")) == [None, (2, 4)]


def test_only_terms_inflect():
    requirements = owing("red mask") + owing("box", kind="protected")
    assert locate("Red masks, boxes", requirements) == [None, None]
    assert locate("Red masks, boxes", requirements, "en") == [(0, 9), None]


def apart(spans):
    return all(a[1] <= b[0] or b[1] <= a[0] for a, b in combinations(spans, 2))


def test_against_brute_force():
    rng = random.Random(0)

    def word(most):
        return "".join(rng.choices("甲乙", k=rng.randint(1, most)))

    for _ in range(2000):
        text = word(10)
        requirements = owing(*("|".join(word(3) for _ in range(rng.randint(1, 2))) for _ in range(4)))
        options = [
            [(i, i + len(t)) for t in r.targets for i in range(len(text)) if text.startswith(t, i)]
            for r in requirements
        ]
        spans = locate(text, requirements)
        assert apart(filter(None, spans))
        assert all(span is None or span in allowed for span, allowed in zip(spans, options))
        assert all(spans) == any(map(apart, product(*options))), (text, requirements)


@pytest.mark.parametrize(
    ("text", "target", "banned", "expected"),
    [
        ("Mask masks MASK", "", "mask", [(0, 4), (11, 15)]),
        ("神经网络和网络", "神经网络", "网络", [(5, 7)]),
        ("神经网络", "网络", "神经网络", [(0, 4)]),
        ("口罩", "口罩", "口罩", []),
        ("哈哈哈", "哈哈", "哈哈", []),
        ("笑哈哈哈", "笑哈哈", "哈哈", [(2, 4)]),
    ],
)
def test_forbidden(text, target, banned, expected):
    assert find_forbidden(text, owing(target, forbidden=(banned,))) == expected


def test_thousands_of_requirements():
    requirements = owing("网络", "神经网络", forbidden=("神经",)) * 10_000
    text = "神经网络和网络" * 9_000
    start = time.process_time()
    assert sum(map(bool, locate(text, requirements))) == 18_000
    assert find_forbidden(text, requirements) == []
    assert time.process_time() - start < 2
