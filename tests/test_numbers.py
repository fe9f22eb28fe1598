import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from termnmt.language.pairs import Langs
from termnmt.terms.protected import unbreakable, with_numbers

CASES = {
    "en-zh": {
        "197042 people": {"197042": "197042"},
        "-1,200.5 at 10:30, or 50%.": {"-1,200.5": "-1,200.5", "10:30": "10:30", "50%": "50%"},
        "20 billion": {"20 billion": "200亿"},
        "a 1.5-million-year gap": {"1.5-million": "150万"},
        "5 thousand": {"5 thousand": "5000"},
        "3 hundred thousand": {"3 hundred thousand": "30万"},
        "$1.2 trillion": {"$1.2 trillion": "1.2万亿美元"},
        "-5 million": {"-5 million": "-500万"},
        "2 to 3 million": {"2": "200万", "3 million": "300万"},
        "$30-40 billion": {"$30": "300亿美元", "40 billion": "400亿美元"},
        "from 2010 to 3 million": {"2010": "2010", "3 million": "300万"},
        "$5m, £3k, €2.5B, $4bn": {
            "$5m": "500万美元",
            "£3k": "3000英镑",
            "€2.5B": "25亿欧元",
            "$4bn": "40亿美元",
        },
        "$5-10m": {"$5": "500万美元", "10m": "1000万美元"},
        "a 5m wall for $5 more": {"5m": "5m", "$5": "5美元"},
        "In 2020 millions died": {"2020": "2020"},
        "5\tmillion": {"5": "5"},
        "Post-COVID-19, SARS-CoV-2, H1N1, 3D": {c: c for c in ("COVID-19", "SARS-CoV-2", "H1N1", "3D")},
        "the 21st": {"21": "21"},
        # Two numbers are a range only where that is certain.
        "Between 2 and 3 million": {"2": "200万", "3 million": "300万"},
        "COVID-19 and 20 million": {"COVID-19": "COVID-19", "20 million": "2000万"},
        "COVID-19 to 20 million": {"COVID-19": "COVID-19", "20 million": "2000万"},
        "Windows 7 and 10 million": {"7": "7", "10 million": "1000万"},
        "Windows 7 to 10 million": {"7": "7", "10 million": "1000万"},
        "aged 18 or 20 million": {"18": "18", "20 million": "2000万"},
        "He gave 2 to 3 million people": {"2": "2", "3 million": "300万"},
        "from 2 to 300 million": {"2": "2", "300 million": "3亿"},
        "on May 3 to 5 billion": {"May 3": "5月3日", "5 billion": "50亿"},
        "5 hundred-dollar bills": {"5": "5"},
        "1/2 million": {"1/2": "1/2"},
        "Three million, not two or three million": {"Three million": "300万"},
        "one hundred and twenty million": {},
        "50 µg, 128GB, 3 mg/kg and 100 km/h": {q: q for q in ("50 µg", "128GB", "3 mg/kg", "100 km/h")},
        "±0.5, ≤ 8, +4, ½, 2½ and 10⁶": {q: q for q in ("±0.5", "≤ 8", "+4", "½", "2½", "10⁶")},
        "¥3000 and ₹450": {"¥3000": "¥3000", "₹450": "450印度卢比"},
        "5 men in 2 in the 1990s": {"5": "5", "2": "2", "1990": "1990"},
        "12 May 2020, Jan. 31st, March 2021": {
            "12 May 2020": "2020年5月12日",
            "Jan. 31st": "1月31日",
            "March 2021": "2021年3月",
        },
        "In March 20 people died": {"20": "20"},
        "February 30, March 3-5": {"30": "30", "3-5": "3-5"},
        "3 pm or 9:30 a.m.": {"3 pm": "下午3时", "9:30 a.m": "上午9:30"},
    },
    "en-de": {
        "It costs 1,200.50": {"1,200.50": "1.200,50"},
        "About 3.5 kg, or .5": {"3.5 kg": "3,5 kg", ".5": ",5"},
        "On March 3, 2020 at 7 p.m. we pay $5": {
            "March 3, 2020": "3. März 2020",
            "7 p.m.": "19 Uhr",
            "$5": "5 $",
        },
        "Inject 1.25 mg": {"1.25 mg": "1,25 mg"},
        "Up 3.5%": {"3.5%": "3,5%"},
        "1,000-2,000 or 1.5–2.5": {"1,000-2,000": "1.000-2.000", "1.5–2.5": "1,5–2,5"},
        "Python 3.11, version 2.0, iOS 17.4, Fig. 2.1": {v: v for v in ("3.11", "2.0", "17.4", "2.1")},
        "192.168.0.1 and v2.1": {"192.168.0.1": "192.168.0.1", "v2.1": "v2.1"},
        "1 million, 2.5 billion": {"1 million": "1 Million", "2.5 billion": "2,5 Milliarden"},
    },
    "de-en": {"1.200,5 am 12.03.2020": {"1.200,5": "1,200.5", "12.03.2020": "12.03.2020"}},
    "fr-en": {"1 200,5 et 3 milliards": {"1 200,5": "1,200.5", "3 milliards": "3 billion"}},
    "zh-en": {
        "200亿": {"200亿": "20 billion"},
        "1亿2000万": {"1亿2000万": "120 million"},
        "1万5000人，3万5": {"1万5000": "15,000", "3万5": "35,000"},
        "20多万": {"20多万": "200,000+"},
        "5千米，3百分点，10万分钟": {"5": "5", "3": "3", "10万": "100,000"},
        "３７％": {"３７％": "37%"},
        "2015年9月8日": {"2015年9月8日": "September 8, 2015"},
        "20世纪70年代": {},
        "200万美元，5 欧元和3英鎊": {"200万美元": "$2 million", "5 欧元": "€5", "3英鎊": "£3"},
    },
}


def numbers(line, pair):
    langs = Langs.parse(pair)
    return with_numbers(line, unbreakable(line, langs), langs)


@pytest.mark.parametrize(("pair", "line"), [(pair, line) for pair in CASES for line in CASES[pair]])
def test_a_number_keeps_its_value(pair, line):
    assert {r.source: r.targets[0] for r in numbers(line, pair)} == CASES[pair][line]


PIECES = [
    *"0159.,-−–/:．：%$ \xa0mk万亿千多月٣５@{}s",
    " million",
    " mıllıon",
    " to ",
    "000",
    "9" * 17,
    "A-",
    " May ",
    " pm",
    "½",
    " mg",
    "±",
]


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join), st.sampled_from([*CASES, "xx-yy"]))
def test_spans_are_ordered_and_apart(line, pair):
    found = numbers(line, pair)
    edges = [edge for r in found for edge in r.span]
    assert edges == sorted(edges)
    assert all(line[r.start : r.end] == r.source and r.targets[0] for r in found)
