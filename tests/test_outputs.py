"""No output destroys another file, or leaves one behind."""

import errno
import os
import signal
import stat
import subprocess
import sys
import time
from pathlib import Path

import pytest

from termnmt.errors import TermnmtError
from termnmt.text.outputs import check_outputs, replacing, write_lines
from termnmt.text.transaction import write_files, write_new_folder

pytestmark = pytest.mark.skipif(os.name == "nt", reason="links, modes and signals are those of POSIX")

COMMAND = [sys.executable, "-m", "termnmt_cli"]
MODEL = str(Path(__file__).parent / "format_2" / "transformer")


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in.txt").write_text("I see a cat.\n")


@pytest.mark.parametrize("name", ["/dev/fd/{}", "link"])
@pytest.mark.parametrize("mode", ["a", "w"])
def test_a_file_that_the_shell_opened_is_added_to(name, mode):
    with open("all.txt", mode) as file:
        print("before", file=file, flush=True)
        os.symlink(f"/dev/fd/{file.fileno()}", "link")
        write_lines(name.format(file.fileno()), ["new"])
        print("after", file=file)
    assert Path("all.txt").read_text() == "before\nnew\nafter\n"


def test_translating_to_dev_stdout_keeps_what_is_there():
    Path("all.txt").write_text("earlier\n")
    with open("all.txt", "a") as file:
        subprocess.run([*COMMAND, "translate", "in.txt", "--model", MODEL, "-o", "/dev/stdout"], stdout=file)
    assert Path("all.txt").read_text("utf-8") == "earlier\n我看见一只猫。\n"


@pytest.mark.parametrize("exists", [False, True])
def test_two_names_of_one_file_are_refused(tmp_path, exists):
    os.mkdir("sub")
    os.symlink("x.tsv", "link")
    os.symlink(".", "here")
    names = ["x.tsv", tmp_path / "x.tsv", "sub/../x.tsv", "link", "here/x.tsv"]
    if exists:
        Path("x.tsv").touch()
        os.link("x.tsv", "hard")
        names.append("hard")
    for name in names:
        with pytest.raises(TermnmtError, match=r"same file as x\.tsv"):
            check_outputs(["x.tsv", None, name])
    check_outputs(["x.tsv", "sub/x.tsv", os.devnull, os.devnull])


@pytest.mark.parametrize(
    "line",
    [
        "translate in.txt --model MODEL -o x.tsv --review {}/x.tsv",
        "evaluate in.txt --ref in.txt --sentences x.tsv --html {}/x.tsv",
        "submit in.txt --model MODEL -o x.txt",
    ],
)
def test_no_command_writes_two_outputs_to_one_file(run, tmp_path, line):
    os.symlink("x.txt", "x.txt.json")
    result = run(*(word.replace("MODEL", MODEL).format(tmp_path) for word in line.split()))
    assert result.exit_code == 1 and "each output needs its own" in result.stderr
    assert sorted(os.listdir()) == ["in.txt", "x.txt.json"]


@pytest.mark.parametrize("stream", ["stdout", "stderr"])
def test_a_redirected_stream_is_an_output_too(stream):
    Path("x.tsv").write_text("earlier\n")
    with open("x.tsv", "a") as file:
        command = [*COMMAND, "translate", "in.txt", "--model", MODEL, "--review", "x.tsv"]
        assert subprocess.run(command, **{stream: file}).returncode == 1
    assert Path("x.tsv").read_text().startswith("earlier\n")


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o755])
def test_a_replaced_file_keeps_its_mode_and_owner(mode):
    owner = (1234, 5678) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    os.chown("in.txt", *owner)
    os.chmod("in.txt", mode)
    os.utime("in.txt", (0, 0))
    with replacing("in.txt") as temporary:
        temporary.write_text("secret")
        assert not temporary.stat().st_mode & 0o077
    write_files(".", {"in.txt": b"another"})
    found = os.stat("in.txt")
    assert (stat.S_IMODE(found.st_mode), found.st_uid, found.st_gid) == (mode, *owner) and found.st_mtime


def test_a_new_file_has_the_usual_mode():
    write_lines("new.txt", [])
    assert os.stat("new.txt").st_mode == os.stat("in.txt").st_mode


def test_sigterm_takes_the_temporary_file_away():
    command = [*COMMAND, "translate", "--model", MODEL, "-o", "in.txt"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        while len(os.listdir()) == 1 and process.poll() is None:
            time.sleep(0.05)
        process.terminate()
        assert process.wait(60) == 128 + signal.SIGTERM
    assert os.listdir() == ["in.txt"] and Path("in.txt").read_text() == "I see a cat.\n"


@pytest.mark.parametrize("loop", ["loop.png", "loop.png/x.png"])
@pytest.mark.parametrize(
    "line",
    [
        "translate in.txt --model MODEL -o",
        "translate in.txt --model MODEL --review",
        "evaluate in.txt --ref in.txt --html",
        "submit in.txt --model MODEL -o",
        "export --model MODEL -o",
        "data split in.txt -o",
        "plot training MODEL -o",
        "train --steps 1 --model",
    ],
)
def test_a_loop_of_links_gets_a_message(run, line, loop):
    os.symlink("loop.png", "loop.png")
    result = run(*(MODEL if word == "MODEL" else word for word in line.split()), loop)
    assert result.exit_code == 1 and f"{loop}: cannot be" in result.stderr


def test_a_new_folder_appears_whole_or_not_at_all(monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(TermnmtError, match=r"on device\)$"):
        patch.setattr(os, "fsync", full)
        write_new_folder("new", {"a": b"1", "b": b"2"})
    assert os.listdir() == ["in.txt"]
    write_new_folder("new", {"a": b"1", "b": b"2"})
    assert sorted(os.listdir("new")) == ["a", "b"]
    with pytest.raises(TermnmtError, match="already exists"):
        write_new_folder("new", {"a": b"3"})
