"""Reading a large XML file one entry at a time."""

import io
from collections.abc import Iterator, Sequence
from typing import Any

from lxml import etree

from termnmt.errors import StrPath, TermnmtError
from termnmt.text import files, limits

XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"


class XmlStream:
    """The elements with one of `names`, in any namespace. Each is emptied once the next is asked for."""

    def __init__(self, path: StrPath, names: Sequence[str], encoding: str | None = None) -> None:
        # XML declares its own encoding, which only the caller overrides.
        data = files.read_text(path, encoding).encode() if encoding else files.read_bytes(path)
        limits.check_marks(data.count(b"<"), path)
        self._path = path
        self._events = etree.iterparse(
            io.BytesIO(data.lstrip()),
            tag=[f"{{*}}{name}" for name in names],
            encoding="utf-8" if encoding else None,
            resolve_entities=False,
            no_network=True,
            remove_comments=True,
            remove_pis=True,
        )

    def __iter__(self) -> Iterator[Any]:
        try:
            for _, element in self._events:
                yield element
                element.clear()
        except etree.XMLSyntaxError as error:
            if "Excessive depth" in error.msg:
                raise limits.too_deep(self._path, error.lineno) from None
            raise TermnmtError(f"not valid XML ({error.msg})", self._path, error.lineno) from None

    @property
    def root(self) -> Any:
        """Known once all is read."""
        return self._events.root


def local_name(element: Any, path: StrPath | None = None) -> str:
    """Without its namespace. An entity is refused, as an error in the file `path`."""
    if element.tag is etree.Entity:
        raise TermnmtError(f"entities are not expanded; write out {element.text}", path, element.sourceline)
    return element.tag.rpartition("}")[2]
