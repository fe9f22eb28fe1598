"""Times an engine of `engines.py`, each run in a process of its own."""

import json
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from common import finish
from peers.environment import peer_python


class Timing(NamedTuple):
    seconds: float
    outputs: list[str]
    notes: dict[str, int]
    gigabytes: float
    settings: dict[str, Any]

    @property
    def speed(self) -> float:
        return len(self.outputs) / self.seconds


def timed(work: Path, engine: str, lines: list[str], **settings: Any) -> Timing:
    python = sys.executable if engine == "termnmt" else peer_python(work, "engines")
    job = work / "job.json"
    job.write_text(json.dumps({"engine": engine, "lines": lines, **settings}, default=str))
    with subprocess.Popen(
        [python, Path(__file__).with_name("engines.py"), job], stdout=subprocess.PIPE
    ) as process:
        output = process.stdout.read() if process.stdout else b""
        gigabytes = finish(process)
    if process.returncode:
        sys.exit(f"failed: {engine} with {settings}")
    return Timing(**json.loads(output), gigabytes=gigabytes, settings=settings)


def timed_termnmt(
    work: Path,
    lines: list[str],
    model: object,
    glossary: object = None,
    terms: Any = None,
    options: Any = None,
    **loading: Any,
) -> Timing:
    return timed(
        work, "termnmt", lines, model=model, glossary=glossary, terms=terms, options=options or {}, **loading
    )


def fastest(
    work: Path, engine: str, lines: list[str], choices: Iterable[dict[str, Any]], **settings: Any
) -> Timing:
    return min(
        (timed(work, engine, lines, **settings, **choice) for choice in choices), key=lambda run: run.seconds
    )
