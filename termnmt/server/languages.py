"""Language codes as clients write them."""

import re

from babel import Locale

from termnmt.errors import TermnmtError
from termnmt.language.codes import closest_tag
from termnmt.language.pairs import base_language

_ALIASES = {"zt": "zh_Hant", "pb": "pt_BR"}  # LibreTranslate's
_CODE = re.compile(r"[a-z]{2,3}(?:[-_][a-z0-9]{2,4}){0,2}", re.IGNORECASE | re.ASCII)


def checked(code: str) -> str:
    if not _CODE.fullmatch(code):
        raise TermnmtError(f"{code[:40]!r} is not a language code")
    return _ALIASES.get(code.lower(), code)


def written_form(code: str) -> str:
    """`en` for `EN-GB`, and `zh-Hant` for `zh_TW`: a model serves every region, but only its own script."""
    is_traditional = closest_tag(code, ["zh_CN", "zh_Hant"]) == "zh_Hant"
    return "zh-Hant" if is_traditional else base_language(code)


def name_of(code: str, in_language: str = "en") -> str:
    language, _, variant = code.partition("-")
    locale = Locale(in_language)
    detail = locale.scripts.get(variant) or locale.territories.get(variant)
    return locale.languages.get(language, language) + (f" ({detail})" if detail else "")
