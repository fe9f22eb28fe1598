"""Training loss, dev loss and dev BLEU over time, from the logs in model folders."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from termnmt.errors import StrPath, TermnmtError
from termnmt.models.training_log import LOG_FILE, LogRecord, decode_log
from termnmt.plots.canvas import check_picture, drawing
from termnmt.text.files import path_list
from termnmt.text.transaction import read_files

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_DASHES = ("-", "--", ":")  # tell models apart once the ten colours are used up
_DEV: dict[str, Any] = {"marker": "o", "markersize": 5, "markerfacecolor": "white", "linewidth": 1}
_SMOOTHING_SHARE = 0.02  # of a log's records are averaged on each side of a point


def plot_training(models: StrPath | Sequence[StrPath], output: StrPath) -> "Figure":
    """Draw a line for each folder in `models`, which may still be training, to the .png or .svg `output`."""
    folders = list(map(Path, path_list(models)))
    if not folders:
        raise TermnmtError("name at least one model folder")
    check_picture(output, [folder / LOG_FILE for folder in folders])
    logs = list(map(_read_log, folders))
    names = [folder.resolve().name for folder in folders]
    if len(set(names)) < len(names):
        names = list(map(str, folders))

    with drawing(output, 11, 4) as figure:
        loss, bleu = figure.subplots(1, 2, sharex=True)
        for index, log in enumerate(logs):
            style: dict[str, Any] = {"color": f"C{index}", "linestyle": _DASHES[index // 10 % len(_DASHES)]}
            minutes, values = _series(log, "loss")
            loss.plot(minutes, values, alpha=0.2, linewidth=0.6, **style)
            loss.plot(minutes, _smoothed(values), marker="." if len(values) == 1 else "", **style)
            loss.plot(*_series(log, "dev_loss"), **_DEV, **style)
            bleu.plot(*_series(log, "dev_bleu"), **_DEV, **style)
        for axes, title in ((loss, "Loss per target token"), (bleu, "Dev BLEU")):
            axes.set(title=title, xlabel="minutes")
            axes.grid()
        _zoom(loss, logs)
        bleu.set(xlim=(0, None), ylim=(0, None))
        _explain_losses(loss, with_dev=any(record.dev_loss is not None for log in logs for record in log))
        figure.legend(bleu.lines, names, loc="outside right upper", frameon=False)
    return figure


def _series(log: Sequence[LogRecord], key: str) -> tuple[list[float], list[float]]:
    """The minutes and the values of the records that have `key`."""
    known = [record for record in log if getattr(record, key) is not None]
    return [record.seconds / 60 for record in known], [getattr(record, key) for record in known]


def _smoothed(values: Sequence[float]) -> np.ndarray:
    """A centred moving average. It is narrower at the start, where a wide one would lift the steep fall."""
    places, sums = np.arange(len(values)), np.cumsum([0, *values])
    reach = np.minimum(places // 4, max(2, round(_SMOOTHING_SHARE * len(values))))
    starts, ends = places - reach, np.minimum(places + reach + 1, len(values))
    return (sums[ends] - sums[starts]) / (ends - starts)


def _zoom(axes: "Axes", logs: Sequence[Sequence[LogRecord]]) -> None:
    """Let the first losses run off the top, since they would flatten the rest."""
    shown = [
        value
        for log in logs
        for value in _series(log[len(log) // 10 :], "loss")[1] + _series(log, "dev_loss")[1]
    ]
    if shown and (top := 1.25 * max(shown)) < axes.get_ylim()[1]:
        axes.set_ylim(max(0, min(shown) - 0.05 * top), top)


def _explain_losses(axes: "Axes", *, with_dev: bool) -> None:
    from matplotlib.lines import Line2D

    kinds: dict[str, Any] = {"training, smoothed": {}} | ({"dev": _DEV} if with_dev else {})
    lines = [Line2D([], [], color="0.3", **style) for style in kinds.values()]
    axes.legend(lines, list(kinds), loc="upper right", frameon=False)


def _read_log(folder: Path) -> list[LogRecord]:
    if (content := read_files(folder, [LOG_FILE]).get(LOG_FILE)) is None:
        raise TermnmtError(f"holds no {LOG_FILE}; name a folder that `termnmt train` wrote", folder)
    if not (records := decode_log(content, folder / LOG_FILE)):
        raise TermnmtError("holds no training record", folder / LOG_FILE)
    return records
