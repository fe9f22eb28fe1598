"""Comparing what a resuming command asks for with the saved run."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from termnmt.errors import StrPath, TermnmtError
from termnmt.models.presets import PRESETS
from termnmt.text.parallel import Pair
from termnmt.training import sizing
from termnmt.training.budget import Budget
from termnmt.training.checkpoint import RunState
from termnmt.training.data.inputs import Inputs

logger = logging.getLogger(__name__)

_LIMITS = ("minutes", "epochs", "steps")
_REMEDIES = ("batch_tokens", "matrix_rate", "embedding_rate", "precision")  # for NaN and lack of memory
_ADVICE = "or start anew with `overwrite=True` in place of `resume=True`"


def check_settings(state: RunState, given: Mapping[str, Any], inputs: Inputs, folder: StrPath) -> None:
    """Refuse `given` settings and `inputs` that contradict `state`, the run saved in `folder`."""
    saved = state.config.as_dict() | {
        "`start_from=`": state.inputs.start_from,
        "`langs=`": state.inputs.langs,
    }
    if inputs.back_translate and not state.inputs.back_translate:
        raise TermnmtError(f"the saved run has no `back_translate=`; leave that out, {_ADVICE}", folder)
    saved["preset"] = next(
        (name for name, preset in PRESETS.items() if preset.shape == state.config.model), None
    )
    for name, value in {**given, "`start_from=`": inputs.start_from, "`langs=`": inputs.langs}.items():
        if name not in (*_LIMITS, "patience", *_REMEDIES) and value not in (None, saved[name]):
            had = f"no {name}" if saved[name] is None else f"{name} {saved[name]}"
            raise TermnmtError(f"the saved run has {had}, not {value}; leave that out, {_ADVICE}", folder)


def check_data(state: RunState, digests: Mapping[str, str], folder: StrPath) -> None:
    """Refuse data whose `digests` differ from those of the run saved in `folder`."""
    for name, digest in digests.items():
        if digest != state.digests.get(name):
            raise TermnmtError(
                f"the {name} differs from the saved run's; give the same, "
                f"fine-tune with `start_from=`, {_ADVICE}",
                folder,
            )


def apply_changes(state: RunState, given: Mapping[str, Any], pairs: Sequence[Pair], started: float) -> None:
    """Take over the settings that may change. New limits replace all the old ones."""
    config, counters = state.config, state.counters
    changed = {
        name: given[name]
        for name in (*_LIMITS, "patience", *_REMEDIES)
        if name in given and given[name] != getattr(config, name)
    }
    for name, value in changed.items():
        logger.info(f"{name} is now {value}.")
    if has_new_limits := not changed.keys().isdisjoint(_LIMITS):
        changed |= {name: given.get(name) for name in _LIMITS}
        if not (changed["epochs"] or changed["steps"]):
            changed["epochs"] = counters.epoch + sizing.most_epochs(pairs)
    state.config = msgspec.structs.replace(config, **changed)
    if not (has_new_limits or "patience" in changed):
        return
    # The run joins the schedule of the new budget where it stands, and warms up to that rate.
    budget = Budget(state.config, counters, started)
    counters.share = budget.share()
    counters.round = budget.round()
    if counters.share < 1:
        counters.finished, counters.stale, counters.warmup_from = False, 0, counters.step
