"""The figure that every picture is drawn on: its fonts, and saving it."""

import logging
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from termnmt.errors import StrPath, TermnmtError
from termnmt.text.outputs import check_output, replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

logger = logging.getLogger(__name__)

_STYLE: dict[str, Any] = {
    "font.family": ["DejaVu Sans", "Noto Sans CJK SC"],  # one comes with matplotlib, one with the extra
    "text.parse_math": False,  # $x$ is text
    "svg.fonttype": "path",  # outlines, so that a viewer needs no font
    "svg.hashsalt": "termnmt",  # the same picture gives the same file
    "savefig.dpi": 150,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "0.9",
}


def check_picture(output: StrPath, inputs: Iterable[StrPath | None] = ()) -> None:
    """Refuse, before any work is done, a picture that could not be made."""
    if Path(output).suffix.lower() not in (".png", ".svg"):
        raise TermnmtError("a picture's name must end in .png or .svg", output)
    check_output(output, inputs)
    _load_font()


@contextmanager
def drawing(output: StrPath, width: float, height: float) -> Iterator["Figure"]:
    """A figure, measured in inches, that is saved when the block ends. Global settings stay as they are."""
    check_picture(output)
    from matplotlib import style
    from matplotlib.figure import Figure

    with style.context(["default", _STYLE]), warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", "Glyph")
        figure = Figure((width, height), layout="compressed")
        yield figure
        with replacing(output) as temporary:
            kind = Path(output).suffix[1:].lower()
            figure.savefig(temporary, format=kind, bbox_inches="tight", metadata={"Date": None})
    missing = set()
    for warning in caught:
        if glyph := re.match(r"Glyph (\d+)", str(warning.message)):
            missing.add(chr(int(glyph[1])))
        else:
            warnings.warn(warning.message, stacklevel=3)
    if missing:
        logger.warning("the fonts lack %s, which the picture shows as boxes.", " ".join(sorted(missing)))


@cache
def _load_font() -> None:
    try:
        from matplotlib.font_manager import fontManager
        from noto_cjk_sans_otc import FONT_PATH
    except ImportError:
        raise TermnmtError('pictures need Matplotlib and a font: pip install "termnmt[plot]"') from None
    fontManager.addfont(str(FONT_PATH))
