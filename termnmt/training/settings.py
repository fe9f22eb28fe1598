"""Which settings the user chose. Fine-tuning and resuming have their own values for the rest."""

import tomllib
from collections.abc import Mapping
from typing import Any

import msgspec

from termnmt.config import TrainConfig
from termnmt.errors import StrPath, TermnmtError
from termnmt.text.files import read_text


def given_settings(config: TrainConfig | StrPath | None, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Checked: each of `settings`, and all that a TOML file names or that a `TrainConfig` changes."""
    if isinstance(config, TrainConfig):
        defaults = TrainConfig().as_dict()
        given = {name: value for name, value in config.as_dict().items() if value != defaults[name]}
    else:
        given = _read(config) if config else {}
    given |= {name: value for name, value in settings.items() if value is not None}
    return {name: value for name, value in TrainConfig().updated(**given).as_dict().items() if name in given}


def _read(path: StrPath) -> dict[str, Any]:
    try:
        table = tomllib.loads(read_text(path))
        msgspec.convert(table, TrainConfig)
    except (tomllib.TOMLDecodeError, msgspec.ValidationError, RecursionError) as error:
        raise TermnmtError(str(error), path) from None
    return table
