"""Sources and translations as plain lines, a zip of them, WMT21 SGML or WMT25 JSON Lines."""

import io
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from termnmt.errors import StrPath, TermnmtError
from termnmt.evaluation import wmt21, wmt25
from termnmt.language.pairs import Langs, base_language
from termnmt.language.wording import counted
from termnmt.language.words import tidy
from termnmt.terms.glossary import TermMapping
from termnmt.text import files, limits
from termnmt.text.outputs import check_output, replacing


@dataclass(frozen=True)
class TextFile:
    """Plain text, unless it has `segments` (SGML) or `records` (JSON Lines)."""

    path: Path
    text: str
    segments: list[wmt21.SgmlSegment] | None = None
    records: wmt25.Records | None = None

    @classmethod
    def read(cls, path: StrPath, encoding: str | None = None) -> "TextFile":
        path = Path(path)
        data, suffix = files.read_bytes(path), Path(path.name.lower().removesuffix(".gz")).suffix
        if suffix == ".zip":
            data, suffix = _unzipped(data, path)
        text = files.decode(data, path, encoding)
        if suffix in wmt21.SUFFIXES or wmt21.is_sgml(text):
            return cls(path, text, segments=wmt21.read(text, path))
        if suffix in wmt25.SUFFIXES or wmt25.is_json_lines(text):
            return cls(path, text, records=wmt25.read(text, path))
        return cls(path, text)

    def lines(self, language: str, *, is_source: bool = False, like: "TextFile | None" = None) -> list[str]:
        """Its text in `language`. SGML segments are put in the order of `like`, if that is SGML too."""
        if self.records is not None:
            return (wmt25.sources if is_source else wmt25.translations)(self.records, self.path, language)
        if self.segments is not None:
            lines = [segment.text for segment in self.ordered_segments(like)]
        else:
            lines = files.split_lines(self.text)
        limits.check_lines(lines, self.path)
        return lines

    def ordered_segments(self, like: "TextFile | None") -> list[wmt21.SgmlSegment]:
        segments = self.segments or []
        if not like or not like.segments or len(like.segments) != len(segments):
            return segments
        by_id = {segment.id: segment for segment in segments}
        if missing := next((segment.id for segment in like.segments if segment.id not in by_id), None):
            raise TermnmtError(f"lacks the segment {missing} of {like.path}", self.path)
        return [by_id[segment.id] for segment in like.segments]


@dataclass(frozen=True)
class Source:
    lines: list[str]  # a WMT25 document is one line, and may hold line breaks
    terms: list[TermMapping] | None  # what each line requires; None if the file gives no terms
    file: TextFile


def read_source(
    path: StrPath, langs: str | Langs, encoding: str | None = None, terms_key: str | None = None
) -> Source:
    """A test set's source side, with the terms that it comes with.

    `encoding` is detected unless it is given, and `terms_key` says where JSON Lines have their terms.
    """
    langs, file = Langs.parse(langs), TextFile.read(path, encoding)
    lines = file.lines(langs.source, is_source=True)
    terms: list[TermMapping] | None = None
    if file.segments and any(segment.terms for segment in file.segments):
        terms = [
            {t.source: [tidy(target, langs.target) for target in t.targets] for t in s.terms if t.targets}
            for s in file.segments
        ]
    elif file.records and (dictionaries := wmt25.terms(file.records, path, terms_key)):
        terms = wmt25.required_terms(lines, dictionaries, langs)
    return Source(lines, terms, file)


def write_submission(path: StrPath, outputs: Sequence[str], source: Source, langs: str | Langs) -> None:
    """Write `outputs` whole or not at all, in the format that the suffix of `path` names."""
    langs, suffix, file = Langs.parse(langs), Path(path).suffix.lower(), source.file
    check_output(path, [file.path])
    if len(outputs) != len(source.lines):
        raise TermnmtError(
            f"not written: {counted(len(outputs), 'line')} for {counted(len(source.lines), 'test line')}",
            path,
        )
    if suffix in wmt25.SUFFIXES:
        made = [{base_language(langs.source): line} for line in source.lines]
        text = wmt25.render(outputs, list(file.records.values()) if file.records else made, langs.target)
    elif broken := next((n for n, line in enumerate(outputs, 1) if "\n" in line or "\r" in line), None):
        raise TermnmtError(f"not written: translation {broken} holds a line break; use a .jsonl file", path)
    elif suffix in wmt21.SUFFIXES:
        text = wmt21.render(outputs, file.text if file.segments else None, base_language(langs.target))
    else:
        text = "".join(line + "\n" for line in outputs)
    with replacing(path) as temporary:
        temporary.write_bytes(_zipped(text, Path(path).stem) if suffix == ".zip" else text.encode())


def _zipped(text: str, stem: str) -> bytes:
    """A bare ZipInfo has a fixed date, so the same lines give the same bytes."""
    member = zipfile.ZipInfo(stem.removesuffix(".txt") + ".txt")
    member.external_attr = 0o100644 << 16
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr(member, text, zipfile.ZIP_DEFLATED)
    return data.getvalue()


def _unzipped(data: bytes, path: Path) -> tuple[bytes, str]:
    """The one file inside, and its suffix."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = [m for m in archive.infolist() if not m.is_dir() and "__MACOSX/" not in m.filename]
            if len(members) != 1:
                raise TermnmtError(f"must hold one file, not {len(members)}", path)
            [member] = members
            limits.check_unpacked(member.file_size, path)
            with archive.open(member) as file:  # in one bounded read, as the stated size may be false
                return file.read(member.file_size + 1), Path(member.filename).suffix.lower()
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise TermnmtError(f"cannot be unzipped ({error})", path) from None
