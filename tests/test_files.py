import errno
import gzip
import io
import tracemalloc
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from termnmt.errors import TermnmtError
from termnmt.text import files, limits, outputs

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


@pytest.mark.parametrize(
    ("data", "encoding", "message"),
    [
        (b"a\0b", "utf-8", "not a text file"),
        (b"a", "klingon", "unknown encoding"),
        (gzip.compress(b"abc")[:-6], None, "damaged gzip"),
        (gzip.compress(b"a" * 101), None, "unpacks to more"),
    ],
    ids=["binary", "encoding", "cut", "large"],
)
def test_bad_files(path, monkeypatch, data, encoding, message):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 100)
    path.write_bytes(data)
    with pytest.raises(TermnmtError, match=message):
        files.read_text(path, encoding)


def test_a_bad_pipe_is_named_by_line():
    with pytest.raises(TermnmtError, match="in, line 2"):
        list(files.stream_lines(io.BytesIO(b"a\n\xff\n"), "in"))


def test_missing_and_unequal_files(path, tmp_path):
    with pytest.raises(TermnmtError, match="cannot be read"):
        files.read_lines(path)
    outputs.write_lines(path, ["a"])
    outputs.write_lines(tmp_path / "b.txt", ["a", "b"])
    with pytest.raises(TermnmtError, match=r"has 2 lines but .* has 1"):
        files.read_parallel(path, tmp_path / "b.txt")


def test_a_failed_write_leaves_the_old_file(path):
    outputs.write_lines(path, ["旧"])
    with pytest.raises(ZeroDivisionError):
        outputs.write_lines(path, (str(1 / number) for number in (1, 0)))
    assert (path.read_bytes(), list(path.parent.iterdir())) == ("旧\n".encode(), [path])


def test_check_output(path):
    path.touch()
    for output, message in ((path, "also an input"), (path.parent, "is a folder"), (path / "b", "not exist")):
        with pytest.raises(TermnmtError, match=message):
            outputs.check_output(output, [None, path])


def lines_of(chunks):
    return [line for chunk in chunks for line in chunk]


@pytest.mark.parametrize(
    ("data", "line"),
    [
        ("Größe\n".encode() * 3 + b"caf\xe9\n", 4),
        ("“Fine”\n".encode() + b"caf\xe9\n", 2),
        (CHINESE.encode().replace("经".encode(), "经".encode()[:2]), 2),
        (CHINESE.encode()[:-2], 3),
        (CHINESE.encode() + "cat\t猫咪\n".encode("gb18030"), 4),
        (b"caf\xe9\n" + b"plain\n" * 400_000 + CHINESE.encode(), 1),
        (CHINESE.encode() * 50_000 + b"\xff", 150_001),
        (("上\n" * 600_000).encode("utf-16") + b"\0\xdca\0", 600_001),
    ],
    ids=["latin", "half", "lost byte", "cut", "joined", "early", "late", "late in UTF-16"],
)
@pytest.mark.parametrize("read", [files.read_text, files.read_chunks])
def test_damaged_text_is_refused_by_line(path, data, line, read):
    path.write_bytes(data)
    with pytest.raises(TermnmtError, match=rf"a\.txt, line {line}: not utf-"):
        read(path)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Die Größe der Straße ändert sich für uns.\n", "cp1252"),
        ("請戴好口罩，這是我們的規定。\n", "big5"),
        ("plain\n" * 400_000 + CHINESE, "gb18030"),
    ],
    ids=["cp1252", "big5", "late gb18030"],
)
def test_legacy_text_is_read_with_one_warning(path, text, encoding, caplog):
    path.write_bytes(text.encode(encoding))
    assert lines_of(files.read_chunks(path)) == text.splitlines()
    assert [record.levelname for record in caplog.records] == ["WARNING"]


@pytest.mark.parametrize(("data", "kind"), [(b"%PDF-1.4\n1 0 obj\n", "PDF"), (b"PK\3\4\x14\0", r"\.docx")])
def test_documents_are_refused_by_name(path, data, kind):
    path.write_bytes(data)
    for read in (lambda: files.read_chunks(path), lambda: list(files.stream_lines(io.BytesIO(data), "in"))):
        with pytest.raises(TermnmtError, match=f"is a {kind}"):
            read()


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0\r\n\ufeff")), min_size=1),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["utf-8-sig", "utf-16", "gb18030"]),
    st.sampled_from([bytes, gzip.compress]),
    st.integers(1, 9),
)
def test_any_lines_come_back_whole_and_in_chunks(lines, line_end, encoding, pack, block):
    data = pack("".join(line + line_end for line in lines).encode(encoding))
    named = encoding if encoding == "gb18030" else None  # random characters are in no language
    assert files.split_lines(files.decode(data, "in", named)) == lines
    with mock.patch.object(files, "_CHUNK_BYTES", 2 * block):
        assert lines_of(files.read_chunks("in", named, io.BytesIO(data))) == lines


@settings(derandomize=True, deadline=None)
@given(st.binary() | st.text("a\r\n口").map(str.encode))
def test_any_bytes_give_the_same_whole_and_in_chunks(data):
    def outcome(read):
        try:
            return read()
        except TermnmtError:
            return "refused"

    whole = outcome(lambda: files.split_lines(files.decode(data, "in")))
    with mock.patch.object(files, "_CHUNK_BYTES", 6):
        assert outcome(lambda: lines_of(files.read_chunks("in", None, io.BytesIO(data)))) == whole


@pytest.mark.parametrize(("encoding", "pack"), [("utf-8", bytes), ("utf-16", gzip.compress)])
def test_memory_does_not_grow_with_the_file(path, monkeypatch, encoding, pack):
    monkeypatch.setattr(files, "_CHUNK_BYTES", 2**14)
    path.write_bytes(pack((CHINESE * 40_000).encode(encoding)))
    tracemalloc.start()
    count = sum(map(len, files.read_chunks(path, encoding)))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert count == 120_000
    assert peak < 1_000_000  # the file has over 2 MB


def test_a_pipe_may_be_utf16():
    assert lines_of(files.stream_lines(io.BytesIO(CHINESE.encode("utf-16")), "in")) == CHINESE.splitlines()


def test_a_disk_that_is_full_only_on_syncing_leaves_the_old_file(path, monkeypatch):
    outputs.write_lines(path, ["old"])
    monkeypatch.setattr("os.fsync", mock.Mock(side_effect=OSError(errno.ENOSPC, "No space")))
    with pytest.raises(TermnmtError, match="No space"):
        outputs.write_lines(path, ["new"])
    assert (files.read_lines(path), list(path.parent.iterdir())) == (["old"], [path])
