"""Uploaded documents, which are translated in turn and kept in memory until they are fetched."""

import secrets
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from termnmt.documents.translation import Progress, TranslatedDocument
from termnmt.results import Issue
from termnmt.server import limits
from termnmt.server.refusal import Refusal, as_refusal

Work = Callable[[Progress], TranslatedDocument]


@dataclass
class DocumentJob:
    size: int  # in bytes
    id: str = field(default_factory=lambda: secrets.token_hex(16).upper())
    key: str = field(default_factory=lambda: secrets.token_hex(32).upper())
    started: float | None = None  # on the monotonic clock
    ended: float | None = None
    finished: threading.Event = field(default_factory=threading.Event)
    done: int = 0  # distinct texts
    total: int = 0
    characters: int = 0
    issues: list[tuple[int, Issue]] = field(default_factory=list)  # each with its line
    result: bytes = b""
    error: str | None = None

    @property
    def status(self) -> str:
        if self.ended is None:
            return "queued" if self.started is None else "translating"
        return "error" if self.error else "done"

    @property
    def seconds_remaining(self) -> int | None:
        if self.started is None or self.ended is not None or not self.done:
            return None
        return round((time.monotonic() - self.started) * (self.total - self.done) / self.done)


class DocumentQueue:
    def __init__(self) -> None:
        self._jobs: dict[str, DocumentJob] = {}
        self._lock = threading.Lock()
        self._thread = ThreadPoolExecutor(1, "termnmt-documents")

    def add(self, size: int, prepare: Callable[[], Work]) -> DocumentJob:
        """`prepare` reads the document, if there is room for it, and returns the work that is left."""
        job = DocumentJob(size)
        with self._lock:
            jobs = self._jobs.values()
            if sum(other.ended is None for other in jobs) >= limits.UNFINISHED_DOCUMENTS:
                raise Refusal(429, f"{limits.UNFINISHED_DOCUMENTS} documents are waiting; try again later")
            kept_bytes = size + sum(other.size for other in jobs)
            if len(jobs) >= limits.KEPT_DOCUMENTS or kept_bytes > limits.KEPT_DOCUMENT_BYTES:
                raise Refusal(429, "too many translated documents have not been fetched")
            self._jobs[job.id] = job
        try:
            self._thread.submit(_run, job, prepare())
        except BaseException:
            self.remove(job)
            raise
        return job

    def get(self, id: str, key: str) -> DocumentJob:
        job = self._jobs.get(id)
        if not job or not secrets.compare_digest(job.key.encode(), key.encode()):
            raise Refusal(
                404, "there is no document with this ID and key; it may have been fetched or expired"
            )
        return job

    def remove(self, job: DocumentJob) -> None:
        with self._lock:
            self._jobs.pop(job.id, None)

    def remove_older(self, seconds: float) -> int:
        """Delete the documents that were finished more than `seconds` ago, and count those left."""
        oldest = time.monotonic() - seconds
        with self._lock:
            self._jobs = {
                id: job for id, job in self._jobs.items() if job.ended is None or job.ended > oldest
            }
            return len(self._jobs)

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)


def _run(job: DocumentJob, work: Work) -> None:
    def show(done: int, total: int) -> None:
        job.done, job.total = done, total

    job.started = time.monotonic()
    try:
        document = work(show)
        job.result = document.data
        job.characters = sum(len(unit.translation.source) for unit in document.units)
        job.issues = [(unit.line, issue) for unit in document.units for issue in unit.translation.issues]
    except Exception as error:
        job.error = str(as_refusal(error))
    job.size, job.ended = len(job.result), time.monotonic()
    job.finished.set()
