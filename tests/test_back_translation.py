import json

import pytest

from termnmt import TermnmtError, TrainConfig, train
from termnmt.training.data.back_translation import chosen_lines
from tiny_runs import learnt, tiny_config, write_pairs

LINES = ["我需要新的口罩。", "医生在办公室。", "护士很忙。", "我们今天买了桌子。"]


def test_known_and_repeated_lines_are_left_out():
    lines = ["甲", " 乙", "乙", "", "丙", "丁", "戊"]
    assert sorted(chosen_lines(lines, [("a", "甲"), ("b", "己")], [("c", "丙")], TrainConfig())) == [
        "丁",
        "乙",
        "戊",
    ]
    assert len(chosen_lines(lines, [("a", "甲")], [], TrainConfig())) == 2


def test_a_run_learns_from_the_made_pairs_and_resumes_with_the_same(tmp_path):
    pairs, text = write_pairs(tmp_path), tmp_path / "more.zh"
    text.write_text("\n".join(LINES), encoding="utf-8")
    for name, more in [("plain", None), ("more", text)]:
        train(pairs, tmp_path / name, config=tiny_config(), steps=100, back_translate=more)
    stored = tmp_path / "more" / "resume" / "back-translated.json"
    made = json.loads(stored.read_bytes())
    assert made and {target for _, target in made} <= set(LINES)
    assert learnt(tmp_path / "more") != learnt(tmp_path / "plain")

    text.unlink()
    assert train(model=tmp_path / "more", resume=True, steps=102).steps == 102
    assert json.loads(stored.read_bytes()) == made
    stored.write_text("[]")
    with pytest.raises(TermnmtError, match="back-translated text differs"):
        train(model=tmp_path / "more", resume=True, steps=104)


def test_text_in_the_source_language_is_refused(tmp_path):
    (tmp_path / "more.txt").write_text("This is the text that you have.\n")
    with pytest.raises(TermnmtError, match=r"more\.txt: looks like en"):
        train(write_pairs(tmp_path), tmp_path / "m", steps=5, back_translate=tmp_path / "more.txt")
