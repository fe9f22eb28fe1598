"""The engine: one conversation with the model for each segment, several at a time."""

import asyncio
import logging
import math
import threading
from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import NamedTuple, cast

from termnmt.config import TranslateOptions
from termnmt.engines.chat.client import Connection, Endpoint, Message
from termnmt.engines.chat.markup import MarkedSegment, Restored
from termnmt.engines.chat.prompt import MUST_HOLD, Prompt, faults_of
from termnmt.engines.chat.reply import REASONING_START, NoTranslation, translation_in, without_reasoning
from termnmt.engines.protocol import Alignment, Attempt, Candidate, Segment, Verdict
from termnmt.errors import StrPath, TermnmtError
from termnmt.language.pairs import Langs
from termnmt.language.wording import counted

logger = logging.getLogger(__name__)

CONCURRENCY, TIMEOUT = 4, 120.0
_MOST_CONCURRENT = 256
_ATTEMPTS = 3  # at a segment's requirements
_TRIES = 3  # within an attempt, to get a reply that is a translation
_RETRY_TEMPERATURE = 0.4  # the first request is greedy; a greedy retry tends to repeat its mistake
_CLAUSE_SIZE, _SEGMENT_SIZE = 1000, 2000  # characters
_LONGEST_SHOWN = 2000  # characters of a reply that was no translation
_SPARE_TOKENS = 50
_MOST_GROWTH = 2  # characters of a translation for each byte of its source
_POLL_SECONDS = 0.05


class _Trace(NamedTuple):
    marked: MarkedSegment
    reply: str  # with its markers
    restored: Restored


class ChatEngine:
    reads_tags = True

    def __init__(
        self,
        model: str,
        endpoint: str,
        langs: str | Langs | None,
        prompt: StrPath | None = None,
        concurrency: int | None = None,
        timeout: float | None = None,
    ) -> None:
        """Sends nothing yet. The parameters are those of `Translator.load`."""
        if not langs:
            raise TermnmtError("a language model needs a pair of languages, as in `langs='en-zh'`")
        self._concurrency = CONCURRENCY if concurrency is None else concurrency
        if not 1 <= self._concurrency <= _MOST_CONCURRENT:
            raise TermnmtError(f"`concurrency=` takes a number from 1 to {_MOST_CONCURRENT}")
        if timeout is not None and not 0 < timeout < math.inf:
            raise TermnmtError("`timeout=` takes a number of seconds above 0")
        self.langs = Langs.parse(langs)
        self._endpoint = Endpoint(endpoint, model, timeout or TIMEOUT)
        self._prompt = Prompt(prompt, self.langs)
        self._model_reasons = False

    def check_options(self, options: TranslateOptions) -> None:
        if options.nbest > 1:
            raise TermnmtError("a language model gives one translation, so `nbest=` must be 1")
        if options.strategy == "constrained":
            raise TermnmtError("an endpoint has no search to constrain; leave out `strategy=`")

    def size(self, text: str) -> int:
        return len(text)

    def size_limits(self, options: TranslateOptions) -> tuple[int, int]:
        return _CLAUSE_SIZE, _SEGMENT_SIZE

    def lacking(self, text: str) -> Collection[str]:
        return ()

    def knows(self, name: str) -> bool:
        return True

    def translate(
        self, attempts: Sequence[Attempt], options: TranslateOptions, check_cancelled: Callable[[], None]
    ) -> list[Iterable[Candidate]]:
        # The event loop gets a thread of its own, since the caller's may be running one, as in Jupyter.
        stop = threading.Event()
        with ThreadPoolExecutor(1) as thread:
            work = thread.submit(asyncio.run, self._translate(attempts, options, stop))
            try:
                while wait([work], _POLL_SECONDS).not_done:
                    check_cancelled()
            finally:
                stop.set()
        offers = work.result()
        # The warning quotes no text, which a server must not log. The issue `untranslated` names each line.
        if lost := sum(not (offer or attempt.rejected) for attempt, offer in zip(attempts, offers)):
            logger.warning(
                "The model gave no translation of %s in %d tries.", counted(lost, "sentence"), _TRIES
            )
        return offers

    def align(self, translated: Sequence[tuple[Segment, Candidate]]) -> list[Alignment | None]:
        traces = (cast(_Trace, candidate.trace) for _, candidate in translated)
        return [trace.marked.alignment(trace.restored) for trace in traces]

    def attention(self, segment: Segment, candidate: Candidate) -> Alignment | None:
        return None

    async def _translate(
        self, attempts: Sequence[Attempt], options: TranslateOptions, stop: threading.Event
    ) -> list[Iterable[Candidate]]:
        results: list[Iterable[Candidate]] = [()] * len(attempts)
        waiting = iter(enumerate(attempts))

        async def work(connection: Connection) -> None:
            for place, attempt in waiting:
                results[place] = await self._candidates(connection, attempt, options)

        async with self._endpoint.connect() as connection:
            tasks = {asyncio.create_task(work(connection)) for _ in attempts[: self._concurrency]}
            running = set(tasks)
            try:
                while running and not stop.is_set():
                    done, running = await asyncio.wait(running, timeout=_POLL_SECONDS)
                    for task in done:
                        task.result()
            finally:
                for task in running:
                    task.cancel()
                await asyncio.gather(*tasks, return_exceptions=True)
        return results

    async def _candidates(
        self, connection: Connection, attempt: Attempt, options: TranslateOptions
    ) -> list[Candidate]:
        rejected = [verdicts[0] for verdicts in attempt.rejected]
        if len(rejected) >= _ATTEMPTS:
            return []
        marked = MarkedSegment(attempt.segment, hide_terms=options.strategy == "placeholder")
        candidate = await self._ask(connection, marked, rejected)
        return [candidate] if candidate else []

    async def _ask(
        self, connection: Connection, marked: MarkedSegment, rejected: Sequence[Verdict]
    ) -> Candidate | None:
        """Asks until a reply is a translation, and once more if that lost tags, which no later check sees."""
        messages = [_message("user", self._prompt.filled(marked))]
        for verdict in rejected:
            messages += self._correction(
                cast(_Trace, verdict.candidate.trace).reply, faults_of(verdict, marked)
            )
        found: list[_Trace] = []
        follow_up: list[Message] = []
        size = len(marked.text.encode(errors="replace"))
        limit = _SPARE_TOKENS + size  # a token holds at least a byte, so this stops little but a loop
        for tried in range(_TRIES):
            temperature = _RETRY_TEMPERATURE if tried or rejected else 0
            reply = await connection.complete(
                messages + follow_up, temperature, None if self._model_reasons else limit
            )
            if (
                reply.has_reasoning
                or REASONING_START.search(reply.text)
                or not (reply.is_complete or reply.text)
            ):
                self._model_reasons = True
            if not reply.is_complete:
                if len(reply.text) < _MOST_GROWTH * size:  # no loop, but a script that takes many tokens
                    limit *= 2
                continue
            try:
                text = translation_in(reply.text, marked, self.langs, self._prompt)
            except NoTranslation as error:
                shown = without_reasoning(reply.text).strip()  # whole or not at all: a model imitates a cut
                follow_up = self._correction(shown if 0 < len(shown) <= _LONGEST_SHOWN else "…", [str(error)])
                continue
            found.append(_Trace(marked, text, restored := marked.restore(text)))
            if not restored.lost or rejected or found[1:]:
                break
            follow_up = self._correction(text, [f"{MUST_HOLD} {tag}." for tag in restored.lost])
        if not found:
            return None
        best = min(found, key=lambda trace: len(trace.restored.lost))
        return Candidate(best.restored.text, spans=best.restored.spans, trace=best)

    def _correction(self, reply: str, faults: Sequence[str]) -> list[Message]:
        return [_message("assistant", reply), _message("user", self._prompt.correction(faults))]


def _message(role: str, text: str) -> Message:
    return {"role": role, "content": text.encode(errors="replace").decode()}
