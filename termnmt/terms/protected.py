"""Text that must survive translation whatever the glossary: addresses, format fields and numbers."""

import re
from collections.abc import Sequence

from termnmt.language.numbers import numbers_for
from termnmt.language.pairs import Langs
from termnmt.terms.requirement import Requirement

_URL_CHAR = r"[^\s<>\"“”‘’«»—…`()\[\]\u3000-\u9fff\uff00-\uffef]"
_NAME = r"A-Za-z\d\xc0-\u024f"
_DOMAIN = r"\.(?:com|org|net|edu|gov|int|io)(?![A-Za-z\d-])"
_VERBATIM = re.compile(
    rf"""(?<![{_NAME}._%+-])[{_NAME}._%+-]++(?:'[{_NAME}.]++)?@[{_NAME}-]+(?:\.[{_NAME}-]+)+
      | (?<![A-Za-z])(?i:[a-z][a-z\d]{{1,9}}://|www\.)(?:{_URL_CHAR}|\({_URL_CHAR}*\))+(?<![.,;:!?'*])
      | (?<![{_NAME}.-])[{_NAME}-]++(?:\.[{_NAME}-]++)*{_DOMAIN}(?:\.[a-z]{{2}}\b)?
        (?:/{_URL_CHAR}*(?<![.,;:!?'*]))?
      | \{{\{{[^{{}}\t\r\n]{{1,100}}\}}\}}
      | \$?\{{[\w.]*(?:[:!][^{{}}\s]{{1,20}})?\}}
      | (?<!\d)%(?:\d\$|\(\w+\))?[-+0\#]?\d{{0,3}}(?:\.\d+)?l{{0,2}}
        (?:[sd](?![A-Za-z]{{3}})|[ifux@](?![A-Za-z]))
      | (?<![\d.,])\d++%[sd](?![A-Za-z'’])  # a field after digits, or a percentage: safe either way
    """,
    re.VERBOSE,
)
_MAY_BE_VERBATIM = re.compile(r"[@{%]|://|\.[A-Za-z\d]")
_DIGIT = re.compile(r"\d")


def unbreakable(line: str, langs: Langs) -> list[Requirement]:
    """Spans in which no glossary term is sought: URLs, e-mail addresses, fields and scaled numbers."""
    found = []
    if _MAY_BE_VERBATIM.search(line):
        found = [Requirement(m[0], *m.span(), (m[0],), kind="protected") for m in _VERBATIM.finditer(line)]
    if _DIGIT.search(line):
        blanked = _VERBATIM.sub(lambda m: "\0" * len(m[0]), line) if found else line
        found += [_number(line, *number) for number in numbers_for(langs).scaled(blanked)]
    return found


def with_numbers(line: str, requirements: Sequence[Requirement], langs: Langs) -> list[Requirement]:
    """`requirements` and the plain numbers between them, in source order."""
    found = list(requirements)
    if _DIGIT.search(line):
        start = 0
        for end, next_start in [*sorted(filter(None, (r.span for r in found))), (len(line), 0)]:
            found += [_number(line, *number) for number in numbers_for(langs).plain(line, start, end)]
            start = next_start
    return sorted(found, key=lambda r: len(line) if r.start is None else r.start)


def _number(line: str, start: int, end: int, target: str) -> Requirement:
    return Requirement(line[start:end], start, end, (target,), kind="number")
