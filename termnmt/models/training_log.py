"""The log of the run that trained a model: one JSON object a line."""

from collections.abc import Sequence

import msgspec

from termnmt.errors import StrPath, TermnmtError

LOG_FILE = "log.jsonl"


class LogRecord(msgspec.Struct):
    seconds: float
    step: int | None = None
    epoch: float | None = None
    loss: float | None = None
    tokens_per_second: float | None = None
    dev_bleu: float | None = None
    dev_loss: float | None = None


def encode_log(records: Sequence[LogRecord]) -> bytes:
    return msgspec.json.Encoder().encode_lines(records)


def decode_log(content: bytes, path: StrPath) -> list[LogRecord]:
    """The records in `content`, but for an unfinished last line. `path` is named in errors."""
    records, decoder = [], msgspec.json.Decoder(LogRecord)
    for number, line in enumerate(content.splitlines(keepends=True), 1):
        try:
            records.append(decoder.decode(line))
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            if line.strip() and line.endswith(b"\n"):
                raise TermnmtError(f"not a training record ({error})", path, number) from None
    return records
