"""`termnmt check`, and the same check inside translation."""

import json

import pytest

from fake_engine import scripted
from termnmt import TermnmtError, check, evaluate

TERMS = {"face mask": {"targets": ["口罩"], "forbidden": ["面罩"]}}


def issues(source, translation, terms=None, langs="en-zh", **options):
    [result] = check([translation], [source], terms, langs=langs, **options)
    return result.issues


@pytest.mark.parametrize(
    ("source", "translation", "expected"),
    [
        ("Wear a face mask.", "戴口罩。", []),
        ("Wear a face mask.", "戴面罩。", [("missing_term", "口罩"), ("forbidden_term", "面罩")]),
        ("Take 5 tablets.", "吃6片。", [("missing_number", "5"), ("added_number", "6")]),
        ("Take 5 tablets.", "吃5片5。", [("added_number", "5")]),
        ("Press <b>OK</b>.", "按确定。", [("missing_tag", "<b>…</b>")]),
        ("Press OK.", "按<b>确定</b><br/>。", [("added_tag", "<b>…</b>"), ("added_tag", "<br/>")]),
        ("<a>Press <b>OK</b></a>", "<a>按<b>确定</a></b>", [("missing_tag", "<b>…</b>")]),
        ("Open it.", "打开<x19/>。", [("added_tag", "<x19/>")]),
        ("Open <x/> now.", "打开。", [("missing_tag", "<x/>")]),
        ("Run `ls` in %s.", "在%s里运行`列表`。", [("missing_code", "`ls`")]),
        ("Thanks 🙏", "谢谢", [("missing_symbol", "🙏")]),
        ("We study it.", "我们研究研究它。", [("doubled_word", "研究研究")]),
        ("Researchers research it.", "研究研究人员。", []),
        ("Open the big file.", "Open the big file.", [("untranslated", "Open the big file.")]),
        ("Acme Cloud Drive", "Acme Cloud Drive", []),
        ("Open the file and close the window before you leave.", "打开。", [("too_short", "打开。")]),
        ("Open it.", "", [("too_short", "")]),
        ("Open it.", "打开文件并在离开之前关闭窗口。", [("too_long", "打开文件并在离开之前关闭窗口。")]),
        ("{n, plural, one {# face mask} other {# face masks}}", "{n, plural, other {#个口罩}}", []),
        (
            "{n, plural, other {# cats}}",
            "{数, 复数, other {#只猫}}",
            [("missing_code", "{n, plural, other {")],
        ),
    ],
)
def test_each_kind_of_issue(source, translation, expected):
    assert issues(source, translation, TERMS) == expected


@pytest.mark.parametrize(
    ("langs", "source", "right", "wrong"),
    [
        ("en-de", "At 7 p.m.", ["Um 19.00 Uhr.", "Um 19 Uhr.", "Um 7 Uhr abends."], ["Um 7.00 Uhr."]),
        ("en-de", "At 9:30 pm", ["Um 21.30 Uhr", "Um 9:30 abends"], ["Um 21.9 Uhr", "Um 9:30"]),
        ("en-zh", "At 3 pm", ["下午3点", "下午三点", "15:00"], ["上午3点"]),
        ("en-de", "On 12 May 2020", ["Am 12. Mai 2020", "Am 12.05.2020"], ["Am 12. Juni 2020", "Am 12. Mai"]),
        ("en-zh", "On January 31", ["1 月 31 日", "一月三十一号"], ["31年", "2月31日"]),
        ("en-de", "Take 50 µg", ["Nimm 50 μg", "Nimm 50 Mikrogramm"], ["Nimm 50 g", "Nimm 50 mg", "Nimm 50"]),
        ("en-de", "Pay ₹450", ["Zahle ₹450", "Zahle 450 INR"], ["Zahle 450 €"]),
        ("en-zh", "It is -12 °C", ["零下12摄氏度", "−12℃"], ["12°C"]),
        ("en-de", "Take 5", ["Nimm 5.", "Nimm fünf"], ["Nimm 1,5", "Nimm 5,1", "Nimm 15"]),
        ("en-zh", "Take 20", ["拿20个", "拿二十个"], ["拿20,000个", "拿20万个", "拿二十五个"]),
        ("en-zh", "Take 20,000", ["拿2万个", "拿20 000个", "拿20000个"], ["拿20个"]),
        ("en-de", "Take 1.25 mg", ["Nimm 1,25 mg"], ["Nimm 1.25 mg", "Nimm 125 mg"]),
        ("en-de", "Some 2 to 3 million", ["Etwa 2 bis 3 Millionen"], ["Etwa 3 Millionen"]),
        ("en-zh", "Three million people", ["三百万人", "300万人"], ["3万人"]),
        ("en-zh", "Twelve cats in March", ["3月的12只猫"], []),
    ],
)
def test_quantities_are_checked_by_value(langs, source, right, wrong):
    assert [text for text in right + wrong if issues(source, text, langs=langs)] == wrong


@pytest.mark.parametrize(
    ("target", "right", "wrong"),
    [
        ("Schnittstelle", ["Die Schnittstellen.", "Die Datenschnittstellen."], ["Die Stelle."]),
        ("löschen", ["Löschen Sie es.", "Es wird gelöscht."], ["Es ist weg."]),
        ("Speicher", ["Die Speicherressourcen.", "Der Speicher-Pool."], ["Die Speiche."]),
        ("Kate", ["Die Katen."], ["Die Kategorie."]),
        ("SAP", ["Die SAP-Welt."], ["Die Sap."]),
    ],
)
def test_a_term_may_take_the_form_that_the_sentence_needs(target, right, wrong):
    def flagged(**options):
        return [text for text in right + wrong if issues("The x.", text, {"x": target}, "en-de", **options)]

    assert flagged() == wrong
    assert flagged(inflect=False) == [text for text in right if f"{target}-" not in text] + wrong


def test_a_number_that_the_engine_keeps_adding_is_removed():
    [result] = scripted({"Take 3 now.": "Nimm 3 jetzt 3 mal."}, langs="en-de").translate(["Take 3 now."])
    assert (result.text, result.issues) == ("Nimm 3 jetzt mal.", [("removed", "3")])


def test_translation_reports_what_check_does():
    line = "Open the file and close the window before you leave."
    [result] = scripted({line: "打开打开。"}).translate([line])
    assert result.issues == check([result], [line])[0].issues != []


def test_evaluation_gives_the_exact_figure_and_the_one_in_any_form(run, tmp_path):
    texts = ["Die Hunde und der Hund."], ["Die Hunde und der Hund."], ["The dogs and the dog."]
    scores = evaluate(*texts, {"dog": "Hund"}, langs="en-de")
    assert (scores.term_accuracy, scores.term_accuracy_any_form) == (0.5, 1)
    for name, [text] in zip(["out.de", "ref.de", "src.en", "g.tsv"], [*texts, ["dog\tHund"]]):
        (tmp_path / name).write_text(text + "\n")
    given = (
        tmp_path / "out.de",
        "--ref",
        tmp_path / "ref.de",
        "--src",
        tmp_path / "src.en",
        "--terms",
        tmp_path / "g.tsv",
    )
    assert [run("evaluate", *given, "--fail-under", 1, *more).exit_code for more in ([], ["--exact"])] == [
        0,
        1,
    ]


def test_the_command(run, tmp_path):
    source, translation, terms = (tmp_path / name for name in ("a.txt", "b.txt", "g.tsv"))
    source.write_text("Wear the face mask.\nTake 5 of the tablets.\n")
    terms.write_text("face mask\t口罩\n", encoding="utf-8")
    translation.write_text("戴口罩。\n吃药。\n", encoding="utf-8")
    found = run("check", translation, "--src", source, "--terms", terms)
    assert (found.exit_code, found.stdout) == (1, f"{translation}:2: missing number: 5\n")
    records = run("check", translation, "--src", source, "--json").stdout.splitlines()
    assert [json.loads(record)["issues"] for record in records] == [
        [],
        [{"kind": "missing_number", "text": "5"}],
    ]
    assert run("check", translation, "--src", source, "--unprotect", "number").exit_code == 0
    translation.write_text("戴口罩。\n", encoding="utf-8")
    assert "must correspond line by line" in run("check", translation, "--src", source).stderr


def test_bad_calls_are_refused():
    for arguments, message in [
        (("a", "b"), "lists of lines"),
        ((["a"], []), "1 translation but 0 sources"),
        (([None], ["b"]), "must be text"),
        ((["a"], ["b"]), "languages cannot be told"),
    ]:
        with pytest.raises(TermnmtError, match=message):
            check(*arguments)
