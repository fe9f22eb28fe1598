"""Decides which glossaries and memories are for which of a server's language pairs."""

import re
from collections.abc import Callable, Sequence
from itertools import combinations, islice
from pathlib import Path

import regex

from termnmt.errors import TermnmtError
from termnmt.language.codes import script_share, uses_latin
from termnmt.language.pairs import Langs, langs_of_file

Sample = list[tuple[str, str]]  # a file's first sources and targets

_PREFIX = re.compile(r"([a-z]{2,3}\w{0,10}-[a-z]{2,3}\w{0,10})=(.+)", re.DOTALL)
_NOT_LATIN = regex.compile(r"[^\P{L}\p{Latin}\p{Common}]")
_SAMPLE_ROWS = 200


def files_by_pair(
    names: Sequence[str], pairs: Sequence[Langs], read: Callable[[Path, Langs], Sample]
) -> dict[Langs, list[Path]]:
    """`en-zh=terms.tsv` is for that pair. Any other file is for each pair whose languages it holds."""
    files: dict[Langs, list[Path]] = {langs: [] for langs in pairs}
    for name in names:
        if (prefix := _PREFIX.fullmatch(name)) and not Path(name).exists():
            path, found = Path(prefix[2]), [Langs.parse(prefix[1])]
            if found[0] not in pairs:
                raise TermnmtError(f"no model translates {found[0]}", path)
        else:
            path = Path(name)
            found = _pairs_in(path, pairs, read) if pairs[1:] else list(pairs)
        for langs in found:
            files[langs].append(path)
    return files


def _pairs_in(path: Path, pairs: Sequence[Langs], read: Callable[[Path, Langs], Sample]) -> list[Langs]:
    samples, errors = {}, []
    for langs in pairs:
        try:
            samples[langs] = list(islice(read(path, langs), _SAMPLE_ROWS))
        except TermnmtError as error:
            errors.append(error)
    if not samples:
        raise errors[0]
    found = [langs for langs, rows in samples.items() if all(map(_has_script, zip(*rows), langs))]
    # A file that does not name its languages gives the same rows whatever the pair.
    if any(samples[one] == samples[other] for one, other in combinations(found, 2)):
        found = [langs for langs in found if langs == langs_of_file(path)]
    if not found:
        raise TermnmtError(f"say which pair it is for, as in {pairs[0]}={path}", path)
    return found


def _has_script(texts: Sequence[str], language: str) -> bool:
    if uses_latin(language):
        return sum(bool(_NOT_LATIN.search(text)) for text in texts) < len(texts) / 2
    return script_share(texts, language) > 0.3
