import io
import logging
import os
import sys

import pytest

from termnmt.errors import TermnmtError
from termnmt_cli import console


def test_quiet_keeps_only_warnings(capsys, caplog):
    for level in (logging.INFO, logging.WARNING):
        caplog.set_level(level, "termnmt")
        console.say("said")
        console.warn("warned")
    assert capsys.readouterr().err == "said\nWarning: warned\nWarning: warned\n"


def test_a_missing_file_fails_at_the_call(tmp_path):
    with pytest.raises(TermnmtError, match="cannot be read"):
        console.input_chunks(tmp_path / "absent.txt", None)


def test_a_piped_line_is_read_before_the_pipe_closes(monkeypatch):
    reading, writing = os.pipe()
    with open(reading, encoding="utf-8") as stdin, open(writing, "wb", buffering=0) as pipe:
        monkeypatch.setattr(sys, "stdin", stdin)
        pipe.write(b"one\r\ntw")
        assert next(iter(console.input_chunks(None, None))) == ["one"]


def test_a_pipe_gets_each_line_before_the_next_is_made(monkeypatch):
    class Pipe(io.BytesIO):
        def seekable(self):
            return False

    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(pipe := Pipe(), newline="\n"))
    console.emit((str(len(pipe.getvalue())) for _ in range(3)), None)
    assert pipe.getvalue() == b"0\n2\n4\n"


def test_redirection_cannot_make_an_input_the_output(tmp_path, monkeypatch):
    path = tmp_path / "a.txt"
    path.write_bytes(b"one\n")
    with path.open(encoding="utf-8") as stdin, path.open("a", encoding="utf-8") as stdout:
        monkeypatch.setattr(sys, "stdin", stdin)
        monkeypatch.setattr(sys, "stdout", stdout)
        for file in (path, None):
            with pytest.raises(TermnmtError, match="also the output"):
                console.input_chunks(file, None)
        with pytest.raises(TermnmtError, match="also an input"):
            console.emit(["two"], path)
    assert path.read_bytes() == b"one\n"


def test_messages_spell_out_control_characters(capsys):
    console.warn("a\x1b[2J\rb\x9b\tc\nd")
    assert capsys.readouterr().err == "Warning: a\\x1b[2J\\x0db\\x9b\tc\nd\n"
