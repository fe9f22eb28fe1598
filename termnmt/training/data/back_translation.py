"""Pairs made from text in the target language, by a model that is trained the other way round."""

import logging
import math
import random
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from termnmt.config import TrainConfig
from termnmt.language.pairs import Langs
from termnmt.language.wording import counted
from termnmt.text.outputs import write_lines
from termnmt.text.parallel import Pair
from termnmt.translator import Translator

logger = logging.getLogger(__name__)

_SHARE = 0.2  # of the run's minutes, epochs or steps, for the reverse model
_MOST_TO_ONE = 2  # synthetic pairs for each real one
_LINES_A_MINUTE = 8000  # of the run; translating them takes about a tenth of that time on a laptop


def chosen_lines(
    lines: Sequence[str], real: Sequence[Pair], unseen: Sequence[Pair], config: TrainConfig
) -> list[str]:
    """As many distinct new lines as are worth translating. None is a target of `real` or `unseen`."""
    known = {target for pairs in (real, unseen) for _, target in pairs}
    new = [line for line in dict.fromkeys(map(str.strip, lines)) if line and line not in known]
    most = min(len(new), _MOST_TO_ONE * len(real), _LINES_A_MINUTE * (config.minutes or math.inf))
    return random.Random(config.seed).sample(new, int(most))


def back_translated(
    lines: Sequence[str],
    real: Sequence[Pair],
    langs: Langs,
    config: TrainConfig,
    device: str,
    train: Callable[..., object],
) -> list[Pair]:
    """A pair for each of `lines` whose translation has no issue. `train` makes the model from `real`."""
    budget = {
        "minutes": config.minutes and _SHARE * config.minutes,
        "epochs": config.epochs and _SHARE * config.epochs,
        "steps": config.steps and math.ceil(_SHARE * config.steps),
    }
    reverse = Langs(langs.target, langs.source)
    logger.info(f"Training a {reverse} model to back-translate {counted(len(lines), 'line')}.")
    with tempfile.TemporaryDirectory() as temporary:
        files, folder = (Path(temporary, "sources"), Path(temporary, "targets")), Path(temporary, "model")
        for path, side in zip(files, (1, 0)):
            write_lines(path, (pair[side] for pair in real))
        train(files, folder, langs=reverse, encoding="utf-8", device=device, seed=config.seed, **budget)
        with Translator.load(folder, device=device) as translator:
            results = translator.translate(lines, beam=1)
    pairs = [(result.text, result.source) for result in results if not result.issues]
    logger.info(f"Back-translated {counted(len(pairs), 'line')}; the {langs} model is next.")
    return pairs
