"""Inline tags: taken out before translation, and put back by alignment."""

import random
import re
from itertools import cycle
from xml.etree import ElementTree

import pytest

from fake_engine import FakeEngine, scripted
from termnmt import Glossary, Translator, check
from termnmt.language.tags import TaggedText


def one(translator, line, terms=None, **options):
    [result] = translator.translate([line], terms, **options)
    return result


@pytest.mark.parametrize(
    ("line", "text", "enclosed"),
    [
        (
            'Read <a href="a>b" download>our <b>new</b> guide</a>.',
            "Read our new guide.",
            ["our new guide", "new"],
        ),
        ("A **very *big*** cat", "A very big cat", ["very big", "big"]),
        ("A **big** and _fat_ ~~old~~ cat", "A big and fat old cat", ["big", "fat", "old"]),
        ('See [the *guide*](https://a.org/x_(y) "Hi").', "See the guide.", ["the guide", "guide"]),
        (r"I {\i1}never{\i0} said", "I never said", ["never"]),
        ("Click <1>here</1>", "Click here", ["here"]),
        ("<b>One</b><i>Two</i>", "One Two", ["One", "Two"]),
        ("<b>Hel</b><i>lo</i>", "Hello", ["Hel", "lo"]),
        ("<b>a <i>b</b> c</i>", "a <i>b c</i>", ["a <i>b"]),
        ("It isn&#39;t", "It isn't", []),
        *(
            (line, line, [])
            for line in [
                "2*3*4 and a * b * c",
                "*args and **kwargs",
                "snake_case_name and __init__",
                "`<b>x</b>` and <code>a</code>",
                "a < b and c > d",
                "a[i] and [note]",
                '<x id="1"></x> and <p>text</p>',
                "https://example.org/_a_/b",
            ]
        ),
    ],
)
def test_what_is_a_pair(line, text, enclosed):
    tagged = TaggedText(line)
    assert (tagged.text, [text[tag.start : tag.end] for tag in tagged.tags]) == (text, enclosed)


LINKS = {
    "按下": "Press",
    "红色": "red",
    "按钮": "button",
    "。": ".",
    "现在": "now",
    "口罩": "mask",
    "戴": "Wear",
}


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("Press the <b>red</b> button now.", "现在按下<b>红色</b>按钮。"),
        ("Press the <a>**red** button</a> <i>now</i>.", "<i>现在</i>按下<a>**红色**按钮</a>。"),
        ("<b>Press the red button now</b>.", "<b>现在按下红色按钮</b>。"),
        ("<b>Press the red button now.</b>", "<b>现在按下红色按钮。</b>"),
        ("Press the r<b>ed</b> button now.", "现在按下<b>红色</b>按钮。"),
        ("Wear a face <b>mask. Wear</b> a face mask.", "戴<b>口罩。戴</b>口罩。"),
        ("<p>Wear a face mask.</p><br/>Wear a face mask.<x/>", "<p>戴口罩。</p><br/>戴口罩。<x/>"),
        ("## Wear a face mask.", "## 戴口罩。"),
    ],
)
def test_tags_follow_their_words(line, expected):
    script = {"Press the red button now.": "现在按下红色按钮。", "Wear a face mask.": "戴口罩。"}
    assert one(scripted(script, links=LINKS), line).text == expected


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("Wear a <i>face</i> mask.", "戴<i>口罩</i>。"),
        ("Wear a <i>face</i> <b>mask</b>.", "戴<i><b>口罩</b></i>。"),
    ],
)
def test_a_term_may_span_a_tag_and_is_never_split_by_one(line, expected):
    result = one(scripted({"Wear a face mask.": "戴口罩。"}, links=LINKS), line, {"face mask": "口罩"})
    [term] = result.terms
    assert (result.text, result.text[slice(*term.target_span)]) == (expected, "口罩")
    assert re.fullmatch("face</i> (<b>)?mask", line[term.start : term.end])


@pytest.mark.parametrize("link", ['<a href="{}">{}</a>', "[{1}]({0})", "<g{0} link>{1}</g{0}>"])
def test_two_links_on_one_term_are_not_nested(link):
    line = f"Wear a {link.format(1, 'face')} {link.format(2, 'mask')}."
    result = one(scripted({"Wear a face mask.": "戴口罩。"}, links=LINKS), line, {"face mask": "口罩"})
    assert result.text in [link.format(a, "戴") + link.format(b, "口罩") + "。" for a, b in ("12", "21")]


def test_a_label_is_translated_on_its_own_and_stays_whole():
    script = {"Save Mask": "保存口罩", "Now press Save Mask.": "现在按保存口罩。"}
    result = one(scripted(script), "Now press <b>Save Mask</b>.", {"mask": "口罩"})
    assert (result.text, result.terms[0].span, result.terms[0].target_span) == (
        "现在按<b>保存口罩</b>。",
        (18, 22),
        (8, 10),
    )


def test_square_brackets_stay_around_their_own_translation():
    script = {
        "Music": "音乐",
        "a mask": "一个口罩",
        "He wore [a mask] there [2, 3].": "他在那里戴了[一个口罩][2, 3]。",
    }
    result = one(scripted(script), "[Music] He wore [a mask] there [2, 3].", {"mask": "口罩"})
    assert (result.text, result.issues) == ("[音乐] 他在那里戴了[一个口罩][2, 3]。", [])
    assert result.text[slice(*result.terms[0].target_span)] == "口罩"


@pytest.mark.parametrize(
    ("line", "options"),
    [
        ('Open <a title="[an old one]">it</a>.', {}),
        ("Open `a [b c]` or file[s].", {}),
        ("Open [it](a.html).", {}),
        ("Open the [Esc] key.", {"terms": {"[Esc] key": "[Esc]键"}}),
        ("Open [it].", {"unprotect": ["symbol"]}),
    ],
)
def test_other_square_brackets_are_not_translated_apart(line, options):
    engine = FakeEngine(lambda attempt: "打开。")
    Translator(engine).translate([line], **options)
    assert len({attempt.segment.text for attempt in engine.asked}) == 1


def test_no_term_is_found_in_markup():
    line = '<span class="button">here</span> [it](button.html) <button/> and the _button_'
    [term] = Glossary({"button": "按钮"}).match(line)
    assert (term.start, term.end) == (len(line) - 7, len(line) - 1)


def test_a_tag_inside_copied_text_keeps_its_characters():
    assert one(scripted({"Drink H2O.": "喝H2O。"}), "Drink H<sub>2</sub>O.").text == "喝H<sub>2</sub>O。"


def test_a_compound_is_one_word():
    translator = scripted({"The storage resources.": "Die Speicherressourcen."}, langs="en-de")
    result = one(translator, "The <b>storage</b> resources.", {"storage": "Speicher"})
    assert result.text == "Die <b>Speicherressourcen</b>."


def test_tags_can_be_left_as_text():
    engine = FakeEngine(lambda attempt: "好")
    Translator(engine).translate(["A <b>cat</b>"], unprotect=["tag"])
    assert [attempt.segment[:2] for attempt in engine.asked] == [("A <b>cat</b>", [])]


@pytest.mark.parametrize("langs", ["en-zh", "en-de"])
def test_any_tags_come_out_once_and_well_nested_whatever_the_engine_writes(langs):
    rng = random.Random(0)

    def text(depth=0):
        parts = []
        for _ in range(rng.randint(1, 4)):
            name = f"g{rng.randrange(10**9)}"
            words = ["cat ", "dog", " 42 ", "mask ", ". The ", ", ", f" <{name}/> ", "\t"]
            parts.append(
                f"<{name}>{text(depth + 1)}</{name}>"
                if depth < 3 and rng.random() < 0.4
                else rng.choice(words)
            )
        return "".join(parts)

    replies = ["好", "猫和狗。", "。", "Die Katze, der Hund.", "Ja"]
    translator = Translator(FakeEngine(lambda attempt: rng.choice(replies), langs, clause_size=3))
    lines = [text() for _ in range(300)]
    for line, result in zip(lines, translator.translate(lines, {"mask": "Maske"})):
        before, after = (
            sorted(e.tag for e in ElementTree.fromstring(f"<r>{x}</r>").iter()) for x in (line, result.text)
        )
        assert after == before, (line, result.text)
        assert all(result.text[slice(*term.target_span)] == "Maske" for term in result.terms)


def test_a_trained_model_places_a_tag(translator, doctor_lines):
    tags = ["<b>doctor</b>", "**doctor**", "[doctor](a.html)"]
    lines = [line.replace("doctor", tag) for line, tag in zip(doctor_lines, cycle(tags))]
    results = translator.translate(lines)
    assert sum(bool(re.search(r"[>*\[]医生[<*\]]", result.text)) for result in results) >= 8, results
    assert not any(result.issues for result in check(results, lines))
