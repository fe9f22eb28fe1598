"""The Tatoeba sentence pairs that manythings.org offers between English and other languages."""

import io
import os
import zipfile
import zlib

from termnmt.corpora.download import OnProgress, download
from termnmt.errors import StrPath, TermnmtError
from termnmt.language.pairs import Langs, base_language
from termnmt.text.files import decode, split_lines
from termnmt.text.outputs import check_output, write_lines

SITE = "https://www.manythings.org/anki/"
LICENCE = (
    "Sentences by the contributors of tatoeba.org, selected by manythings.org. "
    "Licence: CC BY 2.0 FR, https://creativecommons.org/licenses/by/2.0/fr/"
)

# Archives are named by ISO 639-3 code, which for some languages is that of one variety.
_CODES = {
    "af": "afr", "ar": "ara", "bg": "bul", "bn": "ben", "ca": "cat", "cs": "ces", "da": "dan", "de": "deu",
    "el": "ell", "es": "spa", "et": "est", "fa": "pes", "fi": "fin", "fr": "fra", "he": "heb", "hi": "hin",
    "hr": "hrv", "hu": "hun", "id": "ind", "is": "isl", "it": "ita", "ja": "jpn", "ko": "kor", "lt": "lit",
    "lv": "lvs", "mk": "mkd", "mr": "mar", "ms": "zsm", "nb": "nob", "nl": "nld", "pl": "pol", "pt": "por",
    "ro": "ron", "ru": "rus", "sk": "slk", "sl": "slv", "sr": "srp", "sv": "swe", "th": "tha", "tl": "tgl",
    "tr": "tur", "uk": "ukr", "vi": "vie", "zh": "cmn",
}  # fmt: skip


def get_tatoeba(
    langs: str | Langs,
    output: StrPath,
    *,
    mirror: str = SITE,
    timeout: float = 30,
    max_megabytes: float = 300,
    on_progress: OnProgress | None = None,
) -> int:
    """Write source, target and attribution to the new file `output`, and return the number of pairs.

    One of `langs` is English. `mirror` is the address of a folder of archives, or of the archive itself.
    `timeout` is the longest silence of the server, in seconds, and `max_megabytes` limits the archive both
    packed and unpacked. `on_progress` gets the bytes so far and, if the server says, in all.
    """
    pair = Langs.parse(langs)
    code = _archive_code(pair)
    check_output(output)
    if os.path.lexists(output):
        raise TermnmtError("already exists; choose another output file", output)
    url = mirror if mirror.endswith(".zip") else f"{mirror.rstrip('/')}/{code}-eng.zip"
    max_bytes = int(max_megabytes * 1e6)
    content = _unpack(download(url, timeout, max_bytes, on_progress), f"{code}.txt", max_bytes, url)
    rows = [line.split("\t") for line in split_lines(decode(content, url, "utf-8")) if line.strip()]
    if not rows or any(len(row) < 2 for row in rows):
        raise TermnmtError(f"its {code}.txt does not hold tab-separated pairs", url)
    if base_language(pair.target) == "en":
        rows = [[other, english, *rest] for english, other, *rest in rows]
    write_lines(output, map("\t".join, rows))
    return len(rows)


def _archive_code(langs: Langs) -> str:
    others = [language for language in map(base_language, langs) if language != "en"]
    if len(others) != 1:
        raise TermnmtError(f"these pairs have English on one side, as in en-zh or de-en, not {langs}")
    code = _CODES.get(others[0], others[0])
    if len(code) != 3:
        raise TermnmtError(f"give {code} by its three-letter code as on {SITE}, or one of {' '.join(_CODES)}")
    return code


def _unpack(archive: bytes, name: str, max_bytes: int, url: str) -> bytes:
    try:
        with zipfile.ZipFile(io.BytesIO(archive)) as files, files.open(name) as file:
            content = file.read(max_bytes + 1)
    except KeyError:
        raise TermnmtError(f"holds no {name}", url) from None
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
        raise TermnmtError("is not a readable zip archive", url) from None
    if len(content) > max_bytes:
        raise TermnmtError(f"unpacks to more than {max_bytes / 1e6:g} MB; see `max_megabytes=`", url)
    return content
