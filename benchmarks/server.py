"""The server on loopback: throughput, latency, and a long run with malformed and abandoned requests."""

import asyncio
import json
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx2

from common import arguments, print_table, trained
from termnmt import Glossary, Translator
from termnmt.runtime import tune_process

CLIENTS, DOCUMENT_LINES, LONE_LINES = 32, 2000, 100
MALFORMED = [
    b"{",
    b"\xff\xfe",
    b'{"text": 5}',
    b'{"text": "a", "langs": "xx-yy"}',
    b'{"text": "a", "terms": [1]}',
]


class Client:
    """One connection. A full HTTP library would take much of the time that is being measured."""

    def __init__(self, port: int) -> None:
        self._port = port

    async def __aenter__(self) -> "Client":
        self._reader, self._writer = await asyncio.open_connection("127.0.0.1", self._port)
        return self

    async def __aexit__(self, *error: object) -> None:
        self._writer.close()

    def send(self, path: str, body: Any, missing_bytes: int = 0) -> None:
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        head = (
            f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(data) + missing_bytes}\r\n\r\n"
        )
        self._writer.write(head.encode() + data)

    async def ask(self, path: str, body: Any) -> tuple[int, Any]:
        self.send(path, body)
        head = await self._reader.readuntil(b"\r\n\r\n")
        [size] = re.findall(rb"content-length: (\d+)", head)
        return int(head.split()[1]), json.loads(await self._reader.readexactly(int(size)))

    async def seconds_for(self, line: str) -> float:
        started = time.perf_counter()
        status, answer = await self.ask("/v2/translate", {"text": [line], "target_lang": "ZH"})
        assert status == 200, answer
        return time.perf_counter() - started


@contextmanager
def server(model: Path, terms: Path) -> Iterator[tuple[int, int]]:
    """Its port and its process ID."""
    with tempfile.TemporaryDirectory() as store:
        options = ["-q", "--model", model, "--terms", terms, "--port", 0, "--store", store]
        command = [sys.executable, "-m", "termnmt_cli", "serve", *map(str, options)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as process:
            try:
                assert process.stdout
                yield int(process.stdout.readline().rpartition(":")[2]), process.pid
            finally:
                process.terminate()


def megabytes(pid: int) -> float:
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(pid)])) / 1024


async def lines_a_second(port: int, lines: Sequence[str]) -> float:
    async def work() -> None:
        async with Client(port) as client:
            for line in left:
                await client.seconds_for(line)

    left, started = iter(lines), time.perf_counter()
    await asyncio.gather(*(work() for _ in range(CLIENTS)))
    return len(lines) / (time.perf_counter() - started)


async def alone(
    port: int, lines: Sequence[str], translator: Translator, terms: Glossary
) -> tuple[float, float]:
    """The median seconds of the Python call, and the median that a request takes longer for the same line."""
    calls, extra = [], []
    async with Client(port) as client:
        for line in lines:
            started = time.perf_counter()
            translator.translate([line], terms)
            calls.append(time.perf_counter() - started)
            extra.append(await client.seconds_for(line) - calls[-1])
    return statistics.median(calls), statistics.median(extra)


async def beside_document(port: int, lines: Sequence[str], document: Sequence[str]) -> list[float]:
    """The seconds for each line that one client sends, one after another, until the document is done."""

    async def translate_document() -> None:
        async with httpx2.AsyncClient(base_url=f"http://127.0.0.1:{port}", trust_env=False) as http:
            file = {"file": ("manual.txt", "\n".join(document).encode())}
            job = (await http.post("/v2/document?target_lang=ZH", files=file)).json()
            path = f"/v2/document/{job['document_id']}"
            started.set()
            while (await http.post(path, json=job)).json()["status"] in ("queued", "translating"):
                pass
            (await http.post(f"{path}/result", json=job)).raise_for_status()

    started = asyncio.Event()
    task, seconds = asyncio.create_task(translate_document()), []
    await started.wait()
    async with Client(port) as client:
        while not task.done():
            seconds.append(await client.seconds_for(lines[len(seconds) % len(lines)]))
    await task
    return seconds


async def long_run(
    port: int, pid: int, lines: Sequence[str], requests: int
) -> tuple[Counter[str], list[float]]:
    """What became of the requests, and the server's memory after each quarter of them."""
    outcomes, memory, rng, numbers = Counter[str](), [], random.Random(1), iter(range(1, requests + 1))

    async def outcome(client: Client, number: int) -> str:
        line, draw = f"{rng.choice(lines)} ({number})", rng.random()
        if draw < 0.05:
            async with Client(port) as leaving:  # before the answer, or in the middle of the body
                leaving.send("/api/translate", {"text": line}, missing_bytes=number % 2)
            return "abandoned"
        status, answer = await client.ask(
            "/api/translate", rng.choice(MALFORMED) if draw < 0.1 else {"text": line}
        )
        if status != 200 or draw < 0.1:
            return f"{status} to a {'malformed' if draw < 0.1 else 'sound'} request"
        [result] = answer["translations"]
        is_own = result["source"] == line and str(number) in result["text"].replace(",", "")
        return "own answer" if is_own else "WRONG answer"

    async def work() -> None:
        async with Client(port) as client:
            for number in numbers:
                outcomes.update([await outcome(client, number)])
                if number % (requests // 4) == 0:
                    memory.append(megabytes(pid))

    await asyncio.gather(*(work() for _ in range(CLIENTS)))
    return outcomes, memory


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--model", type=Path, help="an en-zh model, in place of the one that is trained")
    parser.add_argument("--requests", type=int, default=20_000, help="of the long run")
    args = parser.parse_args()
    tune_process()
    model = args.model or trained(args.data, args.work, "contest")[0]
    files = [args.data / "contest" / name for name in ("dev_en.txt", "test_en.txt", "train.txt")]
    rows = (line.partition("\t")[0] for file in files for line in file.read_text("utf-8").splitlines())
    lines = list(dict.fromkeys(rows))[:DOCUMENT_LINES]
    terms = Path(__file__).parents[1] / "dictionaries" / "medical.en-zh.tsv"
    translator, glossary = Translator.load(model), Glossary.load(terms)
    translator.translate(lines[:200], glossary)
    started = time.perf_counter()
    translator.translate(lines, glossary)
    direct = len(lines) / (time.perf_counter() - started)

    with server(model, terms) as (port, pid):
        asyncio.run(lines_a_second(port, lines[:200]))
        served = asyncio.run(lines_a_second(port, lines))
        call, extra = asyncio.run(alone(port, lines[:LONE_LINES], translator, glossary))
        beside = asyncio.run(beside_document(port, lines[:LONE_LINES], lines))
        short = sorted(lines, key=len)[: len(lines) // 4]
        outcomes, memory = asyncio.run(long_run(port, pid, short, args.requests))

    slow = statistics.quantiles(beside, n=20, method="inclusive")[-1]
    print_table(
        ["What", "Measured", "Target"],
        [
            [
                f"{CLIENTS} clients",
                f"{served:.0f} lines/s, {served / direct:.0%} of {direct:.0f}",
                "50% or more",
            ],
            ["One line alone", f"{extra * 1e3:.1f} ms over {call * 1e3:.1f} ms", "at most 10 ms over"],
            ["One line beside a document", f"p95 {slow * 1e3:.0f} ms, of {len(beside)}", "under 250 ms"],
            [
                f"{args.requests:,} requests",
                ", ".join(f"{n:,} {kind}" for kind, n in outcomes.most_common()),
                "no 5xx, no wrong answer",
            ],
            ["Memory after each quarter", ", ".join(f"{size:.0f}" for size in memory) + " MB", "flat"],
        ],
    )


if __name__ == "__main__":
    main()
