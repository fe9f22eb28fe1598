"""Reading one file of a translation memory."""

import logging
from collections import Counter

from termnmt.errors import StrPath, TermnmtError
from termnmt.language.codes import uses_latin
from termnmt.language.pairs import Langs
from termnmt.language.scripts import foreign_letter
from termnmt.text.bilingual import BilingualFile, is_bilingual_file, read_bilingual
from termnmt.text.parallel import Pair, read_corpus

logger = logging.getLogger(__name__)

_SAMPLE_PAIRS = 500
_FEWEST_LETTERS = 20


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
    foreign = sum(map(bool, map(foreign_letter(langs.target).match, letters)))
    most = 0.3 if uses_latin(langs.target) else 0.95  # code and names are in Latin letters in any language
    if len(letters) >= _FEWEST_LETTERS and foreign > most * len(letters):
        raise TermnmtError(f"is no memory for {langs}: its translations are not in {langs.target}", path)
