"""A glossary, and what it makes each line owe."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from termnmt.errors import StrPath, TermnmtError
from termnmt.terms.entry import Entry
from termnmt.terms.formats import entries_from_mapping, read_glossary, write_glossary
from termnmt.terms.matcher import Matcher, Matches
from termnmt.terms.requirement import Requirement
from termnmt.text.languages import Langs, language_of_text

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
        """Read one or more files. Where two have the same source, the later file wins."""
        glossary = cls(ignore_case=ignore_case, lemmas=lemmas)
        for path in paths:
            file = read_glossary(path, Langs.parse(langs) if langs else None, columns, encoding)
            glossary.entries |= _merged(file.entries)
            glossary.untranslated += file.untranslated
        return glossary

    def save(self, path: StrPath, langs: str | Langs | None = None) -> None:
        write_glossary(self, path, Langs.parse(langs) if langs else None)

    def with_entries(self, entries: Iterable[Entry]) -> "Glossary":
        """Other entries under the same matching rules."""
        return Glossary(entries, ignore_case=self.ignore_case, lemmas=self.lemmas)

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
        pair = Langs.parse(langs) if langs else next(iter(self._matchers), None) or self.guess_langs()
        if pair not in self._matchers:
            self._matchers[pair] = Matcher(list(self), pair, ignore_case=self.ignore_case, lemmas=self.lemmas)
        return self._matchers[pair]

    def match(self, line: str, langs: str | Langs | None = None) -> list[Requirement]:
        """The terms in `line`, in order."""
        return [found for found in self.matcher(langs).match(line).requirements if found.kind == "term"]


# A glossary or dict is matched against every line; a list gives each line the terms that it owes.
Terms = Glossary | TermMapping | Sequence[TermMapping | None] | None


def match_lines(lines: Sequence[str], terms: Terms, langs: Langs) -> Iterator[Matches]:
    if isinstance(lines, str):
        raise TermnmtError("pass a list of lines, not one string")
    if terms is None or isinstance(terms, Glossary | Mapping):
        return map(as_glossary(terms).matcher(langs).match, lines)
    if not isinstance(terms, list | tuple):
        raise TermnmtError("terms must be a Glossary, a dict or a list of dicts; Glossary.load reads a file")
    if len(terms) != len(lines):
        raise TermnmtError(f"there are {len(lines):,} lines but {len(terms):,} sets of terms")
    return (match_own_terms(line, own or {}, langs) for line, own in zip(lines, terms))


def as_glossary(terms: Glossary | TermMapping | None) -> Glossary:
    return terms if isinstance(terms, Glossary) else Glossary(terms or {})


def match_own_terms(
    line: str, own: TermMapping, langs: Langs, shared: Callable[[str], Matches] | None = None
) -> Matches:
    """The line's `own` terms, owed whether or not they are found, and those of `shared` that fit between."""
    entries = list(Glossary(own))
    matcher = Matcher(entries, langs, ignore_case=True, segment_words=False)
    found = matcher.match(line).requirements
    seen = {requirement.entry for requirement in found}
    taken = [requirement.span for requirement in found if requirement.span]
    others = shared(line) if shared else Matches([])
    for other in others.requirements:
        if other.kind == "term" and not any(other.overlaps(span) for span in taken):
            found.append(other)
    found.sort(key=lambda requirement: requirement.start or 0)
    found += [
        Requirement(e.source, None, None, e.targets, e.forbidden, soft=e.soft, entry=e.source)
        for e in entries
        if e.source not in seen
    ]
    return Matches(found, others.near_misses)


def _merged(entries: Iterable[Entry]) -> dict[str, Entry]:
    merged: dict[str, Entry] = {}
    for entry in entries:
        if not all(map(str.isprintable, entry.targets)):  # a line break would shift every later line
            entry = entry._replace(targets=tuple(" ".join(target.splitlines()) for target in entry.targets))
        if not (entry.source.strip(" \t\r\n\u200b\ufeff") and all(entry.targets) and all(entry.forbidden)):
            raise TermnmtError(f"the glossary entry {entry.source!r} has an empty term")
        if earlier := merged.get(entry.source):
            entry = earlier._replace(
                targets=tuple(dict.fromkeys(earlier.targets + entry.targets)),
                forbidden=tuple(dict.fromkeys(earlier.forbidden + entry.forbidden)),
                soft=earlier.soft and entry.soft,
            )
        merged[entry.source] = entry
    return merged
