"""Documents: the round trip, the share of text that reaches the engine, outside judges, and speed.

    python benchmarks/documents.py copy DATA/documents
    python benchmarks/documents.py judge DATA/documents OUT --model MODEL [--langs en-de] [--schemas DIR]
    python benchmarks/documents.py speed DATA/tatoeba-en-zh/train.txt [--model MODEL]

The independent readers are polib, lxml and markdown-it-py. The judges are msgfmt, the OASIS schemas in DIR
(xliff-core-1.2-strict.xsd, xliff-core-2.0.xsd and xml.xsd, as in Debian's php-symfony-translation) and
LibreOffice.
"""

import argparse
import html
import io
import json
import re
import subprocess
import time
import zipfile
from collections import Counter
from pathlib import Path

import lxml.html
import polib
from lxml import etree
from markdown_it import MarkdownIt

from termnmt import Translator
from termnmt.documents.document import DocumentFile
from termnmt.documents.formats import read_document
from termnmt.documents.translation import stated_langs, translate_document
from termnmt.engines.protocol import Candidate
from termnmt.language.pairs import Langs
from termnmt.text.files import read_lines
from termnmt.text.structured import format_of

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
MARKS = "state state-qualifier subState approved conf origin origin-system percent text-match {MQXliff}status"


class CopyingEngine:
    reads_tags = False

    def __init__(self, langs):
        self.langs, self.seen = langs, []

    def check_options(self, options):
        pass

    def size(self, text):
        return len(text.split())

    def size_limits(self, options):
        return 1000, 1000

    def lacking(self, text):
        return ()

    def knows(self, word):
        return True

    def align(self, pairs):
        return [None] * len(pairs)

    def translate(self, attempts, options, check_cancelled):
        self.seen += [attempt.segment.text for attempt in attempts]
        return [[Candidate(attempt.segment.text)] for attempt in attempts]


def xml(data):
    return etree.fromstring(data, etree.XMLParser(resolve_entities=False, huge_tree=True))


def html_texts(text):
    root = lxml.html.document_fromstring(text)
    skipped = "self::script or self::style or self::code or self::pre or @translate='no' or @lang!='en'"
    for block in root.xpath("//td | //th | //li | //p | //rt | //rp | //br | //title"):
        block.tail = f" {block.tail or ''}"
    shown = f"not(ancestor-or-self::*[{skipped}])"
    return root.xpath(f"//text()[{shown}] | //*[{shown}]/@alt | //*[{shown}]/@title")


def word_paragraphs(data):
    """For each paragraph, each character with its run's properties."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = [
            xml(archive.read(name)) for name in archive.namelist() if re.fullmatch(r"word/\w+\.xml", name)
        ]
    for paragraph in (p for part in parts for p in part.iter(f"{W}p")):
        own = (t for t in paragraph.iter(f"{W}t", f"{W}ptab") if next(t.iterancestors(f"{W}p")) is paragraph)
        yield [
            (
                char,
                [(e.tag, dict(e.attrib)) for e in t.getparent().iterfind(f"{W}rPr/*") if e.tag != f"{W}lang"],
            )
            for t in own
            for char in t.text or " " * (t.tag != f"{W}t")
        ]


def independent_texts(path):
    data, kind = path.read_bytes(), format_of(path)
    if kind == "po":
        entries = [entry for entry in polib.pofile(str(path)) if not entry.obsolete]
        has_singular = "nplurals=1" not in polib.pofile(str(path)).metadata["Plural-Forms"]
        return [e.msgid_plural for e in entries] + [
            e.msgid for e in entries if has_singular or not e.msgid_plural
        ]
    if kind == "xliff":
        return xml(data).xpath(
            "//*[local-name()='trans-unit' or local-name()='segment']/*[local-name()='source']//text()"
            "[not(ancestor::*[@translate][1]/@translate='no' or ancestor::*[@mtype='protected'])]"
            "[not(parent::*[contains(' ph bpt ept it ', concat(' ', local-name(), ' '))])]"
        )
    if kind == "docx":
        return ["".join(char for char, _ in paragraph) for paragraph in word_paragraphs(data)]
    text = data.decode("utf-8-sig")
    if kind == "markdown":
        body = re.sub(r"(?s)\A---\n.*?\n---\n?", "", text)
        return html_texts("<p></p>" + MarkdownIt().enable("table").render(body))
    if kind == "html":
        return html_texts(re.sub(r"\A<\?xml.*?>", "", text))
    return re.findall(r"(?m)-->.*\n((?:.+\n?)*)", text.replace("\r", ""))


def words(texts):
    return Counter(word for text in texts for word in re.findall(r"[^\W\d_]+", text.lower()))


def without_translation(data, kind):
    """What has to stay the same."""
    if kind == "docx":
        return list(word_paragraphs(data))
    if kind == "po":
        entries = polib.pofile(data.decode())
        fields = ("msgctxt", "msgid", "msgid_plural", "comment", "tcomment", "occurrences", "obsolete")
        return entries.metadata, [[*(getattr(e, f) for f in fields), {*e.flags} - {"fuzzy"}] for e in entries]
    if kind == "xliff":
        root = xml(data)
        for target in root.xpath(
            "//*[local-name()='trans-unit' or local-name()='segment']/*[local-name()='target']"
        ):
            target.getprevious().tail = target.tail
            target.getparent().remove(target)
        etree.strip_attributes(root, *MARKS.split())
        return etree.tostring(root)
    return re.sub(
        rb' (?:xml:)?lang="[^"]*"|<meta charset="utf-8"(?: /)?>|(?<=Language" content=")[^"]*', b"", data
    )


def files_in(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())


def copy(arguments):
    for path in files_in(arguments.path):
        data, kind = path.read_bytes(), format_of(path)
        langs = stated_langs(read_document(DocumentFile(data, path))) or Langs("en", "en")
        engine = CopyingEngine(langs)
        result = translate_document(Translator(engine), data, path, retranslate=True)
        is_same = without_translation(data, kind) == without_translation(result.data, kind)
        wanted, lines = words(independent_texts(path)), [unit.translation.source for unit in result.units]
        lost = wanted - words(re.sub(r"</?g\d+( link)?>", "", line) for line in lines) - words(lines)
        # The pipeline itself carries over what holds no word to translate, such as a lone format field.
        carried = wanted.keys() - lost.keys() - words(engine.seen).keys()
        print(
            f"{path.parent.name}/{path.name}: {len(result.units)} units,",
            "unchanged," if is_same else "CHANGED,",
            f"{wanted.total() - lost.total()} of {wanted.total()} words handed over",
            *([f"lost: {sorted(lost)}"] if lost else []),
            *([f"not shown to the engine: {sorted(carried)}"] if carried else []),
        )


def faults(path, schemas):
    """What the judge of its format says is wrong with a file."""
    kind = format_of(path)
    if kind == "po":
        run = subprocess.run(["msgfmt", "-c", "-f", "-o", "-", path], capture_output=True)
        return run.stderr.decode().splitlines() if run.returncode else []
    if kind == "xliff" and schemas:
        root = xml(path.read_bytes())
        name = "xliff-core-2.0.xsd" if root.get("version")[0] == "2" else "xliff-core-1.2-strict.xsd"
        # The vendors' own elements have no schema here, and xml.xsd is read from the folder.
        text = (schemas / name).read_bytes().replace(b'Contents="strict"', b'Contents="lax"')
        text = re.sub(rb'schemaLocation="[^"]*xml.xsd"', b'schemaLocation="xml.xsd"', text)
        schema = etree.XMLSchema(etree.fromstring(text, base_url=str(schemas / name)))
        schema.validate(root)
        return [error.message for error in schema.error_log]
    return None


def judge(arguments):
    translator = Translator.load(arguments.model, langs=arguments.langs)
    arguments.output.mkdir(parents=True, exist_ok=True)
    for path in files_in(arguments.path):
        result = translate_document(translator, path.read_bytes(), path, retranslate=True)
        (output := arguments.output / path.name).write_bytes(result.data)
        if format_of(path) in ("docx", "html"):
            command = ["soffice", "--headless", "--convert-to", "pdf", "--outdir", arguments.output, output]
            output.with_suffix(".pdf").unlink(missing_ok=True)
            subprocess.run(command, capture_output=True)
            verdict = "rendered" if output.with_suffix(".pdf").exists() else "NOT RENDERED"
        elif (found := faults(output, arguments.schemas)) is None:
            verdict = "no judge"
        else:
            new = Counter(found) - Counter(faults(path, arguments.schemas))
            verdict = (
                f"INVALID: {list(new)[:3]}"
                if new
                else f"{len(found)} faults, all in the source too"
                if found
                else "valid"
            )
        print(f"{path.parent.name}/{path.name}: {len(result.units)} units, {verdict}", flush=True)


def documents_of(lines):
    escaped = [html.escape(line) for line in lines]
    units = "".join(
        f'<trans-unit id="{n}"><source>{line}</source></trans-unit>\n' for n, line in enumerate(escaped)
    )
    body = "".join(f"<w:p><w:r><w:t>{line}</w:t></w:r></w:p>" for line in escaped)
    with zipfile.ZipFile(docx := io.BytesIO(), "w") as archive:
        archive.writestr(
            "word/document.xml", f'<w:document xmlns:w="{W[1:-1]}"><w:body>{body}</w:body></w:document>'
        )
    times = (f"{n // 600:02}:{n // 10 % 60:02}:{n % 10 * 6:02}" for n in range(len(lines)))
    texts = {
        "a.po": "".join(f'msgid "{polib.escape(line)}"\nmsgstr ""\n\n' for line in lines),
        "a.xlf": f'<xliff version="1.2"><file><body>{units}</body></file></xliff>',
        "a.html": "".join(f"<p>{line}</p>\n" for line in escaped),
        "a.md": "\n\n".join(lines),
        "a.srt": "".join(
            f"{n}\n{t},000 --> {t},900\n{line}\n\n" for n, (t, line) in enumerate(zip(times, lines), 1)
        ),
        "a.json": json.dumps(dict(enumerate(lines))),
        "a.xml": "<resources>"
        + "".join(f'<string name="s">{line}</string>' for line in escaped)
        + "</resources>",
    }
    return {name: text.encode() for name, text in texts.items()} | {"a.docx": docx.getvalue()}


def cpu_seconds(function, *arguments):
    started = time.process_time()
    function(*arguments)
    return time.process_time() - started


def read_and_write(name, data):
    document = read_document(DocumentFile(data, name, Langs("en", "de")))
    for unit in document.units:
        unit.set_translation("Ja " + unit.line)
    document.write()


def speed(arguments):
    lines = list(dict.fromkeys(line.split("\t")[0] for line in read_lines(arguments.path)))
    if arguments.model:
        translator = Translator.load(arguments.model, langs=arguments.langs)
        lines = lines[:: len(lines) // 2000][:2000]
        translator.translate(lines)
        for name, data in documents_of(lines).items():
            jobs = (translator.translate, lines), (translate_document, translator, data, name)
            plain, whole = map(min, zip(*([cpu_seconds(*job) for job in jobs] for _ in range(3))))
            print(f"{name}: {whole:.2f} s, as lines {plain:.2f} s, ratio {whole / plain:.2f}", flush=True)
        return
    for size in 10_000, 100_000:
        for name, data in documents_of((lines * (size // len(lines) + 1))[:size]).items():
            seconds = cpu_seconds(read_and_write, name, data)
            print(
                f"{name}, {size:,} units: read and written in {seconds / size * 1e6:.0f} µs a unit",
                flush=True,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("job", choices=["copy", "judge", "speed"])
    parser.add_argument("path", type=Path)
    parser.add_argument("output", type=Path, nargs="?")
    parser.add_argument("--model")
    parser.add_argument("--langs")
    parser.add_argument("--schemas", type=Path)
    arguments = parser.parse_args()
    {"copy": copy, "judge": judge, "speed": speed}[arguments.job](arguments)
