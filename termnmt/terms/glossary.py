"""A glossary, and the terms that it requires in each line's translation."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import count
from typing import Any, TypeVar

from termnmt.errors import StrPath, TermnmtError
from termnmt.language.pairs import Langs, language_of_text
from termnmt.language.verbatim import Protection
from termnmt.language.wording import counted
from termnmt.language.words import TOKEN
from termnmt.terms.entry import Entry
from termnmt.terms.formats import entries_from_mapping, read_glossary, write_glossary
from termnmt.terms.matcher import Matcher, Matches
from termnmt.terms.protected import DEFAULT
from termnmt.terms.requirement import Requirement
from termnmt.text import limits

_MOST_PARTS = 8  # words of a term that may be terms of their own

T = TypeVar("T")
TermMapping = Mapping[str, Any]


class Glossary:
    """Entries with distinct sources. Repeated sources merge into one entry with several targets.

    With `ignore_case`, names and acronyms match lower-case text too. Without `lemmas`, inflected
    forms in the source do not match.
    """

    def __init__(
        self, entries: Iterable[Entry] | TermMapping = (), *, ignore_case: bool = False, lemmas: bool = True
    ) -> None:
        self.entries = _merged(entries_from_mapping(entries) if isinstance(entries, Mapping) else entries)
        self.ignore_case, self.lemmas = ignore_case, lemmas
        self.untranslated = 0  # rows of its files that were skipped for having no target
        self._langs: Langs | None = None  # for matching that is not told them
        self._matchers: dict[Langs, Matcher] = {}

    @classmethod
    def load(
        cls,
        *paths: StrPath,
        langs: str | Langs | None = None,
        columns: tuple[str, str] | None = None,
        encoding: str | None = None,
        ignore_case: bool = False,
        lemmas: bool = True,
    ) -> "Glossary":
        """Read one or more files. Where two have the same source, the later file wins.

        `langs`, such as "en-zh", or `columns`, by header or by number from 1, choose the source and target.
        The `encoding` is detected unless it is given. `ignore_case` and `lemmas` are as for the class.
        """
        glossary = cls(ignore_case=ignore_case, lemmas=lemmas)
        glossary._langs = Langs.parse(langs) if langs else None
        for path in paths:
            file = read_glossary(path, glossary._langs, columns, encoding)
            glossary.entries |= _merged(file.entries, path)
            limits.check_entries(len(glossary), path)
            glossary.untranslated += file.untranslated
        return glossary

    def save(self, path: StrPath, langs: str | Langs | None = None) -> None:
        write_glossary(self, path, Langs.parse(langs) if langs else None)

    def with_entries(self, entries: Iterable[Entry]) -> "Glossary":
        """Other entries under the same matching rules."""
        glossary = Glossary(entries, ignore_case=self.ignore_case, lemmas=self.lemmas)
        glossary._langs = self._langs
        return glossary

    def __len__(self) -> int:
        return len(self.entries)

    def __iter__(self) -> Iterator[Entry]:
        return iter(self.entries.values())

    def guess_langs(self) -> Langs:
        """By script, for matching where no model states the languages. English stands for the rest."""
        sample = list(self)[:: len(self) // 500 + 1]
        source = language_of_text([entry.source for entry in sample])
        return Langs(source or "en", language_of_text([t for entry in sample for t in entry.targets]) or "en")

    def matcher(self, langs: str | Langs | None = None) -> Matcher:
        if langs:
            pair = Langs.parse(langs)
        else:
            pair = self._langs = self._langs or self.guess_langs()
        if pair not in self._matchers:
            self._matchers[pair] = Matcher(list(self), pair, ignore_case=self.ignore_case, lemmas=self.lemmas)
        return self._matchers[pair]

    def match(self, line: str, langs: str | Langs | None = None) -> list[Requirement]:
        """The terms in `line`, in order."""
        return [found for found in self.matcher(langs).match(line).requirements if found.kind == "term"]


# A glossary or dict is matched against every line; a list gives each line its own required terms.
Terms = Glossary | TermMapping | Sequence[TermMapping | None] | None


def match_lines(
    lines: Sequence[str],
    terms: Terms,
    langs: Langs,
    name: StrPath | None = None,
    protection: Protection = DEFAULT,
) -> Iterator[Matches]:
    """`name` is the file that errors point to."""
    if isinstance(lines, str | Iterator):
        raise TermnmtError("pass a list of lines, not one string, an open file or a generator")
    for number, line in enumerate(lines, 1):
        if not isinstance(line, str):
            raise TermnmtError(f"line {number} is {type(line).__name__}, not text")
    if terms is None or isinstance(terms, Glossary | Mapping):
        return map(
            numbered(partial(as_glossary(terms).matcher(langs).match, protection=protection), name), lines
        )
    if not isinstance(terms, list | tuple):
        raise TermnmtError("terms must be a Glossary, a dict or a list of dicts; Glossary.load reads a file")
    if len(terms) != len(lines):
        raise TermnmtError(f"got {counted(len(lines), 'line')} but {counted(len(terms), 'set')} of terms")
    return map(
        numbered(lambda line, own: match_own_terms(line, own or {}, langs, None, protection), name),
        lines,
        terms,
    )


def numbered(match: Callable[..., T], name: StrPath | None) -> Callable[..., T]:
    """`match`, to be called once for each line of the file `name`, with the place added to its errors."""
    numbers = count(1)

    def match_next(*line: Any) -> T:
        number = next(numbers)
        try:
            return match(*line)
        except TermnmtError as error:
            raise TermnmtError(str(error) if name else f"line {number}: {error}", name, number) from None

    return match_next


def as_glossary(terms: Glossary | TermMapping | None) -> Glossary:
    return terms if isinstance(terms, Glossary) else Glossary(terms or {})


def match_own_terms(
    line: str,
    own: TermMapping,
    langs: Langs,
    shared: Callable[[str], Matches] | None = None,
    protection: Protection = DEFAULT,
) -> Matches:
    """The line's `own` terms, required even if not found, and those of `shared` that fit between."""
    entries = list(Glossary(entries_from_mapping(own)))
    found = Matcher(entries, langs, segment_words=False).match(line, protection).requirements
    if unseen := _unseen(entries, found):  # they are required anyway, so a loose match will do
        loose = Matcher(unseen, langs, ignore_case=True, any_inflection=True, segment_words=False)
        found = _with_terms_between(found, loose.match(line, protection).requirements)
        unseen = _unseen(unseen, found)
    others = shared(line) if shared else Matches([])
    found = _with_terms_between(found, others.requirements)
    found += [
        Requirement(e.source, None, None, e.targets, e.forbidden, soft=e.soft, entry=e.source) for e in unseen
    ]
    limits.check_terms(sum(r.kind == "term" for r in found))
    return Matches(found, others.near_misses)


def _unseen(entries: list[Entry], found: list[Requirement]) -> list[Entry]:
    """An entry that repeats a found one in another case, or is a part of one, is not required again."""
    seen = {requirement.entry for requirement in found}
    alike = {(entry.source.casefold(), entry.targets) for entry in entries if entry.source in seen}
    alike |= {
        (word.casefold(), (part,))
        for r in found
        if r.is_term and " " in r.source
        for word in r.source.split()[:_MOST_PARTS]
        for part in r.targets[0].split()[:_MOST_PARTS]
    }
    return [entry for entry in entries if (entry.source.casefold(), entry.targets) not in alike]


def _with_terms_between(found: list[Requirement], others: list[Requirement]) -> list[Requirement]:
    """`found`, and the terms of `others` that overlap none of its terms. They may hold its protected text."""

    def places(requirements: Iterable[Requirement]) -> set[int]:
        return {place for r in requirements if r.is_term and r.span for place in range(*r.span)}

    taken = places(found)
    added = [r for r in others if r.kind == "term" and taken.isdisjoint(range(r.start or 0, r.end or 0))]
    taken = places(added)
    kept = [r for r in found if r.kind == "term" or r.start not in taken]
    return sorted(kept + added, key=lambda requirement: requirement.start or 0)


def _merged(entries: Iterable[Entry], path: StrPath | None = None) -> dict[str, Entry]:
    merged: dict[str, Entry] = {}
    repeats: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        for text in (entry.source, *entry.targets, *entry.forbidden):
            if len(text) > limits.TERM_CHARACTERS or not (text.isprintable() and text.strip()):
                entry = _usable(entry, path)
                break
        if entry.source in merged:
            repeats[entry.source].append(entry)
        else:
            merged[entry.source] = entry
    limits.check_entries(len(merged), path)
    for source, later in repeats.items():
        rows = [merged[source], *later]
        merged[source] = rows[0]._replace(
            targets=tuple(dict.fromkeys(target for row in rows for target in row.targets)),
            forbidden=tuple(dict.fromkeys(banned for row in rows for banned in row.forbidden)),
            soft=all(row.soft for row in rows),
        )
    return merged


def _usable(entry: Entry, path: StrPath | None) -> Entry:
    """With targets on one line: a line break would shift every later line of the output."""
    texts = entry.source, *entry.targets, *entry.forbidden
    if max(map(len, texts)) > limits.TERM_CHARACTERS:
        problem = f"has a term of more than {limits.TERM_CHARACTERS:,} characters"
        raise TermnmtError(f"the glossary entry {entry.source[:40]!r} {problem}", path, entry.line)
    if not all(map(TOKEN.search, texts)):
        raise TermnmtError(f"the glossary entry {entry.source!r} has an empty term", path, entry.line)
    return entry._replace(targets=tuple(" ".join(target.splitlines()).strip() for target in entry.targets))
