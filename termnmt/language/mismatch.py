"""Noticing input that is not in the language that a model translates from."""

import logging
from collections.abc import Sequence

import regex

from termnmt.language.codes import script_share
from termnmt.language.pairs import Langs, base_language, language_of_text

logger = logging.getLogger(__name__)

_SAMPLE_LINES, _SAMPLE_CHARACTERS = 100, 200
_NOT_LATIN = regex.compile(r"[^\P{L}\p{Latin}\p{Common}]")
_FEWEST_ENGLISH_WORDS = 6


def warn_of_wrong_language(lines: Sequence[str], langs: Langs) -> None:
    """Log a warning if a sample of `lines` is in a script that `langs.source` does not use, or in English.

    Other languages that share a script are not told apart.
    """
    sample = [line[:_SAMPLE_CHARACTERS] for line in lines[:: len(lines) // _SAMPLE_LINES + 1]]
    text, source = " ".join(sample), base_language(langs.source)
    others = _NOT_LATIN.findall(text)
    if len(others) > max(1, sum(map(str.isalpha, text)) / 3):
        is_wrong = script_share(others, langs.source) < 0.7
    else:
        is_long = len(text.split()) >= _FEWEST_ENGLISH_WORDS
        is_wrong = source != "en" and is_long and language_of_text(sample) == "en"
    if is_wrong:
        found = language_of_text(sample)
        seems = f"looks like {found}, not {source}" if found and found != source else f"is not {source}"
        logger.warning(f"the input {seems}: it may be the wrong language, as the model translates {langs}.")
