"""All that comes before the first step: read, clean, split, align, and build, open or reload the model."""

import hashlib
import logging
import math
import random
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import msgspec
import numpy as np
import torch

from termnmt.config import TrainConfig
from termnmt.errors import StrPath, TermnmtError
from termnmt.language.pairs import Langs, base_language, language_of_text
from termnmt.language.wording import counted
from termnmt.language.words import tidy
from termnmt.models.folder import SavedModel
from termnmt.models.loading import open_model
from termnmt.terms.glossary import Glossary
from termnmt.text.files import read_lines
from termnmt.text.parallel import Pair, ParallelText
from termnmt.training import fine_tuning, resuming, sizing
from termnmt.training.checkpoint import BACK_TRANSLATED, Checkpoint, RunState
from termnmt.training.data.back_translation import back_translated, chosen_lines
from termnmt.training.data.cleaning import clean, hold_out
from termnmt.training.data.inputs import Inputs, Texts
from termnmt.training.data.lexical_counts import update_lexical_table
from termnmt.training.data.links import number_links, term_links, usual_renderings
from termnmt.training.data.marking import Link
from termnmt.training.distributed import World
from termnmt.training.initialisation import initialise_embeddings, new_model

logger = logging.getLogger(__name__)

_MADE = "back-translated text"
_HELD_OUT = 400  # pairs for validation, and as many for calibration
_PAIRS_PER_SECOND = 2500  # of the budget; preparing more would leave too little time to train


class TrainingData(NamedTuple):
    sources: tuple[str, ...]
    targets: tuple[str, ...]
    links: np.ndarray
    numbers: dict[int, list[Link]]
    dev: list[Pair]
    calibration: list[Pair]


class _Split(NamedTuple):
    training: list[Pair]
    dev: list[Pair]
    calibration: list[Pair]


def new_run(
    inputs: Inputs,
    glossary: Glossary | None,
    given: Mapping[str, Any],
    world: World,
    train: Callable[..., object],
) -> tuple[Checkpoint, TrainingData]:
    """`given` are the settings that the user chose. `train` makes the model for back-translation."""
    start = None
    if inputs.start_from:
        fine_tuning.check_settings(given)
        start = open_model(inputs.start_from, inputs.langs, torch.device("cpu"))
    texts = inputs.read(glossary, start.info.langs if start else None)
    corpus = texts.corpus
    if start:
        fine_tuning.check_languages(corpus.pairs, inputs, corpus.langs)
        logger.info("Fine-tuning %s.", inputs.start_from)
    demonstration = bool(corpus.folder and corpus.folder.is_sample)
    if demonstration:
        logger.warning("Training on the embedded sample: this model is only a demonstration.")
    elif corpus.folder:
        logger.info("Training on the folder %s.", corpus.folder.path)
    if given.keys().isdisjoint({"minutes", "epochs", "steps"}):
        given = {**given, "minutes": sizing.default_minutes(len(corpus.pairs))}
    config = fine_tuning.gentle_config(start, given) if start else TrainConfig().updated(**given)
    if config.minutes:
        logger.info(f"Time budget: {config.minutes:g} min; `minutes=` changes it.")

    pairs = _cleaned(corpus, config)
    extra = _target_text(inputs, corpus.langs, pairs, texts.dev, config, world)
    asked = config  # the reverse model is sized by its own share of this
    config = sizing.complete(config, [*pairs, *zip(extra, extra)], world.device, world.size)
    state = RunState(
        config=config,
        inputs=msgspec.structs.replace(inputs.absolute(), langs=str(corpus.langs)),
        digests=texts.digests(),
        most_pairs=math.ceil(config.minutes * 60 * _PAIRS_PER_SECOND) if config.minutes else len(pairs),
    )
    split, files = _split(pairs, texts.dev, state), {}
    if extra:
        made = back_translated(extra, split.training, corpus.langs, asked, str(world.device), train)
        files[BACK_TRANSLATED] = msgspec.json.encode(clean(made, corpus.langs, config)[0])
        state.digests |= _made_digest(files)
        split = _with_made_pairs(split, files)
        pairs = split.training  # for the tokenizers

    def build() -> SavedModel:
        if start:
            model = fine_tuning.adapted(start, pairs, config, demonstration)
        else:
            model = new_model(pairs, corpus.langs, config, texts.glossary, demonstration)
        if model.network.lexical_table is not None:
            update_lexical_table(model.network.lexical_table, model.vocabulary, *zip(*split.training))
        return model

    with ThreadPoolExecutor(1) as pool:  # the model is built while the words are aligned
        building = pool.submit(build)
        prepared = _prepared(split, texts)
        renderings = usual_renderings(prepared.sources, prepared.targets, prepared.links)
    model = building.result()
    if not start:
        initialise_embeddings(model, prepared.sources, prepared.targets, prepared.links)
    model.lexicon = fine_tuning.merged_lexicon(model.lexicon, renderings)
    return Checkpoint(state, model.files() | files), prepared


def resumed_run(
    folder: StrPath, inputs: Inputs, glossary: Glossary | None, given: Mapping[str, Any], started: float
) -> tuple[Checkpoint, TrainingData | None]:
    """Returns no training data if the run has already finished."""
    checkpoint = Checkpoint.load(folder)
    state = checkpoint.state
    resuming.check_settings(state, given, inputs, folder)
    inputs = inputs.filled_from(state.inputs)
    texts = inputs.read(glossary, None)
    files = checkpoint.model_files if _MADE in state.digests else {}
    resuming.check_data(state, texts.digests() | (_made_digest(files) if files else {}), folder)
    state.inputs = inputs.absolute()
    pairs = _cleaned(texts.corpus, state.config)
    resuming.apply_changes(state, given, pairs, started)
    counters = state.counters
    place = (
        f"step {counters.step:,}, epoch {counters.epoch:.1f}, after {counters.command_seconds / 60:.1f} min"
    )
    if counters.finished:
        logger.info(f"The run finished at {place}; a larger `minutes=`, `epochs=` or `steps=` extends it.")
        return checkpoint, None
    logger.info(f"Resuming at {place}.")
    return checkpoint, _prepared(_with_made_pairs(_split(pairs, texts.dev, state), files), texts)


def _target_text(
    inputs: Inputs, langs: Langs, pairs: list[Pair], dev: list[Pair], config: TrainConfig, world: World
) -> list[str]:
    """The lines to back-translate."""
    if not (path := inputs.back_translate):
        return []
    if world.size > 1:
        raise TermnmtError("`back_translate=` trains a second model, which torchrun cannot; use one process")
    lines = read_lines(path, inputs.encoding)
    if (found := language_of_text(lines)) and found != base_language(langs.target):
        raise TermnmtError(f"looks like {found}, but back-translation needs text in {langs.target}", path)
    tidied = [tidy(line, langs.target) for line in lines]
    unseen = [(source, tidy(target, langs.target).strip()) for source, target in dev]
    if not (chosen := chosen_lines(tidied, pairs, unseen, config)):
        raise TermnmtError("has no line that the training pairs lack", path)
    return chosen


def _made_digest(files: Mapping[str, bytes]) -> dict[str, str]:
    return {_MADE: hashlib.sha256(files.get(BACK_TRANSLATED, b"")).hexdigest()}


def _with_made_pairs(split: _Split, files: Mapping[str, bytes]) -> _Split:
    """Back-translated pairs are only trained on, and never held out."""
    made = msgspec.json.decode(files.get(BACK_TRANSLATED, b"[]"), type=list[Pair])
    return split._replace(training=[*split.training, *made])


def _cleaned(corpus: ParallelText, config: TrainConfig) -> list[Pair]:
    pairs, dropped = clean(corpus.pairs, corpus.langs, config)
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in dropped.most_common()) or "none"
    logger.info(f"Read {counted(len(corpus.pairs), f'{corpus.langs} pair')}; dropped {reasons}.")
    if not pairs:
        raise TermnmtError(f"no pair is left to train on (dropped {reasons})")
    return pairs


def _prepared(split: _Split, texts: Texts) -> TrainingData:
    pairs, dev, calibration = split
    sources, targets = zip(*pairs)
    langs = texts.corpus.langs
    links = term_links(sources, targets, langs, texts.glossary)
    logger.info(f"Aligned {counted(len(links), 'word or phrase', 'words and phrases')} to practise terms on.")
    return TrainingData(sources, targets, links, number_links(sources, targets, langs), dev, calibration)


def _split(pairs: list[Pair], dev: list[Pair], state: RunState) -> _Split:
    rng = random.Random(state.config.seed)
    if len(pairs) > state.most_pairs:
        logger.info(f"There is time for only {state.most_pairs:,} of them, drawn at random.")
        pairs = rng.sample(pairs, state.most_pairs)
    size = min(_HELD_OUT, len(pairs) // 50 + 20) if len(pairs) >= sizing.FEWEST_TO_GENERALISE else 0
    if dev:
        dev = rng.sample(dev, min(len(dev), max(size, 100)))
    elif size:
        pairs, dev = hold_out(pairs, size, rng)
        logger.info(f"Held out {counted(len(dev), 'pair')} as a dev set.")
    else:
        logger.info("Too few pairs to hold out a dev set: BLEU is measured on the training pairs.")
    pairs, calibration = hold_out(pairs, size, rng, like=dev)
    return _Split(pairs, dev or pairs, calibration)
