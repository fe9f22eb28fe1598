"""The reviewed pairs of a TMX, PO or XLIFF file."""

import logging
from collections import Counter
from typing import NamedTuple

from termnmt.errors import StrPath, TermnmtError
from termnmt.language.codes import closest_tag
from termnmt.language.pairs import Langs, base_language
from termnmt.text.structured import BILINGUAL_FORMATS, format_suffix, named_format

logger = logging.getLogger(__name__)


class BilingualFile(NamedTuple):
    pairs: list[tuple[str, str]]  # with inline codes such as <g1> and <x2/>
    langs: Langs | None  # those that were asked for, or else those that the file states
    left_out: Counter[str]  # "fuzzy", "obsolete" and "unreviewed"


def is_bilingual_file(path: StrPath) -> bool:
    return format_suffix(path) == "tmx" or named_format(path) in BILINGUAL_FORMATS


def read_bilingual(path: StrPath, langs: Langs | None, encoding: str | None) -> BilingualFile:
    """In the direction of `langs`. A file in other languages is refused, and what is left out is logged."""
    source: str | None
    target: str | None
    if format_suffix(path) == "tmx":
        from termnmt.text.tmx import read_tmx

        pairs, tags, unreviewed = read_tmx(path, langs, encoding)
        (source, target), left_out = tags or (None, None), +Counter(unreviewed=unreviewed)
    else:
        from termnmt.documents.pairs import read_reviewed_pairs

        pairs, _, source, target, left_out = read_reviewed_pairs(path, encoding=encoding)
    if langs and not _fits(source, target, langs):
        if not _fits(target, source or "en", langs):
            raise TermnmtError(f"translates {source or 'its source'} into {target}, not {langs}", path)
        pairs, source, target = [pair[::-1] for pair in pairs], target, source
    if langs and target and with_script(target) != with_script(langs.target):
        logger.warning("%s: is in %s, which may be another script than that of %s.", path, target, langs)
    if left_out:
        counts = ", ".join(f"{count:,} {state}" for state, count in sorted(left_out.items()))
        logger.info("%s: left out %s.", path, counts)
    # Gettext's source language is English unless the file says otherwise.
    stated = Langs(with_script(source or "en"), with_script(target)) if target else None
    return BilingualFile(pairs, langs or stated, left_out)


def _fits(source: str | None, target: str | None, langs: Langs) -> bool:
    return all(not tag or closest_tag(wanted, [tag]) for tag, wanted in zip((source, target), langs))


def with_script(language: str) -> str:
    """Without its region, but `zh_TW` for Traditional Chinese."""
    return "zh_TW" if closest_tag(language, ["zh_CN", "zh_Hant"]) == "zh_Hant" else base_language(language)
