"""Reading one file of a translation memory."""

import logging
from collections import Counter

from termnmt.errors import StrPath, TermnmtError
from termnmt.language.codes import script_share, uses_latin
from termnmt.language.pairs import Langs
from termnmt.text.bilingual import BilingualFile, is_bilingual_file, read_bilingual
from termnmt.text.parallel import Pair, read_corpus

logger = logging.getLogger(__name__)

_SAMPLE_PAIRS = 500
_FEWEST_LETTERS, _LEAST_SCRIPT_SHARE = 20, 0.05


def read_memory_file(path: StrPath, langs: Langs | None, encoding: str | None) -> BilingualFile:
    """A TMX, PO or XLIFF file keeps its inline codes, and may be without any translation as yet."""
    if is_bilingual_file(path):
        found = read_bilingual(path, langs, encoding)
        if not found.pairs:
            logger.warning("%s: holds no reviewed translation.", path)
    else:
        corpus = read_corpus(path, langs, encoding)
        found = BilingualFile(corpus.pairs, corpus.langs, Counter())
    if found.langs:
        _check_scripts(found.pairs, found.langs, path)
    return found


def _check_scripts(pairs: list[Pair], langs: Langs, path: StrPath) -> None:
    """A file need not name its languages, and its text would go straight into the output."""
    sample = pairs[:: len(pairs) // _SAMPLE_PAIRS + 1]
    letters = [char for _, target in sample for char in target[:200] if char.isalpha()]
    least = 0.5 if uses_latin(langs.target) else _LEAST_SCRIPT_SHARE  # code is in Latin letters anywhere
    if len(letters) >= _FEWEST_LETTERS and script_share(letters, langs.target) < least:
        raise TermnmtError(f"is no memory for {langs}: its translations are not in {langs.target}", path)
