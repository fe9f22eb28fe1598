"""Which forms of the punctuation marks a Chinese or Japanese text uses, and writing another text in them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import regex

from termnmt.language.words import Span

_FORMS = (",，", ".。", "?？", "!！", ":：", ";；", "(（", ")）", "“「", "”」")
_WIDE = r"[\p{Han}\p{Hiragana}\p{Katakana}]"
# Only marks beside a wide character, and no dot of an ellipsis or inside a name or number.
_MARKS = rf"(?:[{''.join(_FORMS).replace('.', '')}]|(?<![.\d])\.(?![.\w]))"
_MARK = regex.compile(rf"{_MARKS}(?:(?<={_WIDE}.)|(?={_WIDE}))")


class Punctuation:
    def __init__(self, examples: Iterable[str]) -> None:
        """Each mark takes the form that is commonest in `examples`."""
        counts = Counter(mark for line in examples for mark in _MARK.findall(line))
        self._usual = {
            form: max(forms, key=counts.__getitem__)
            for forms in _FORMS
            for form in forms
            if counts[forms[0]] != counts[forms[1]]
        }
        unusual = (re.escape(form) for form, usual in self._usual.items() if form != usual)
        self._may_change = re.compile("|".join(unusual) or "(?!)").search  # far quicker than _MARK

    def apply(self, text: str, untouched: Sequence[Span] = ()) -> str:
        def usual(mark: regex.Match[str]) -> str:
            is_free = not any(start <= mark.start() < end for start, end in untouched)
            return self._usual.get(mark[0], mark[0]) if is_free else mark[0]

        return _MARK.sub(usual, text) if self._may_change(text) else text
