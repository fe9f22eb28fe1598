"""The glossaries that clients upload, in an SQLite file. docs/server.md describes the format."""

import sqlite3
import uuid
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from termnmt.errors import StrPath, TermnmtError
from termnmt.language.pairs import Langs
from termnmt.server import limits
from termnmt.server.refusal import Refusal
from termnmt.terms.entry import Entry
from termnmt.text.outputs import writing

FORMAT = 1
FILE_NAME = "glossaries.sqlite"

Dictionaries = Mapping[Langs, Mapping[str, str]]  # for each pair, the target of each term

_TABLES = (
    "CREATE TABLE glossaries (id TEXT PRIMARY KEY, name TEXT NOT NULL, created TEXT NOT NULL)",
    """CREATE TABLE dictionaries (
        glossary TEXT NOT NULL REFERENCES glossaries ON DELETE CASCADE,
        source TEXT NOT NULL, target TEXT NOT NULL, size INTEGER NOT NULL, entries TEXT NOT NULL,
        PRIMARY KEY (glossary, source, target))""",
)


class StoredGlossary(NamedTuple):
    id: str
    name: str
    created: str  # ISO 8601, in UTC
    sizes: dict[Langs, int]  # the number of entries in each dictionary


class GlossaryStore:
    """Each change is one transaction, on disk before it returns. Threads and processes may share a store."""

    def __init__(self, folder: StrPath) -> None:
        self._path = Path(folder, FILE_NAME)
        with writing(folder):
            self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
            self._path.touch(0o600)
        try:
            with self._transaction(writes=True) as db:
                [version] = db.execute("PRAGMA user_version").fetchone()
                if version > FORMAT:
                    problem = f"has format {version}, but this termnmt reads up to {FORMAT}; upgrade termnmt"
                    raise TermnmtError(problem, self._path)
                for statement in () if version else (*_TABLES, f"PRAGMA user_version = {FORMAT}"):
                    db.execute(statement)
        except Refusal as error:
            raise TermnmtError(str(error), self._path) from None

    def all(self) -> list[StoredGlossary]:
        with self._transaction() as db:
            return [_found(db, id) for [id] in db.execute("SELECT id FROM glossaries ORDER BY rowid")]

    def get(self, id: str) -> StoredGlossary:
        with self._transaction() as db:
            return _found(db, id)

    def tsv(self, id: str, langs: Langs) -> str | None:
        """The entries of one dictionary; None if the glossary has none for `langs`."""
        with self._transaction() as db:
            _found(db, id)
            return _tsv(db, id, langs)

    def create(self, name: str, dictionaries: Dictionaries) -> StoredGlossary:
        id, now = str(uuid.uuid4()), datetime.now(UTC).isoformat(timespec="milliseconds")
        with self._transaction(writes=True) as db:
            if db.execute("SELECT count(*) FROM glossaries").fetchone()[0] >= limits.GLOSSARIES:
                raise Refusal(456, f"the store holds at most {limits.GLOSSARIES:,} glossaries; delete one")
            db.execute("INSERT INTO glossaries VALUES (?, ?, ?)", (id, name, now.replace("+00:00", "Z")))
            for langs, terms in dictionaries.items():
                _put(db, id, langs, terms)
            return _found(db, id)

    def update(self, id: str, name: str | None, dictionaries: Dictionaries, *, merge: bool) -> StoredGlossary:
        """Rename a glossary, and replace its dictionaries for those pairs or, with `merge`, add to them."""
        with self._transaction(writes=True) as db:
            old = _found(db, id)
            db.execute("UPDATE glossaries SET name = ? WHERE id = ?", (name or old.name, id))
            for langs, terms in dictionaries.items():
                kept = entries_of(_tsv(db, id, langs) or "") if merge else ()
                _put(db, id, langs, {entry.source: entry.targets[0] for entry in kept} | dict(terms))
            return _found(db, id)

    def delete(self, id: str, langs: Langs | None = None) -> None:
        """Delete a glossary, or only its dictionary for `langs`."""
        with self._transaction(writes=True) as db:
            sizes = _found(db, id).sizes
            if langs is None:
                db.execute("DELETE FROM glossaries WHERE id = ?", (id,))
            elif langs in sizes:
                db.execute(
                    "DELETE FROM dictionaries WHERE (glossary, source, target) = (?, ?, ?)", (id, *langs)
                )
            else:
                raise Refusal(404, f"the glossary has no dictionary for {langs}")

    @contextmanager
    def _transaction(self, writes: bool = False) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._path, timeout=30, isolation_level=None)) as db:
                db.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")
                db.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
                yield db
                db.commit()
        except sqlite3.DatabaseError as error:
            raise Refusal(503, f"the glossary store cannot be used ({error})") from None


@lru_cache(8)
def entries_of(tsv: str) -> tuple[Entry, ...]:
    """Of a dictionary as it is stored."""
    rows = (line.partition("\t") for line in tsv.split("\n") if line)
    return tuple(Entry(source, (target,)) for source, _, target in rows)


def _found(db: sqlite3.Connection, id: str) -> StoredGlossary:
    row = db.execute("SELECT name, created FROM glossaries WHERE id = ?", (id,)).fetchone()
    if not row:
        raise Refusal(404, "there is no such glossary")
    sizes = db.execute("SELECT source, target, size FROM dictionaries WHERE glossary = ?", (id,))
    return StoredGlossary(id, row[0], row[1], {Langs(source, target): n for source, target, n in sizes})


def _tsv(db: sqlite3.Connection, id: str, langs: Langs) -> str | None:
    query = "SELECT entries FROM dictionaries WHERE (glossary, source, target) = (?, ?, ?)"
    row = db.execute(query, (id, *langs)).fetchone()
    return row and row[0]


def _put(db: sqlite3.Connection, id: str, langs: Langs, terms: Mapping[str, str]) -> None:
    tsv = "\n".join(f"{source}\t{target}" for source, target in terms.items())
    if len(tsv.encode()) > limits.GLOSSARY_BYTES:
        raise Refusal(413, f"a dictionary holds at most {limits.GLOSSARY_BYTES >> 20} MB")
    db.execute("REPLACE INTO dictionaries VALUES (?, ?, ?, ?, ?)", (id, *langs, len(terms), tsv))
