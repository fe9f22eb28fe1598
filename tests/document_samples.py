"""Translators and small files for the tests of documents."""

import io
import re
import zipfile

from termnmt.documents.document import DocumentFile
from termnmt.documents.formats import read_document
from termnmt.documents.translation import translate_document
from termnmt.language.pairs import Langs
from termnmt.results import Translation

WORD = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"


class LineMapper:
    """Stands in for the whole pipeline: `write` is a function of a line, or a dict of them."""

    def __init__(self, write, langs="en-de"):
        self.write, self.langs = write.__getitem__ if isinstance(write, dict) else write, Langs.parse(langs)

    def stream(self, chunks, options, cancel=None):
        return (Translation(line, self.write(line), 0, []) for chunk in chunks for line, _ in chunk)


def shouted(line):
    """In capitals, but for codes and format fields."""
    return re.sub(r"(<[^<>]*>|%\S+)|[a-z]", lambda found: found[1] or found[0].upper(), line)


def translated(name, content, write=shouted, langs="en-de", **settings):
    is_text = isinstance(content, str)
    data = content.encode() if is_text else content
    result = translate_document(LineMapper(write, langs), data, name, **settings).data
    return result.decode() if is_text else result


def lines_in(name, content, langs="en-de"):
    data = content.encode() if isinstance(content, str) else content
    units = read_document(DocumentFile(data, name, Langs.parse(langs))).units
    return [unit.line for unit in units if not unit.is_kept]


def xliff(units, languages='source-language="en-US" target-language="de-DE"'):
    return (
        '<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2" xmlns:mq="MQXliff" '
        'xmlns:sdl="sdl">'
        f'<file original="a" datatype="html" {languages}><body>{units}</body></file></xliff>'
    )


def xliff2(units):
    root = '<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" version="2.0" srcLang="en" trgLang="de">'
    return f'{root}<file id="f">{units}</file></xliff>'


def run(text, properties=""):
    properties = f"<w:rPr>{properties}</w:rPr>" if properties else ""
    return f'<w:r>{properties}<w:t xml:space="preserve">{text}</w:t></w:r>'


def docx(body, **parts):
    """`parts` are further ones, by their content type, as in `header="<w:p>…</w:p>"`."""
    parts = {"document.main": f"<w:body>{body}</w:body>", **parts}
    kind = "application/vnd.openxmlformats-officedocument.wordprocessingml"
    types = ""
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for part, content in parts.items():
            name = part.removesuffix(".main")
            archive.writestr(f"word/{name}.xml", f'<w:{name} xmlns:w="{WORD}">{content}</w:{name}>')
            types += f'<Override PartName="/word/{name}.xml" ContentType="{kind}.{part}+xml"/>'
        archive.writestr("[Content_Types].xml", f"<Types>{types}</Types>")
    return file.getvalue()


def part_of(data, name="document"):
    """The content of a part, inside its root and body."""
    text = zipfile.ZipFile(io.BytesIO(data)).read(f"word/{name}.xml").decode()
    return re.sub(rf"</?w:(?:{name}|body)\b[^>]*>", "", text)
