"""Format strings in the manner of printf, whose arguments are taken in order and whose % must be doubled."""

import re
from collections.abc import Iterable
from itertools import count

from termnmt.documents.units import Code, Piece

_DIRECTIVE = re.compile(
    r"%%|%(?P<named>\d+\$|\([^()]*\))?[-+#0,']*+(?:\d+|\*)?(?:\.(?:\d+|\*))?(?:hh?|ll?|[Ljzt])?(?:[A-Za-z@]|<\w+>)"
)


def directives(text: str) -> list[str]:
    return [found[0] for found in _DIRECTIVE.finditer(text) if found[0] != "%%"]


class FormatString:
    """Two or more directives without a name or number become codes, so that a change of order shows."""

    def __init__(self, source: str, *, can_number: bool) -> None:
        """`can_number` says whether the programming language knows `%2$s`."""
        self._can_number = can_number
        found = [one for one in _DIRECTIVE.finditer(source) if one[0] != "%%"]
        self._known = {one[0] for one in found}
        self._has_codes = sum(not one["named"] for one in found) > 1
        self._codes: dict[Code, int] = {}
        # A directive that is not understood here stays as the source has it.
        self._is_understood = "%" not in _DIRECTIVE.sub("", source)

    def read(self, pieces: Iterable[Piece]) -> list[Piece]:
        """The pieces of the source, or of an existing translation, with `%%` as one sign."""
        result: list[Piece] = []
        places = count(1)
        for piece in pieces:
            position = 0
            for found in _DIRECTIVE.finditer(piece) if isinstance(piece, str) and self._is_understood else ():
                result.append(found.string[position : found.start()])
                position, named = found.end(), found["named"] or ""
                if found[0] == "%%":
                    looks_like_directive = _DIRECTIVE.match(found.string, found.start() + 1)
                    result.append(Code("void", "%%") if looks_like_directive else "%")
                elif self._has_codes and not named.startswith("("):
                    place = int(named[:-1][:9]) if named else next(places)
                    result.append(code := Code("void", found[0], key=place))
                    self._codes[code] = place
                else:
                    result.append(found[0])
            result.append(piece[position:] if isinstance(piece, str) else piece)
        return result

    def written(self, pieces: Iterable[Piece]) -> list[Piece]:
        """Directives that changed places are numbered, or where that cannot be, put back in order."""
        pieces = list(pieces)
        codes = [piece for piece in pieces if isinstance(piece, Code) and piece in self._codes]
        ordered = sorted(codes, key=self._codes.__getitem__)
        new: dict[Piece, Piece] = dict(zip(codes, ordered))
        if codes != ordered and self._can_number and not any({*"*$"} & {*str(c.opening)} for c in codes):
            new = {code: Code("void", f"%{self._codes[code]}${str(code.opening)[1:]}") for code in codes}
        return [self._doubled(piece) if isinstance(piece, str) else new.get(piece, piece) for piece in pieces]

    def _doubled(self, text: str) -> str:
        if not self._is_understood:
            return text
        known = () if self._has_codes else tuple(self._known)
        return re.sub("%", lambda found: "%" if text.startswith(known, found.start()) else "%%", text)
