"""Matching the language that a user names with a model's own codes, such as `zho_Hant` or `pob`."""

import logging
from collections.abc import Collection
from typing import NamedTuple

from babel.core import get_global

from termnmt.errors import TermnmtError
from termnmt.language.pairs import Langs, base_language

logger = logging.getLogger(__name__)

_OWN_ALIASES = {"pob": "pt_BR"}  # OPUS
_STAND_FOR = {"no": "nb", "nb": "no"}  # tried if the model lacks the language itself


class _Tag(NamedTuple):
    language: str
    script: str  # as stated; empty if it is not
    region: str

    @classmethod
    def parse(cls, code: str) -> "_Tag":
        base = base_language(code)
        alias = _OWN_ALIASES.get(base) or get_global("language_aliases").get(base, base)
        language, *implied = alias.split("_")
        parts = [*code.split("_")[1:], *implied]
        script = next((part.title() for part in parts if len(part) == 4), "")
        region = next((part.upper() for part in parts if len(part) < 4 and part != "XX"), "")  # mBART's en_XX
        return cls(language, script, region)

    @property
    def likely(self) -> "_Tag":
        """With the usual script and region where none is stated."""
        table = get_global("likely_subtags")
        keys = (f"{self.language}_{self.script}", f"{self.language}_{self.region}", self.language)
        usual = _Tag.parse(next((table[key] for key in keys if key in table), self.language))
        return _Tag(self.language, self.script or usual.script, self.region or usual.region)


def canonical(code: str) -> str:
    """`zh` for `zh_TW`, `zho` or `cmn_Hans`."""
    return _Tag.parse(code).language


def usual_spelling(langs: Langs) -> Langs:
    """As the rest of termnmt knows them: `en-zh_Hant` for `eng_Latn-zho_Hant`, and `zh_TW` for `zh_tw`."""

    def spelled(tag: _Tag) -> str:
        is_implied = tag.script == tag._replace(script="").likely.script
        return "_".join(filter(None, tag._replace(script="") if is_implied else tag))

    return Langs(*(spelled(_Tag.parse(code)) for code in langs))


def closest_code(name: str, language: str, codes: Collection[str], *, is_target: bool) -> str:
    """Of the `codes` of the model `name`, `language` itself or else the nearest in script and region."""
    if own := [code for code in codes if code.lower() == language.lower() and "_" in code]:
        return own[0]
    wanted, tags = _Tag.parse(language), {code: _Tag.parse(code) for code in sorted(codes)}
    matching = [code for code, tag in tags.items() if tag.language == wanted.language]
    matching = matching or [
        code for code, tag in tags.items() if tag.language == _STAND_FOR.get(wanted.language)
    ]
    if not matching:
        sample = ", ".join(sorted({tag.language for tag in tags.values()})[:40])
        raise TermnmtError(f"has no language {language}; among those it has are {sample}", name)

    def fit(code: str) -> tuple[bool, ...]:
        tag = tags[code]
        return (
            tag.likely.script == wanted.likely.script,
            tag.region == wanted.region,
            tag.region in ("", wanted.likely.region),
            bool(tag.script),
            base_language(code) == base_language(language),
        )

    best = max(matching, key=fit)
    if is_target:
        check_variant(name, language, best)
    return best


def check_variant(name: str, language: str, code: str) -> None:
    """Refuse a script, and warn of a region, that `language` states and the model's target `code` is not."""
    wanted, own = _Tag.parse(language), _Tag.parse(code)
    if (wanted.script or wanted.region) and wanted.likely.script != own.likely.script:
        raise TermnmtError(
            f"writes {code}, not the {wanted.likely.script} script that {language} asks for", name
        )
    if wanted.region and wanted.region != own.likely.region:
        logger.warning("%s has no variant for %s, and writes %s.", name, language, code)
