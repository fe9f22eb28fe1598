"""What is wrong with a glossary, judged from its entries alone."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import islice

from termnmt.language.words import TOKEN, is_touching_char
from termnmt.terms.entry import Entry
from termnmt.terms.glossary import Glossary
from termnmt.terms.locating import occurrences

_SAMPLE = 500
_SENTENCE_END = re.compile(r"[。!！?？]")
_NUMBER = re.compile(r"\d+")
_BRACKETS = (("(（", ")）"), ("[【", "]】"), ("《", "》"), ("「", "」"))


def looks_noisy(glossary: Glossary) -> str | None:
    """Why the glossary seems machine-made and unchecked, if it does. Only a sample is read."""
    sample = list(islice(glossary, 0, None, len(glossary) // _SAMPLE + 1))
    suspects = [entry for entry in sample if any(suspicions(entry))]
    if len(suspects) <= max(20, 0.1 * len(sample)):
        return None
    example = f"{suspects[0].source} → {' | '.join(suspects[0].targets)}"
    return f"about {len(suspects) / len(sample):.0%} of its entries are suspicious, such as {example}"


def suspicions(entry: Entry) -> Iterator[str]:
    """The names of the signs that an entry is junk. A right entry may show one too."""
    source = entry.source
    for target in entry.targets:
        if target == source:
            if source.isalpha() and source.islower():
                yield "copy"
            continue
        if _length(target) > 2 * max(_length(source), sum(map(str.isupper, source))) + 1 or (
            _SENTENCE_END.search(target) and not ("." in source or _SENTENCE_END.search(source))
        ):
            yield "clause"
        # An acronym is often kept beside its translation.
        if source[1:].islower() and "(" not in target.replace("（", "(") and any(occurrences(target, source)):
            yield "stray words"
        ours, theirs = (_NUMBER.findall(unicodedata.normalize("NFKC", text)) for text in (source, target))
        if ours and theirs and not any(a in b or b in a for a in ours for b in theirs):  # 19 may be 2019
            yield "other number"
        if "\ufffd" in source + target or _is_unbalanced(target) != _is_unbalanced(source):
            yield "broken text"


def _length(text: str) -> float:
    """In words, at two characters a word where a script has no spaces."""
    return sum(0.5 if is_touching_char(token) else token[0].isalnum() for token in TOKEN.findall(text))


def _is_unbalanced(text: str) -> bool:
    return any(sum(map(text.count, left)) != sum(map(text.count, right)) for left, right in _BRACKETS)
