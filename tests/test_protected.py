import time

import pytest

from termnmt.language.pairs import Langs
from termnmt.terms.protected import unbreakable, with_numbers

EN_ZH = Langs("en", "zh")
VERBATIM = """https://example.com/a?b=1&c=%20#d HTTP://EXAMPLE.COM www.example.de s3://bucket/key example.org
example.com.cn/a/b https://example.com/Mask_(film) a.b+c@example.co.uk jürgen@example.de o'brien@example.com
{{name}} {0} {} {name} {0:.2f} ${HOME} %s %d %1$s %(name)s %.2f %5d %@ 20%s
%{count} {user-name} %1 $USER %PATH% <a@example.org> shop.example.de example.cn `ls` ``a`b`` :c:func:`f` <x/>
/etc/a/b.yaml ~/.config ./run C:\\Users\\a.docx src/main.c .gitignore user.json os.path.join max_retry_count
getUserName() close() __init__ JavaScript --dry-run --level=3 -v @garden #garden \\n \\u00e9 &amp;"""


def protected(line):
    found = [r for r in unbreakable(line, EN_ZH) if r.kind == "protected"]
    assert all(r.targets == (line[r.start : r.end],) for r in found)
    return [r.source for r in found]


@pytest.mark.parametrize("text", VERBATIM.split())
def test_survives_in_any_surroundings(text):
    for line in ("{}", "See {}.", "(see {}), then", "“{}”", "见{}。好", "at {}—now"):
        assert protected(line.format(text)) == [text]


@pytest.mark.parametrize(
    "line",
    [
        "50% of 100%sure",
        "a 5%-discount",
        "ASP.NET",
        "end.Income",
        "meet @ noon",
        "{ a, b }",
        "www.",
        "and/or",
        "km/h",
        "e.g. or i.e., U.S.",
        "a < b > c",
        "How To Plant Trees",
        "file(s)",
        "wait -- what",
        "$5 or #1",
        "McDonald, PhD and mRNA",
        "well-known",
        "It ended.The next",
        "24/7",
        "C# and R&D",
    ],
)
def test_ordinary_text(line):
    assert protected(line) == []


@pytest.mark.parametrize(
    "text", ["`git status`", "{ $count }", "+44 20 7946 0123", "C:\\Program Files\\a.exe", '<x id="1"></x>']
)
def test_spaces_inside(text):
    assert protected(f"See {text} now.") == [text]


def test_neighbours_and_digits_inside():
    line = "%s%d {{ a }}{1} 5"
    found = with_numbers(line, unbreakable(line, EN_ZH), EN_ZH)
    assert [r.source for r in found] == ["%s", "%d", "{{ a }}", "{1}", "5"]


@pytest.mark.parametrize(
    "unit",
    [
        "a",
        "1",
        "A-",
        "a.",
        "1,",
        "1a",
        "a@",
        "a'",
        "{",
        "%(",
        "www.(",
        "1 million ",
        "`",
        "<a ",
        "/a",
        "a/",
        "a_",
        "aB",
        "{n, plural, a {",
        "May 1 ",
        "\\a",
        "one ",
    ],
)
def test_long_lines_take_linear_time(unit):
    line = unit * (100_000 // len(unit)) + " @ 1"
    start = time.process_time()
    with_numbers(line, unbreakable(line, EN_ZH), EN_ZH)
    assert time.process_time() - start < 2
