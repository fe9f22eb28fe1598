"""Loss and dev BLEU over time, from the logs in model folders."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from termnmt.errors import StrPath, TermnmtError
from termnmt.models.training_log import LOG_FILE, LogRecord, decode_log
from termnmt.plots.canvas import check_picture, drawing
from termnmt.text.files import path_list
from termnmt.text.transaction import read_files

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DASHES = ("-", "--", ":")  # tell models apart once the ten colours are used up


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
        for axes, key, title in ((loss, "loss", "Training loss"), (bleu, "dev_bleu", "Dev BLEU")):
            for index, log in enumerate(logs):
                known = [record for record in log if getattr(record, key) is not None]
                axes.plot(
                    [record.seconds / 60 for record in known],
                    [getattr(record, key) for record in known],
                    linestyle=_DASHES[index // 10 % len(_DASHES)],
                    marker="." if axes is bleu or len(known) == 1 else "",
                )
            axes.set(title=title, xlabel="minutes")
            axes.grid()
        bleu.set(xlim=(0, None), ylim=(0, None))
        figure.legend(bleu.lines, names, loc="outside right upper", frameon=False)
    return figure


def _read_log(folder: Path) -> list[LogRecord]:
    if (content := read_files(folder, [LOG_FILE]).get(LOG_FILE)) is None:
        raise TermnmtError(f"holds no {LOG_FILE}; name a folder that `termnmt train` wrote", folder)
    if not (records := decode_log(content, folder / LOG_FILE)):
        raise TermnmtError("holds no training record", folder / LOG_FILE)
    return records
