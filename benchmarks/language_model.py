"""The chat engine: its gain from concurrency, and with --endpoint the guarantee under a real model."""

import json
import re
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Any
from unittest.mock import patch

from common import arguments, print_table
from termnmt import Translator, evaluate
from termnmt.engines.chat.client import Connection
from termnmt.engines.chat.engine import ChatEngine
from termnmt.text.files import read_lines

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from chat_server import chat_server

_LINES, _TIMED_LINES, _DELAY = 50, 160, 0.2
_MARKUP = re.compile(r"</?b>|</?t\d+>")


def concurrency() -> None:
    lines, seconds = [f"Room {number} is free." for number in range(_TIMED_LINES)], {}
    with chat_server(
        lambda asked: time.sleep(_DELAY) or f"Raum {asked.source.split()[1]} ist frei."
    ) as server:
        for count in 1, 16:
            translator = Translator.load("m", langs="en-de", endpoint=server.url, concurrency=count)
            translator.translate(lines[:1])
            started = time.monotonic()
            translator.translate(lines)
            seconds[count] = time.monotonic() - started
    print(f"Singly {seconds[1]:.1f} s, 16 at once {seconds[16]:.1f} s: {seconds[1] / seconds[16]:.1f}×.\n")


def with_a_tag(line: str, terms: dict[str, str]) -> str:
    """Its longest word outside the terms in bold."""
    words = [
        w
        for w in re.finditer(r"[A-Za-z]+", line)
        if not any(t.lower() in w[0].lower() or w[0].lower() in t.lower() for t in terms)
    ]
    word = max(words or re.finditer(r"\w+", line), key=lambda word: len(word[0]))
    return f"{line[: word.start()]}<b>{word[0]}</b>{line[word.end() :]}"


def _is_in(segment: str, line: str) -> bool:
    """A segment has placeholders, and a heading's capitals are lowered in it."""
    return all(part in line.lower() for part in re.split(r"<x\d+/>", segment.lower()))


def guarantee(data: Path, work: Path, endpoint: str, model: str) -> None:
    """On the shortest lines that have terms. The translations are left in `work`, to be read."""
    records = [
        record
        for line in read_lines(data / "wmt25-en-de/dev.jsonl")
        if (record := json.loads(line))["proper"]
    ]
    records = sorted(records, key=lambda record: len(record["en"]))
    plain, references, terms = (
        [record[key] for record in records[:_LINES]] for key in ("en", "de", "proper")
    )
    requests, answered, aligned = Counter[str](), set[str](), set[str]()  # by a segment's text
    complete = Connection.complete

    def counted(connection: Connection, messages: list[dict[str, str]], *settings: Any) -> Any:
        requests[
            _MARKUP.sub("", messages[0]["content"].rpartition("<source>")[2].removesuffix("</source>"))
        ] += 1
        return complete(connection, messages, *settings)

    class Watched(ChatEngine):
        def translate(self, attempts: Any, *settings: Any) -> Any:
            offers = super().translate(attempts, *settings)
            answered.update(attempt.segment.text for attempt, offer in zip(attempts, offers) if offer)
            return offers

        def align(self, translated: Any) -> Any:
            found = super().align(translated)
            aligned.update(segment.text for (segment, _), one in zip(translated, found) if one)
            return found

    with patch.object(Connection, "complete", counted):
        translator = Translator(Watched(model, endpoint, "en-de", concurrency=_LINES, timeout=1200))
        results = translator.translate(list(map(with_a_tag, plain, terms)), terms)
    work.mkdir(parents=True, exist_ok=True)
    pairs = (f"{line}\t{result.text}\n" for line, result in zip(plain, results))
    (work / "language-model.tsv").write_text("".join(pairs), "utf-8")
    placed, tags = [0] * 4, [0] * 4  # at once, after a retry, by repair, in a line left untranslated
    for line, result in zip(plain, results):
        own = [n for text, n in requests.items() if _is_in(text, line)]
        stage = int(max(own, default=0) > 1)
        if not any(_is_in(text, line) for text in answered):
            placed[3], tags[3] = placed[3] + len(result.terms), tags[3] + 1
            continue
        for term in result.terms:
            placed[stage if term.status == "placed" else 2] += 1
        is_repaired = any(issue.kind in ("inserted", "removed") for issue in result.issues)  # moves the tags
        tags[stage if any(_is_in(text, line) for text in aligned) and not is_repaired else 2] += 1
    texts = [_MARKUP.sub("", result.text) for result in results]
    scores = evaluate(texts, references, plain, terms, langs="en-de")
    whole = sum(
        bool(re.fullmatch("(?:(?!</?b>).)*<b>(?:(?!</?b>).)+</b>(?:(?!</?b>).)*", result.text))
        for result in results
    ) / len(results)
    rows = [
        [name, sum(counts), f"{share:.0%}", *(f"{count / sum(counts):.0%}" for count in counts)]
        for name, share, counts in (("Terms", scores.term_accuracy_any_form, placed), ("Tags", whole, tags))
    ]
    print_table(
        [model, "Count", "In the output", "At once", "After a retry", "By repair", "Untranslated"], rows
    )
    print(f"BLEU {scores.bleu:.1f}; {requests.total()} requests.")
    print(f"The model translated {len(answered)} of {len(requests)} segments.")
    print(Counter(issue.kind for result in results for issue in result.issues))


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--endpoint", help="a chat server's address")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="its model")
    given = parser.parse_args()
    guarantee(given.data, given.work, given.endpoint, given.model) if given.endpoint else concurrency()
