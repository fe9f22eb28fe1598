import re
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from termnmt import Glossary
from termnmt.language.words import TOKEN, tokens
from termnmt.text.files import read_lines

quick = settings(max_examples=150, derandomize=True, deadline=None, database=None)


def matched(terms, line, langs="en-zh", **rules):
    """The matched texts, for terms joined by |."""
    found = Glossary(dict.fromkeys(terms.split("|"), "译"), **rules).match(line, langs)
    assert all(line[r.start : r.end] == r.source for r in found)
    return [r.source for r in found]


@pytest.mark.parametrize(
    ("term", "text"),
    [
        *[("mask", text) for text in ("mask", "Mask", "MASK", "masks", "Masks", "ｍａｓｋ", "ma\xadsk")],
        *[("face mask", text) for text in ("face  mask", "face\xa0mask", "Face Masks", "FACE MASKS")],
        *[("COVID-19", text) for text in ("COVID‑19", "COVID–19", "ＣＯＶＩＤ－１９", "Covid-19")],
        ("New York", "new york"),
        ("Bank of America", "bank of america"),
        ("Bill", "BILL"),
        ("C++", "Ｃ＋＋"),
        (".NET", ".NET"),
        ("Parkinson's disease", "Parkinson’s disease"),
        ('"too big to fail" problem', "“too big to fail” problem"),
        ("café", "cafe\u0301"),
        ("cafe\u0301", "café"),
        ("straße", "STRASSE"),
        ("head of state", "heads of state"),
        *re.findall(
            r"(\S+)>(\S+)",
            """leaf>leaves life>lives knife>knives child>children mouse>mice foot>feet woman>women sale>sales
            criterion>criteria bacterium>bacteria embolus>emboli matrix>matrices diagnosis>diagnoses
            basis>bases base>bases lens>lenses mass>masses prefix>prefixes fantasy>fantasies movie>movies
            virus>viruses norovirus>noroviruses meeting>meetings tokenizer>tokenizers API>APIs GPU>GPUs
            American>Americans hero>heroes quiz>quizzes person>people microservice>microservices""",
        ),
    ],
)
def test_matches(term, text):
    assert matched(term, f"İ see ({text}), too.") == [text]


@pytest.mark.parametrize(
    ("term", "line"),
    [
        *re.findall(
            r"(\S+)>(\S+)",
            """cat>category cat>bobcat new>news train>training good>goods see>saw good>better meet>meeting
            meet>meetings park>parked mean>means economic>economics it>its us>uses car>cares aid>AIDS
            HTTP>HTTPS William>Williams opus>opera colon>cola masks>mask can>can't re>we're C>C++ C>C#
            C>C++11 .NET>ASP.NET Bill>bill US>us US>Us COVID>COVID-19 SARS>SARS-CoV-2 5G>2.5G
            example>www.example.com name>{{name}}""",
        ),
        ("HTTP server", "an HTTPS server"),
        ("vitamin A", "a vitamin a day"),
        (".NET", "the end. NET profit"),
        ("Python 3", "Python 3.11"),
        ("million", "20 million"),
        ("million people", "20 million people"),
        ("face mask", "face\tmask"),
        ("face mask", "face\nmask"),
        ("face mask", "face. Mask"),
    ],
)
def test_does_not_match(term, line):
    assert matched(term, line) == []


@pytest.mark.parametrize(
    ("terms", "line", "expected"),
    [
        ("patient", "the patient's and the patients’ beds", ["patient", "patients"]),
        ("cat", "cat, cat-like cat", ["cat"] * 3),
        ("mask", "WEAR MASKS", ["MASKS"]),
        ("learning|machine learning rate", "machine learning", ["learning"]),
        ("deep network|network protocol|deep", "deep network protocol", ["deep", "network protocol"]),
        ("COVID-19", "post-COVID-19, Anti-COVID-19", ["COVID-19"] * 2),
        ("interleukin", "interleukin-6", ["interleukin"]),
        ("10 million club", "the 10 million club", ["10 million club"]),
        ("C++|C#", "用C++和C#写", ["C++", "C#"]),
    ],
)
def test_lines(terms, line, expected):
    assert matched(terms, line) == expected


def test_chinese_words_with_or_without_languages():
    english = "|".join(f"english term {number}" for number in range(50))
    glossary = Glossary(dict.fromkeys(f"华人|网络|神经网络|T细胞|{english}".split("|"), "x"))
    line = "中华人民共和国的华人用神经网络和网络研究T细胞。"
    assert [r.source for r in glossary.match(line)] == ["华人", "神经网络", "网络", "T细胞"]
    assert matched("华人|口罩", "中华人民共和国的口罩", "zh-en") == ["口罩"]


@pytest.mark.parametrize(
    ("terms", "line", "langs", "expected"),
    [
        ("華人|血壓|網絡", "𠮷😀中華人民共和國的華人有高血壓，要量血壓。", "zh_TW-en", ["華人", "血壓"]),
        ("會計|銀行", "這個機會計劃由銀行的會計提出", "zh-en", ["銀行", "會計"]),
        ("港元|美元", "911億港元，或117 亿美元", "zh-en", ["港元", "美元"]),
        ("京都", "😀東京都に住む京都の人", "ja-en", ["京都"]),
        ("ログ|グラム|ボックス", "プログラムのダイアログボックスとログ", "ja-en", ["ボックス", "ログ"]),
        ("保存|アドレス|API", "メールアドレスをAPIで保存します", "ja-en", ["アドレス", "API", "保存"]),
        ("クバネティス|トーク", "クバネティスクラスターのトークナイザー", "ja-en", ["クバネティス"]),
    ],
)
def test_traditional_chinese_and_japanese_words(terms, line, langs, expected):
    assert matched(terms, line, langs) == expected


def test_long_terms_and_lines_without_spaces():
    assert matched("网" * 2000, "网" * 8000, "zh-en") == ["网" * 2000] * 4
    assert matched("京都", "東京都と京都の人。" * 3000, "ja-en") == ["京都"] * 3000


def test_other_languages_match_by_lemma():
    assert matched("masque|cheval", "Les masques des chevaux", "fr-en") == ["masques", "chevaux"]


def test_the_closest_entry_wins():
    glossary = Glossary({"bill": "账单", "Bill": "比尔", "glass": "玻璃", "glasses": "眼镜"})
    found = glossary.match("Bill, bill, bills, glasses, Glasses")
    assert [r.targets[0] for r in found] == ["比尔", "账单", "账单", "眼镜", "眼镜"]


def test_options():
    assert matched("US|Bill", "us bills", ignore_case=True) == ["us", "bills"]
    assert matched("mask", "masks, Mask", lemmas=False) == ["Mask"]


@pytest.mark.parametrize(
    ("terms", "line", "count"),
    [
        (["US", "Bill"], "bill us", 2),
        (["Bill", "bill"], "bill", 0),
        (["X-Ray", "Ray", "X"], "x-ray", 1),
        (["US", "Us"], "us", 1),
        (["Bill", "bill of sale"], "bill of sale", 0),
    ],
)
def test_near_misses(terms, line, count):
    assert Glossary(dict.fromkeys(terms, "译")).matcher().match(line).near_misses == count


@pytest.mark.parametrize(
    ("term", "text", "langs", "target"),
    [
        ("covid-19", "COVID-19", "en-zh", "COVID-19"),
        ("GPU", "GPUs", "en-zh", "GPU"),
        ("transformer", "Transformers", "en-zh", "Transformer"),
        ("GPU", "GPUs", "en-de", "GPUs"),
    ],
)
def test_do_not_translate(term, text, langs, target):
    assert [r.targets for r in Glossary({term: term}).match(text, langs)] == [(target,)]


def test_an_entry_that_only_forbids_leaves_room():
    glossary = Glossary({"face mask": {"forbidden": ["面罩"]}, "mask": "口罩"})
    found = glossary.match("a face mask")
    assert [(r.targets, r.forbidden) for r in found] == [((), ("面罩",)), (("口罩",), ())]


def phrases(most):
    return st.lists(st.sampled_from(["a", "b", "ab", "ba", "be", "by"]), min_size=1, max_size=most).map(
        " ".join
    )


@quick
@given(st.sets(phrases(3), min_size=1, max_size=12), phrases(14))
def test_against_brute_force(terms, line):
    spans = [m.span(1) for term in terms for m in re.finditer(rf"(?=\b({term})\b)", line)]
    chosen = []
    for start, end in sorted(spans, key=lambda span: (span[0] - span[1], span[0])):
        if all(end <= a or b <= start for a, b in chosen):
            chosen.append((start, end))
    assert [r.span for r in Glossary(dict.fromkeys(terms, "译")).match(line, "en-zh")] == sorted(chosen)


@quick
@given(st.text().filter(lambda text: TOKEN.search(text)), st.text(), st.text())
def test_any_unicode_gives_ordered_spans(term, before, after):
    line = f"{before} {term} {after}"
    found = Glossary({term: "x"}).matcher("ja-en").match(line).requirements
    edges = [edge for r in found for edge in r.span]
    assert edges == sorted(edges)
    assert all(line[r.start : r.end] == r.source for r in found)


@quick
@given(st.text("aNn't_1+# \t\x1c\x1f."))
def test_the_ascii_shortcut_finds_the_same_tokens(text):
    assert tokens(text) == TOKEN.findall(text)


@pytest.mark.parametrize("unit", ["a", "cat ", "cat {0} 5 million ", "A-", "a.", "1,"])
def test_long_lines_take_linear_time(unit):
    matcher = Glossary({"cat": "猫", "cat cat": "猫猫", "a": "一", "1": "一"}).matcher("en-zh")
    start = time.process_time()
    matcher.match(unit * (40_000 // len(unit)))
    assert time.process_time() - start < 2


@pytest.mark.real_data
def test_plain_occurrences_in_medical_text_are_covered(real_data):
    glossary = Glossary.load(real_data / "tico19-en-zh/terms.csv", langs="en-zh")
    plain = re.compile(rf"(?<= )(?:{'|'.join(re.escape(e.source) for e in glossary)})(?= )")
    count = 0
    for line in read_lines(real_data / "tico19-en-zh/dev.en"):
        found = glossary.match(line)
        for occurrence in plain.finditer(line):
            count += 1
            assert any(r.overlaps(occurrence.span()) for r in found), (occurrence[0], line)
    assert count > 300


@pytest.mark.parametrize(
    ("term", "line", "matches"),
    [
        ("face mask", "face-mask rules", True),
        ("flu", "flu-like symptoms", True),
        ("add-on", "two add-ons", True),
        ("check-in", "check in now", False),
        ("add", "an add-on", False),
        ("check", "the check-ins", False),
        ("mail", "an e-mail", False),
        ("law", "my mother-in-law", False),
        ("user", "user.json and user_name and @user and --user and `user` and /home/user", False),
    ],
)
def test_hyphenated_words_and_code(term, line, matches):
    assert bool(Glossary({term: "译"}).match(line)) == matches
