"""Stage directions that only one side of a subtitle pair has."""

import re

from termnmt.text.parallel import Pair

_DIRECTIONS = (
    r"laugh\w*|applau\w*|cheer\w*|clapping|music\w*|sings|singing|sighs?|video|audio|recording|inaudible"
    r"|gelächter|lachen|beifall|musik|rires?|risas?|aplausos|musique|música"
    r"|笑|掌声|掌聲|鼓掌|拍手|欢呼|歡呼|音乐|音樂|歌声|叹气|视频|录像|录音"
)
_REMARK = re.compile(r"\s?[(（\[【]([^()（）\[\]【】]{1,30})[)）\]】]")
_DIRECTION = re.compile(
    rf"(?:\w+ )?(?:{_DIRECTIONS})(?:[ ,]+\w+){{0,2}}|\w{{0,3}}(?:{_DIRECTIONS})[\w，、]{{0,3}}", re.IGNORECASE
)


def without_one_sided_directions(pair: Pair) -> Pair:
    """(Applause) or （笑声） goes if the other side has no remark in brackets at all."""
    source, target = pair
    if bool(_REMARK.search(source)) == bool(_REMARK.search(target)):
        return pair
    source, target = (
        _REMARK.sub(lambda remark: "" if _DIRECTION.fullmatch(remark[1].strip()) else remark[0], side).strip()
        for side in pair
    )
    return source, target
