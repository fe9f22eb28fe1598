"""JSON files of strings. Every string that is a value is a unit."""

import json
import re

from termnmt.documents.document import DocumentFile, TextDocument
from termnmt.documents.front_matter import json_escape
from termnmt.documents.units import Unit
from termnmt.errors import TermnmtError
from termnmt.text import limits

_TOKEN = re.compile(r'(?P<string>"(?:[^"\\]++|\\.)*+")(?P<colon>\s*+:)?|[\[\]{},]')


class JsonDocument(TextDocument):
    def __init__(self, file: DocumentFile) -> None:
        super().__init__(file)
        limits.check_tags(self.text.count(","), self.name)
        limits.check_nesting(self.text, self.name)
        try:
            json.loads(self.text, parse_int=str)
        except json.JSONDecodeError as error:
            before, after = self.text[: error.pos].rstrip()[-1:], self.text[error.pos : error.pos + 1]
            cause = (
                "a comment" if after == "/" else "a trailing comma" if before + after in (",]", ",}") else ""
            )
            raise TermnmtError(f"not valid JSON ({cause or error.msg})", self.name, error.lineno) from None
        path: list[str | int] = []
        for token in _TOKEN.finditer(self.text):
            if token["colon"]:
                path[-1] = json.loads(token["string"])
            elif token["string"]:
                self._read(token, tuple(path))
            elif token[0] in "[{":
                path.append(0 if token[0] == "[" else "")
            elif token[0] != ",":
                path.pop()
            elif isinstance(path[-1], int):
                path[-1] += 1

    def _read(self, string: re.Match[str], path: tuple[str | int, ...]) -> None:
        if any(isinstance(key, str) and key.startswith(("@", "$schema")) for key in path):  # notes for tools
            return
        unit = Unit([json.loads(string[0])], self.line_at(string.start()))
        if unit.has_words:
            unit.key = path
            self.splicer.replace_unit(string.span(), self.add(unit), json_escape, '"')
