"""How each family of models is told which way to translate."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from babel import Locale, UnknownLocaleError
from babel.core import get_global

from termnmt.errors import TermnmtError
from termnmt.language.pairs import Langs, base_language

# >>cmn_Hans<< in Marian, __zh__ in M2M100, zho_Hans in NLLB, zh_CN in mBART
_MARIAN_TOKEN = re.compile(r">>(\w+)<<")
_TOKEN = re.compile(r"__([a-z]{2,3})__|([a-z]{2,3}_[A-Z][A-Za-z]{1,3})")
_T5_TASK = re.compile(r"translation_(\w+?)_to_(\w+)")
_OPUS_NAME = re.compile(r"opus-mt-(?:tc-(?:big|base)-)?([a-z]{2,3})-([a-z]{2,3})$")


class Direction(NamedTuple):
    """Token ids are the pretrained model's own."""

    langs: Langs
    prefix: str  # text before the source
    before: list[int]  # tokens before that
    after: list[int]  # tokens after the source
    start: list[int]  # what the decoder reads before it writes text


def direction(name: str, config: Any, tokenizer: Any, langs: Langs | None) -> Direction:
    if config.model_type == "marian":
        return _marian(name, config, tokenizer, langs)
    if config.model_type in ("t5", "mt5"):
        return _t5(name, config, tokenizer, langs)
    if not langs:
        raise TermnmtError("translates between many languages; choose two, as in `langs='en-zh'`", name)
    ids = getattr(tokenizer, "lang_token_to_id", None) or tokenizer.get_vocab()
    codes = {found[1] or found[2]: ids[token] for token in ids if (found := _TOKEN.fullmatch(token))}
    source, target = (_closest(name, language, codes) for language in langs)
    tokenizer.src_lang = source
    # Where the source's token follows its text, the decoder starts from the target's alone.
    lead = [tokenizer.eos_token_id] if tokenizer.prefix_tokens else []
    return Direction(langs, "", tokenizer.prefix_tokens, tokenizer.suffix_tokens, [*lead, codes[target]])


def _marian(name: str, config: Any, tokenizer: Any, langs: Langs | None) -> Direction:
    named = _OPUS_NAME.search(name)
    stated = (tokenizer.source_lang or (named and named[1]), tokenizer.target_lang or (named and named[2]))
    own = [_canonical(code) if code and _locale(code) else None for code in stated]  # None for a group
    if not langs:
        if not (own[0] and own[1]):
            raise TermnmtError("does not state one pair of languages; give it, as in `langs='en-zh'`", name)
        langs = Langs(own[0], own[1])
    ids = tokenizer.get_vocab()
    codes = {found[1]: ids[token] for token in ids if (found := _MARIAN_TOKEN.fullmatch(token))}
    checked = zip(own[:1] if codes else own, langs)  # with tokens, these say what it can write
    if any(code and code != _canonical(asked) for code, asked in checked):
        raise TermnmtError(f"the model translates {stated[0]}-{stated[1]}, not {langs}", name)
    before = [codes[_closest(name, langs.target, codes)]] if codes else []
    return Direction(langs, "", before, [tokenizer.eos_token_id], [config.decoder_start_token_id])


def _t5(name: str, config: Any, tokenizer: Any, langs: Langs | None) -> Direction:
    tasks = getattr(config, "task_specific_params", None) or {}
    prefixes = {
        Langs(*found.groups()): settings.get("prefix", "")
        for task, settings in tasks.items()
        if (found := _T5_TASK.fullmatch(task))
    }
    known = ", ".join(map(str, prefixes))
    if not langs and len(prefixes) != 1:
        example = str(next(iter(prefixes), "en-de"))
        raise TermnmtError(f"needs a pair of languages, as in `langs={example!r}`", name)
    langs = langs or next(iter(prefixes))
    pair = Langs(*map(base_language, langs))
    if prefixes and pair not in prefixes:
        raise TermnmtError(f"translates {known} by its task_specific_params, not {langs}", name)
    source, target = (locale.english_name if (locale := _locale(code)) else code for code in pair)
    prefix = prefixes.get(pair, f"translate {source} to {target}:")
    start = getattr(config, "decoder_start_token_id", None) or config.pad_token_id
    return Direction(langs, prefix.strip(), [], [tokenizer.eos_token_id], [start])


def _closest(name: str, language: str, codes: Iterable[str]) -> str:
    """The code with the variant asked for, else with the language's usual script, else with no variant."""
    wanted, variants = _canonical(language), language.split("_")[1:]
    likely = get_global("likely_subtags")
    usual = (likely.get("_".join([wanted, *variants])) or likely.get(wanted, "")).split("_")[1:]

    def fit(code: str) -> tuple[bool, ...]:
        variant = code.partition("_")[2]
        return variant in variants, variant in usual, not variant

    matching = [code for code in sorted(codes) if _canonical(code) == wanted]
    if not matching:
        sample = ", ".join(sorted({_canonical(code) for code in codes})[:40])
        raise TermnmtError(f"has no language {language}; among those it has are {sample}", name)
    return max(matching, key=fit)


def _canonical(code: str) -> str:
    """`zh` for `zh_TW`, `zho` or `cmn_Hans`."""
    base = base_language(code)
    return base_language(get_global("language_aliases").get(base, base))


def _locale(code: str) -> Locale | None:
    try:
        return Locale.parse(_canonical(code))
    except (UnknownLocaleError, ValueError):
        return None
