"""Model folders of every released format still open, and give what they gave. They must never be remade."""

from pathlib import Path

import pytest

from termnmt import Translator

PAIRS = {
    "I see a cat.": "我看见一只猫。",
    "I see a dog.": "我看见一只狗。",
    "The cat is small.": "猫很小。",
    "The dog is big.": "狗很大。",
}


@pytest.mark.parametrize(
    ("folder", "scores"),
    [
        ("format_1/transformer", [-0.1125, -0.1085, -0.1092, -0.1039]),
        ("format_1/recurrent", [-0.1122, -0.1095, -0.1035, -0.1100]),
        ("format_2/transformer", [-0.1091, -0.1001, -0.1025, -0.1244]),
        ("format_3/aligned", [-0.1058, -0.105, -0.1044, -0.1118]),
    ],
)
def test_a_released_model_translates_as_it_did(folder, scores):
    for precision in ("fast", "full"):
        results = Translator.load(Path(__file__).parent / folder, precision=precision).translate(list(PAIRS))
        assert [result.text for result in results] == list(PAIRS.values())
    assert [result.score for result in results] == pytest.approx(scores, abs=2e-4)
