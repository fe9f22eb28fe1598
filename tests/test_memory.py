"""Translating with a translation memory."""

import json

import pytest

from fake_engine import FakeEngine
from termnmt import Memory, TermnmtError, Translator, evaluate
from termnmt.text.files import read_lines

MACHINE = "机器"


def translated(line, pairs, terms=None, langs="en-zh", **options):
    """The result, and the matches that the engine was shown."""
    engine = FakeEngine(lambda attempt: MACHINE, langs)
    [result] = Translator(engine).translate([line], terms, memory=Memory(pairs), **options)
    return result, [
        match for attempt in engine.asked if not attempt.rejected for match in attempt.segment.matches
    ]


@pytest.mark.parametrize(
    ("source", "target", "line", "expected"),
    [
        ("Save the file.", "保存 文件。", "  Save the file. ", "  保存 文件。 "),
        ("Page 2 of 10", "共 10 页，第 2 页", "Page 10 of 25", "共 25 页，第 10 页"),
        ("It costs 5 million.", "花费500万。", "It costs 7 million.", "花费700万。"),
        ("Copy `a` to `b`.", "向 `b` 复制 `a`。", "Copy `b` to `c`.", "向 `c` 复制 `b`。"),
        ("Use `a` here.", "用 `a`，就是 `a`。", "Use `b` here.", "用 `b`，就是 `b`。"),
        ("Hello, <x1/>!", "<x1/>，你好！", "Hello, {name}!", "{name}，你好！"),
        (
            "<g1>Open</g1> <g2>it</g2>.",
            "把<g2>它</g2><g1>打开</g1>。",
            "**Open** <i>it</i>.",
            "把<i>它</i>**打开**。",
        ),
        ("Press <b><i>OK</i></b> now.", "按<b><i>确定</i></b>。", "Press OK now.", "按确定。"),
        ('See <a href="a">step 1</a>.', '见<a href="a">第1步</a>。', "See [step 2](b).", "见[第2步](b)。"),
    ],
)
def test_a_match_is_reused_with_the_lines_numbers_code_and_tags(source, target, line, expected):
    result, shown = translated(line, [(source, target)])
    assert (result.text, result.issues, shown) == (expected, [], [])
    assert result.memory == (source, target, 1 if source == line.strip() else 0.99, True)


@pytest.mark.parametrize(
    ("source", "target", "line"),
    [
        ("Take 5 pills.", "服用50片。", "Take 5 pills."),  # the memory is wrong
        ("Hello, %s and all!", "大家好！", "Hello, %s and all!"),
        ("Open it.", "打开<x1/>。", "Open it."),
        ("Open <b>it</b>.", "打开它。", "Open <b>it</b>."),
        ("Open it.", "打开它。", "Open <b>it</b>."),  # where the tag goes is not known
        ("Page 2 of 2", "共2页，第2页", "Page 1 of 3"),  # nor which number is which
        ("<b>Open</b> <b>it</b>.", "把<b>它</b><b>打开</b>。", "<i>Open</i> <u>it</u>."),
        ("Open the door.", "开门。", "Open the door?"),
        ("Open the door.", "开门。", "Open\tthe door."),
        ("Do turn it off.", "关掉它。", "Do not turn it off."),
    ],
)
def test_a_match_that_may_be_wrong_is_left_to_the_engine(source, target, line):
    result, _ = translated(line, [(source, target)])
    assert MACHINE in result.text and not result.memory.reused


def test_a_number_is_not_changed_where_words_must_agree_with_it():
    def reused(number, langs, source, target):
        result, _ = translated(source.format(number), [(source.format(2), target)], langs=langs)
        return result.memory.reused and result.text

    assert reused(3, "en-ru", "Found {} files", "Найдено 2 файла") == "Найдено 3 файла"
    assert not reused(5, "en-ru", "Found {} files", "Найдено 2 файла")
    assert not reused(1, "zh-en", "找到{}个文件", "Found 2 files")
    assert reused(1, "en-de", "Go to step {}", "Weiter mit Schritt 2") == "Weiter mit Schritt 1"


def test_the_glossary_overrules_the_memory():
    pairs = [("Wear a <b>mask</b>.", "戴<b>口罩</b>。"), ("Wear a <b>mask</b>.", "戴<b>面具</b>。")]
    result, _ = translated(pairs[0][0], pairs, {"mask": "口罩"})
    [term] = result.terms
    assert (result.text, term.span, term.target_span, term.status) == (
        pairs[0][1],
        (10, 14),
        (4, 6),
        "placed",
    )
    for terms in {"mask": "面罩"}, {"mask": {"targets": ["面罩"], "forbidden": ["口罩", "面具"]}}:
        result, shown = translated(pairs[0][0], pairs, terms)
        assert "面罩" in result.text and result.memory[2:] == (1, False)
        assert shown == [("Wear a mask.", "戴面具。")]


def test_code_that_a_reviewer_translated_is_kept_and_reported():
    result, _ = translated("See :term:`iterator`.", [("See :term:`iterator`.", "见 :term:`迭代器`。")])
    assert (result.text, result.issues) == ("见 :term:`迭代器`。", [("missing_code", ":term:`iterator`")])


def test_each_sentence_is_shown_its_own_part_of_the_match():
    pair = "Wait 5 days for the long reply. Then call `a` once more.", "等5天。再调用`a`。"
    _, shown = translated("Wait 7 days for the short reply. Then call `b` once more. Bye.", [pair])
    assert shown == [
        ("Wait 7 days for the long reply.", "等7天。"),
        ("Then call `b` once more.", "再调用`b`。"),
    ]


def test_a_memory_must_suit_the_model():
    translator = Translator(FakeEngine(lambda attempt: MACHINE))
    with pytest.raises(TermnmtError, match="is for zh-en"):
        translator.translate(["Yes"], memory=Memory([("是", "Yes")], "zh-en"))
    with pytest.raises(TermnmtError, match="must be a Memory"):
        translator.translate(["Yes"], memory={"Yes": "是"})


def test_a_document_takes_a_memorys_text_as_text(tmp_path):
    (tmp_path / "tm.tsv").write_text("Read the <b>terms</b> first.\t先读<b>条款</b> & 细则。\n", "utf-8")
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.html").write_text("<p>Read the <em>terms</em> first.</p>", "utf-8")
    translator = Translator(FakeEngine(lambda attempt: MACHINE))
    translator.translate_file(tmp_path / "in/a.html", tmp_path / "a.html", memory=tmp_path / "tm.tsv")
    translator.translate_folder(tmp_path / "in", tmp_path / "out", memory=[tmp_path / "tm.tsv"])
    for name in "a.html", "out/a.html":
        assert "<p>先读<em>条款</em> &amp; 细则。</p>" in (tmp_path / name).read_text("utf-8")


def test_a_model_follows_a_match_and_other_lines_do_not_change(full_translator, sample):
    lines = ["The nurse opened <b>12</b> windows.", *read_lines(sample / "dev_en.txt")[:20]]
    memory = Memory([("The nurse opened 3 windows.", "3扇窗户，护士都打开了。")])
    (guided, *others), (plain, *expected) = (
        full_translator.translate(lines, memory=m) for m in (memory, None)
    )
    assert "<b>12</b>" in guided.text and not guided.memory.reused
    closeness = [evaluate([one], ["<b>12</b>扇窗户，护士都打开了。"]).chrf for one in (guided, plain)]
    assert closeness[0] > closeness[1] + 10, (guided.text, plain.text)
    assert [one.text for one in others] == [one.text for one in expected]


def test_a_match_that_is_no_translation_of_its_source_does_not_guide(translator):
    line = "The nurse opened the window and gave the patient a glass of cold water."
    for target in "无", "护士" * 400, "护士" * 4000:
        [result] = translator.translate([line], memory=Memory([(line.replace("cold", "hot"), target)]))
        assert result.text == translator.translate([line])[0].text


def test_the_command_says_what_came_from_the_memory(run, model, tmp_path):
    memory = tmp_path / "tm.tsv"
    memory.write_text("I wait 5 days.\t我等5天。\n", "utf-8")
    lines = "I wait 5 days.\nI wait 6 days.\nWe wait 6 days.\nGood night.\n"
    result = run("translate", "--model", model, "--memory", memory, "--json", input=lines)
    found = [json.loads(line).get("memory") for line in result.stdout.splitlines()]
    assert [one and (one["similarity"], one["reused"]) for one in found] == [
        (1, True),
        (0.99, True),
        (0.8, False),
        None,
    ]
    assert (
        "Memory: 2 reused (1 at 100%, 1 at 95-99%), 1 guided (1 at 70-84%), 1 without a match."
        in result.stderr
    )
    assert run("translate", "--model", model, "--memory", memory, "-o", memory, input=lines).exit_code == 1
    assert memory.read_text("utf-8") == "I wait 5 days.\t我等5天。\n"
