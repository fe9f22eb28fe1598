"""Retries, repair, joining and cancelling, over an engine with no model."""

import math
import subprocess
import sys
import threading
from itertools import product

import pytest

from fake_engine import FakeEngine, scripted
from termnmt import Cancelled, TermnmtError, Translator
from termnmt.engines.protocol import Candidate
from termnmt.pipeline.join import Piece, join_line

MASK = {"mask": "口罩"}


def one(translator, line, terms=None, **options):
    [result] = translator.translate([line], terms, **options)
    return result


def outcome(result):
    return result.text, [term.status for term in result.terms], result.issues


def test_the_first_candidate_that_passes_wins():
    translator = scripted({"Wear a mask.": ["戴面具。", "戴口罩。", "戴上口罩。"]})
    assert outcome(one(translator, "Wear a mask.", MASK)) == ("戴口罩。", ["placed"], [])


def test_a_retry_is_told_what_was_wrong():
    engine = FakeEngine(lambda attempt: "戴口罩。" if attempt.rejected else "戴面具。")
    terms = {"mask": {"targets": ["口罩"], "forbidden": ["面具"]}}
    assert outcome(one(Translator(engine), "Wear a mask.", terms)) == ("戴口罩。", ["placed"], [])
    [[verdict]] = engine.asked[1].rejected
    assert ([term.source for term in verdict.unmet], verdict.forbidden) == (["mask"], [(1, 3)])


def test_only_the_segment_that_failed_is_retried_and_not_for_ever():
    engine = FakeEngine(lambda attempt: "戴。")
    result = one(Translator(engine), "It is cold. Wear a mask.", MASK)
    assert [attempt.segment.text for attempt in engine.asked] == ["It is cold.", *["Wear a mask."] * 5]
    assert outcome(result) == ("戴。戴口罩。", ["repaired"], [("inserted", "口罩")])


@pytest.mark.parametrize(
    ("line", "terms", "reply", "expected"),
    [
        ("I have 42 cats.", None, "我有猫。", ("我有42猫。", [], [("inserted", "42")])),
        ("A cat.", {"cat": {"forbidden": ["咪"]}}, "猫咪。", ("猫。", [], [("removed", "咪")])),
        ("A cat.", {"cat": {"targets": ["猫"], "soft": True}}, "狗。", ("狗。", ["missing"], [])),
    ],
)
def test_every_edit_is_reported(line, terms, reply, expected):
    result = one(scripted({line: reply}), line, terms)
    assert outcome(result) == expected
    assert result.to_json()["issues"] == [{"kind": kind, "text": text} for kind, text in expected[2]]


def test_forbidden_text_that_joining_makes_is_removed():
    translator = scripted({"A cat": "甲猫", "sleeps": "咪睡"})
    translator._engine.size_limits = lambda options: (2, 2)
    result = one(translator, "A cat sleeps", {"cat": {"forbidden": ["猫咪"]}})
    assert outcome(result) == ("甲睡", [], [("removed", "猫咪")])


def test_a_draft_must_hold_the_soft_terms_too():
    translator = scripted({"Wear a mask.": (Candidate("戴面具。", is_draft=True), "戴好面具。")})
    assert one(translator, "Wear a mask.", MASK, soft=True).text == "戴好面具。"


def test_each_occurrence_of_a_term_has_its_own_place_and_probability():
    log_probs = [math.log(p) for p in (0.9, 1, 0.01, 1, 1)]
    written = Candidate(
        "猫和猫。", spans={0: (2, 3), 1: (0, 1)}, token_ends=[1, 2, 3, 4], log_probs=log_probs
    )
    result = one(
        scripted({"Hi.": "嗨。", "A cat and a cat.": written}), "Hi. A cat and a cat.", {"cat": "猫"}
    )
    assert [(term.target_span, round(term.probability, 2)) for term in result.terms] == [
        ((4, 5), 0.01),
        ((2, 3), 0.9),
    ]


def test_a_span_that_the_engine_claims_wrongly_is_not_believed():
    translator = scripted({"Wear a mask.": Candidate("戴上。", spans={0: (0, 2)})})
    assert one(translator, "Wear a mask.", MASK).terms[0].status == "repaired"


def test_joining_keeps_the_dot_of_a_placed_term():
    script = {"We called Acme,": "Wir riefen Acme Inc.", "and they came.": "und sie kamen."}
    translator = scripted(script, langs="en-de", clause_size=3)
    result = one(translator, "We called Acme, and they came.", {"Acme": "Acme Inc."})
    assert outcome(result) == ("Wir riefen Acme Inc., und sie kamen.", ["placed"], [])


def test_n_best_lines_are_the_best_combinations():
    scores = {"Ask.": [-1, -2, -7], "Buy.": [0, -3, -3.5], "Cry.": [0, -1.25, -9]}
    script = {text: [Candidate("甲乙丙"[n], x) for n, x in enumerate(own)] for text, own in scores.items()}
    best = one(scripted(script), " ".join(scores), nbest=5)
    ranked = sorted(
        product(range(3), repeat=3), key=lambda way: -sum(map(list.__getitem__, scores.values(), way))
    )
    assert [r.text for r in (best, *best.alternatives)] == [
        "".join("甲乙丙"[n] for n in w) for w in ranked[:5]
    ]


@pytest.mark.parametrize(
    ("line", "spans", "texts", "language", "expected"),
    [
        ("  Hi. Go.\tNo ", [(2, 5), (6, 9), (10, 12)], ["嗨。", "走。", "不"], "zh", "  嗨。走。\t不 "),
        ("嗨。走。", [(0, 2), (2, 4)], ["Hi.", "Go."], "en", "Hi. Go."),
        ("Hi,\ngo.", [(0, 3), (4, 7)], ["嗨。", "走。"], "zh", "嗨，\n走。"),
        ("ab cd", [(0, 2), (3, 5)], ["AB", "CD"], "zh", "AB CD"),
        ("  ", [], [], "zh", "  "),
        ("Cancel", [(0, 6)], ["取消。"], "zh", "取消"),
        ("Name:", [(0, 5)], ["Name."], "de", "Name:"),
        ("and so on", [(0, 9)], ["usw."], "de", "usw."),
    ],
)
def test_join(line, spans, texts, language, expected):
    text, starts = join_line(line, list(map(Piece, spans, texts)), language)
    assert text == expected
    assert [text[start] for start in starts] == [part[0] for part in texts]


def test_a_call_can_be_cancelled():
    cancel = threading.Event()
    translator = Translator(FakeEngine(lambda attempt: cancel.set() or "好。"))
    with pytest.raises(Cancelled):
        translator.translate(["Fine."], cancel=cancel)
    assert one(translator, "Fine.").text == "好。"


def test_closing_ends_the_call_under_way_and_refuses_later_ones():
    with Translator(FakeEngine(lambda attempt: translator.close() or "好。")) as translator:
        with pytest.raises(Cancelled):
            one(translator, "Fine.")
        with pytest.raises(TermnmtError, match="closed"):
            one(translator, "Fine.")


def test_the_pipeline_runs_without_torch(request):
    script = (
        "import sys; sys.modules['torch'] = None; sys.path.append(sys.argv[1]); "
        "from fake_engine import scripted; "
        "print(scripted({'A cat.': 'Eine Katze.'}, langs='en-de').translate(['A cat.'])[0].text)"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", script, request.path.parent]).strip() == b"Eine Katze."
    )
