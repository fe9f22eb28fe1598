"""How each family of models is told which way to translate."""

import re
from typing import Any, NamedTuple

from babel import Locale, UnknownLocaleError

from termnmt.errors import TermnmtError
from termnmt.language.pairs import Langs
from termnmt.models.pretrained.variants import canonical, check_variant, closest_code, usual_spelling

# >>cmn_Hans<< in Marian, __zh__ in M2M100, zho_Hans in NLLB, zh_CN in mBART, <2zh> in MADLAD-400
_MADLAD_TOKEN = re.compile(r"<2([a-z]{2,3}(?:_[A-Za-z]+)*)>")
_MARIAN_TOKEN = re.compile(r">>(\w+)<<")
_TOKEN = re.compile(r"__([a-z]{2,3})__|([a-z]{2,3}_[A-Z][A-Za-z]{1,3})")
_T5_TASK = re.compile(r"translation_(\w+?)_to_(\w+)")
_OPUS_NAME = re.compile(r"opus-mt-(?:tc-(?:big|base)-)?([a-z]{2,3})-([a-z]{2,3})$")
_CHOOSE_TWO = "translates between many languages; choose two, as in `langs='en-zh'`"


class Direction(NamedTuple):
    """Token ids are the pretrained model's own."""

    langs: Langs
    prefix: str  # text before the source
    before: list[int]  # tokens before that
    after: list[int]  # tokens after the source
    start: list[int]  # what the decoder reads before it writes text


def direction(name: str, config: Any, tokenizer: Any, langs: Langs | None) -> Direction:
    family = {"marian": _marian, "t5": _t5, "mt5": _t5}.get(config.model_type, _multilingual)
    found = family(name, config, tokenizer, langs)
    return found._replace(langs=usual_spelling(found.langs))


def _multilingual(name: str, config: Any, tokenizer: Any, langs: Langs | None) -> Direction:
    if not langs:
        raise TermnmtError(_CHOOSE_TWO, name)
    ids = getattr(tokenizer, "lang_token_to_id", None) or tokenizer.get_vocab()
    codes = {found[1] or found[2]: ids[token] for token in ids if (found := _TOKEN.fullmatch(token))}
    source = closest_code(name, langs.source, codes, is_target=False)
    target = closest_code(name, langs.target, codes, is_target=True)
    tokenizer.src_lang = source
    # Where the source's token follows its text, the decoder starts from the target's alone.
    lead = [tokenizer.eos_token_id] if tokenizer.prefix_tokens else []
    return Direction(langs, "", tokenizer.prefix_tokens, tokenizer.suffix_tokens, [*lead, codes[target]])


def _marian(name: str, config: Any, tokenizer: Any, langs: Langs | None) -> Direction:
    named = _OPUS_NAME.search(name.partition("@")[0])
    stated = (tokenizer.source_lang or (named and named[1]), tokenizer.target_lang or (named and named[2]))
    own = [canonical(code) if code and _locale(code) else None for code in stated]  # None for a group
    if not langs:
        if not (own[0] and own[1]):
            raise TermnmtError("does not state one pair of languages; give it, as in `langs='en-zh'`", name)
        langs = Langs(own[0], own[1])
    ids = tokenizer.get_vocab()
    codes = {found[1]: ids[token] for token in ids if (found := _MARIAN_TOKEN.fullmatch(token))}
    checked = zip(own[:1] if codes else own, langs)  # with tokens, these say what it can write
    if any(code and code != canonical(asked) for code, asked in checked):
        raise TermnmtError(f"the model translates {stated[0]}-{stated[1]}, not {langs}", name)
    if stated[1] and own[1] and not codes:
        check_variant(name, langs.target, stated[1])
    before = [codes[closest_code(name, langs.target, codes, is_target=True)]] if codes else []
    return Direction(langs, "", before, [tokenizer.eos_token_id], [config.decoder_start_token_id])


def _t5(name: str, config: Any, tokenizer: Any, langs: Langs | None) -> Direction:
    start = getattr(config, "decoder_start_token_id", None)
    start = config.pad_token_id if start is None else start
    if codes := {found[1] for token in tokenizer.get_vocab() if (found := _MADLAD_TOKEN.fullmatch(token))}:
        if not langs:
            raise TermnmtError(_CHOOSE_TWO, name)
        token = f"<2{closest_code(name, langs.target, codes, is_target=True)}>"
        before = tokenizer(token, add_special_tokens=False).input_ids
        return Direction(langs, "", before, [tokenizer.eos_token_id], [start])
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
    pair = Langs(*map(canonical, langs))
    if prefixes and pair not in prefixes:
        raise TermnmtError(f"translates {known} by its task_specific_params, not {langs}", name)
    source, target = (locale.english_name if (locale := _locale(code)) else code for code in pair)
    prefix = prefixes.get(pair, f"translate {source} to {target}:")
    check_variant(name, langs.target, pair.target)
    return Direction(langs, prefix.strip(), [], [tokenizer.eos_token_id], [start])


def _locale(code: str) -> Locale | None:
    try:
        return Locale.parse(canonical(code))
    except (UnknownLocaleError, ValueError):
        return None
