"""How glossaries and term bases mark a term as preferred or forbidden."""

import re
from collections.abc import Iterable
from enum import IntEnum

_BANNED = re.compile(
    r"(deprecated|superseded|forbidden|banned|prohibited|obsolete|outdated|rejected|avoid|blocked|disallowed"
    r"|blacklist(ed)?|non[- ]?term|not[- ]?(recommended|allowed|used|to be used)"
    r"|(do ?not|don['’]t|never) ?use|verboten|veraltet|abgelehnt|gesperrt"
    r"|nicht (verwenden|erlaubt|empfohlen)|interdit|obsolète|à éviter|déconseillé|prohibido|obsoleto"
    r"|已?(禁用|禁止|弃用|棄用|废弃|廢棄)|(禁止|请勿|請勿)使用|勿用|不推荐|不推薦"
    r"|使用禁止|非推奨)([- ]?(term|admn).*)?",
    re.IGNORECASE,
)
_PREFERRED = re.compile(r"preferred|bevorzugt|首选|首選|推荐|推薦", re.IGNORECASE)
_SEPARATOR = re.compile("[;,|；]")  # as in memoQ's CasePermissive;HalfPrefix;NonTerm

FLAGS = dict.fromkeys(("", "no", "n", "false", "falsch", "0", "否", "-"), False) | dict.fromkeys(
    ("yes", "y", "true", "wahr", "1", "x", "是", "✓", "√"), True
)


class Status(IntEnum):
    """Best first."""

    PREFERRED = 0
    ALLOWED = 1
    FORBIDDEN = 2


def is_banned(text: str) -> bool:
    return bool(_BANNED.fullmatch(text.replace("_", " ").strip()))


def is_flag(text: str) -> bool:
    return text.strip().lower() in FLAGS


def status_of(fields: Iterable[tuple[str, str]]) -> Status:
    """From a term's (role, value) fields: a `status` in words, or the flags `forbidden` and `preferred`."""
    words = []
    for role, value in fields:
        if role == "status":
            words += _SEPARATOR.split(value)
        elif FLAGS.get(value.strip().lower()):
            words.append(role)
    if any(map(is_banned, words)):
        return Status.FORBIDDEN
    return Status.PREFERRED if any(_PREFERRED.match(word.strip()) for word in words) else Status.ALLOWED
