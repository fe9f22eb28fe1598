import gzip
import io

import pytest

from termnmt.errors import TermnmtError
from termnmt.text import files

CHINESE = "face mask\t口罩\nneural network\t神经网络\nvaccine\t疫苗\n"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.txt"


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("", []),
        ("a\n\nb", ["a", "", "b"]),
        ("a\r\nb\r\r\n\r\n", ["a", "b", ""]),
        ("a\rb\r", ["a", "b"]),
        ("a\rb\n", ["a b"]),
        ("a\r\nb\rc\r\nd", ["a", "b c", "d"]),
        ("a\nb\r", ["a", "b"]),
        ("a\u2028b\fc\x85\n", ["a\u2028b\fc\x85"]),
    ],
)
def test_line_ends_in_files_and_pipes(text, lines):
    class Trickle(io.BytesIO):
        def read1(self, size):
            return self.read(1)

    assert files.split_lines(text) == lines
    for pipe in (io.BytesIO, Trickle):
        assert [line for chunk in files.stream_lines(pipe(text.encode()), "in") for line in chunk] == lines


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gb18030"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_encodings(path, encoding, pack):
    path.write_bytes(pack(CHINESE.encode(encoding)))
    assert files.read_text(path) == CHINESE


def test_damaged_utf8_does_not_pass_silently(path, caplog):
    path.write_bytes("Größe\n".encode() * 3 + b"caf\xe9\n")
    files.read_text(path)
    assert [(r.levelname, "Ã¶" in r.message) for r in caplog.records] == [("WARNING", True)]
    with pytest.raises(TermnmtError, match="line 4"):
        files.read_text(path, "utf-8")


@pytest.mark.parametrize(
    ("data", "encoding", "message"),
    [
        (b"a\0b", "utf-8", "not a text file"),
        (b"a", "klingon", "unknown encoding"),
        (gzip.compress(b"abc")[:-6], None, "damaged gzip"),
        (gzip.compress(b"a" * 101), None, "unpack it first"),
    ],
    ids=["binary", "encoding", "cut", "large"],
)
def test_bad_files(path, monkeypatch, data, encoding, message):
    monkeypatch.setattr(files, "MAX_UNPACKED", 100)
    path.write_bytes(data)
    with pytest.raises(TermnmtError, match=message):
        files.read_text(path, encoding)


def test_a_bad_pipe_is_named_by_line():
    with pytest.raises(TermnmtError, match="in, line 2"):
        list(files.stream_lines(io.BytesIO(b"a\n\xff\n"), "in"))


def test_missing_and_unequal_files(path, tmp_path):
    with pytest.raises(TermnmtError, match="cannot be read"):
        files.read_lines(path)
    files.write_lines(path, ["a"])
    files.write_lines(tmp_path / "b.txt", ["a", "b"])
    with pytest.raises(TermnmtError, match=r"has 2 lines but .* has 1"):
        files.read_parallel(path, tmp_path / "b.txt")


def test_a_failed_write_leaves_the_old_file(path):
    files.write_lines(path, ["旧"])
    with pytest.raises(ZeroDivisionError):
        files.write_lines(path, (str(1 / number) for number in (1, 0)))
    assert (path.read_bytes(), list(path.parent.iterdir())) == ("旧\n".encode(), [path])


def test_check_output(path):
    path.touch()
    for output, message in ((path, "also an input"), (path.parent, "is a folder"), (path / "b", "not exist")):
        with pytest.raises(TermnmtError, match=message):
            files.check_output(output, [None, path])
