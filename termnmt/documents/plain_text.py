"""Plain lines, as a document among others."""

import re

from termnmt.documents.document import DocumentFile, TextDocument
from termnmt.documents.units import Unit


class PlainDocument(TextDocument):
    def __init__(self, file: DocumentFile) -> None:
        super().__init__(file)
        for number, line in enumerate(re.finditer(r"(?m)^.*", self.text), 1):
            if line[0].strip():
                unit = self.add(Unit([line[0]], number))
                unit.key = number
                self.splicer.replace_unit(line.span(), unit, str)
