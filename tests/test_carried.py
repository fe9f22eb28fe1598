"""What is carried past the engine: symbols, other scripts, names, ICU syntax and the user's own patterns."""

from unittest.mock import patch

import pytest

from fake_engine import FakeEngine, scripted
from termnmt import TermnmtError, Translator
from termnmt.language.casing import ordinary_case
from termnmt.language.lemmas import plural
from termnmt.models.tokenizers.markup import source_ids


def seen(line, langs="en-zh", options=None, **settings):
    """Each segment that reached the engine, with what it had to hold."""
    engine = FakeEngine(lambda attempt: attempt.segment.text, langs, **settings)
    [result] = Translator(engine).translate([line], **options or {})
    return [(a.segment.text, [r.source for r in a.segment.requirements]) for a in engine.asked], result


@pytest.mark.parametrize(
    ("line", "settings", "carried"),
    [
        ("We go 👨‍👩‍👧 and 👍🏽 1️⃣ home.", {}, ["👨‍👩‍👧", "👍🏽 1️⃣"]),
        ("Say Привет мир or 出口 at θ.", {}, ["Привет мир", "出口", "θ"]),
        ("Go to File → Save in Acme™ now.", {}, ["→", "Acme™"]),
        ("A naïve café in Wałbrzych.", {"lacks": "łï"}, ["naïve", "Wałbrzych"]),
        ("It is “so” — isn’t it…", {}, []),
        ("我的iPhone很好。", {"langs": "zh-en"}, ["iPhone"]),
        (
            "Zyxel sells GPON to Ada Lovelace.",
            {"unknown": ["Zyxel", "GPON", "Lovelace"]},
            ["Zyxel", "GPON", "Ada Lovelace"],
        ),
        ("Reluctantly, we chose Display Settings.", {"unknown": ["Reluctantly", "Display"]}, []),
        ("Der Flansch von ABB.", {"langs": "de-en", "unknown": ["Flansch", "ABB"]}, ["ABB"]),
    ],
)
def test_what_the_engine_does_not_know_is_required_as_it_stands(line, settings, carried):
    assert seen(line, **settings)[0] == [(line, carried)]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("4 5 6  7", "4 5 6  7"),
        ("3 + 4 = 7", "3 + 4 = 7"),
        ("00:01:12,400 --> 00:01:15,250", "00:01:12,400 --> 00:01:15,250"),
        (" {0} / {1}: 1,200.5 🙏 ", " {0} / {1}: 1.200,5 🙏 "),
        ("<b>$5</b>", "<b>5 $</b>"),
        ("出口。", "出口。"),
    ],
)
def test_a_line_without_words_never_reaches_the_engine(line, expected):
    asked, result = seen(line, "en-de", clause_size=1)
    assert (asked, result.text, result.issues) == ([], expected, [])


def test_layout_stays_between_the_segments():
    asked, result = seen("> 1. Too big.\\nTry again 🙏", "en-de")
    assert (asked, result.text) == ([("Too big.", []), ("Try again", [])], "> 1. Too big.\\nTry again 🙏")


def test_the_user_protects_more_and_less():
    line = "Open [[Main Page]] or a.txt and my_file."
    options = {"protect": [r"\[\[.*?\]\]"], "unprotect": ["identifier"]}
    assert seen(line, options=options)[0] == [(line, ["[[Main Page]]"])]
    for bad, message in [
        ({"protect": ["("]}, "no regular expression"),
        ({"unprotect": ["nouns"]}, "takes code, "),
    ]:
        with pytest.raises(TermnmtError, match=message):
            seen(line, options=bad)


def test_a_pattern_of_the_user_breaks_no_tag():
    line = "Take <g1>ab12</g1> or <x2/> in [it](a3.html)."
    asked, result = seen(line, "en-de", {"protect": [r"\d+"]})
    assert (asked, result.text) == ([("Take ab12 or <x2/> in it.", ["ab12", "<x2/>"])], line)


def test_a_heading_that_is_copied_keeps_its_capitals():
    asked, result = seen("Ruby Text Examples", "en-de")
    assert (asked[0][0], result.text) == ("Ruby text examples", "Ruby Text Examples")


def test_the_branches_of_a_message_are_translated_and_it_moves_as_one():
    message = "{n, plural, =0 {no mail} other {# new <b>letters</b>}}"
    done = "{n, plural, =0 {没有邮件} other {#封新<b>信件</b>}}"
    script = {
        "no mail": "没有邮件",
        "# new letters": "#封新信件",
        f"You have {message} today.": f"今天你有{done}。",
    }
    [result] = scripted(script).translate(
        [f"You have {message} today."], {"letter": "信件", "today": "今天", "other": "别"}
    )
    assert (result.text, result.issues) == (f"今天你有{done}。", [])
    spans = [
        (result.source[slice(*term.span)], result.text[slice(*term.target_span)]) for term in result.terms
    ]
    assert spans == [("letters", "信件"), ("today", "今天")]


def test_nested_messages_keep_their_structure():
    line = "{g, select, male {He has {n, plural, one {# cat} other {# cats}}} other {Hi {name}}}"
    asked, result = seen(line, "en-de")
    assert [text for text, _ in asked] == ["He has", "# cat", "# cats", "Hi {name}"]
    assert result.text == line


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("WHERE IS THE STATION? I DON'T KNOW.", "Where is the station? I don't know."),
        ("How To Plant Trees in Winter", "How to plant trees in winter"),
        ("MARY WORKS FOR NASA", "Mary works for NASA"),
        ("CANCEL", "Cancel"),
        *(
            (text, text)
            for text in ["Ask. Buy. Cry.", "NASA", "New York", "We met Bill Gates in New York today."]
        ),
    ],
)
def test_capitals_reach_the_engine_as_ordinary_text(text, expected):
    assert ordinary_case(text, "en") == expected


def test_a_trained_model_is_trusted_with_what_it_has_seen(translator):
    line = "The doctor met Zyxel at Wałbrzych 🙏 today."
    [result] = translator.translate([line])
    assert all(text in result.text for text in ["Zyxel", "Wałbrzych", "🙏"]) and "The" not in result.text
    assert "inserted" not in {issue.kind for issue in result.issues}


def test_a_trained_model_invents_no_digits_or_latin_words(translator):
    lines = [f"The {word} and the {word}s are here." for word in ("qux", "blorb", "dna", "percent", "virus")]
    for result in translator.translate(lines, nbest=8):
        assert not any(
            c.isascii() and c.isalnum() for one in (result, *result.alternatives) for c in one.text
        )


def test_a_whole_quantity_shows_the_model_no_digits(translator):
    """They would make it add a measure word, as in 2020年5月12日年."""
    with patch("termnmt.engines.seq2seq.planning.source_ids", wraps=source_ids) as encoded:
        translator.translate(["I had 12 cats on 12 May 2020 at 10:30."])
    assert [mark.shown for call in encoded.call_args_list for mark in call.args[1]] == [None, "May", ""]


def test_a_line_that_the_model_cannot_read_is_reported():
    [result] = Translator(FakeEngine(str, lacks="Wwy")).translate(["We wait 6 days, you say."])
    assert [issue.kind for issue in result.issues] == ["untranslated"]


@pytest.mark.parametrize(
    ("noun", "expected"),
    [
        ("Beleg", "Belege"),
        ("Kind", "Kinder"),
        ("Seite", "Seiten"),
        ("Fehler", "Fehler"),
        ("Nummer", "Nummern"),
    ],
)
def test_a_german_plural_is_the_nominative(noun, expected):
    assert plural(noun, "de") == expected
