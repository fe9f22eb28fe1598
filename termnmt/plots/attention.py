"""A heat map of where a model looked while it wrote each token."""

import textwrap
from typing import TYPE_CHECKING

from termnmt.errors import StrPath, TermnmtError
from termnmt.plots.canvas import drawing
from termnmt.results import AttentionMap

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_CELL = 0.3  # inches
_MOST_TOKENS = 150
_TERM_COLOUR = "#d95f02"


def plot_attention(attention: AttentionMap, output: StrPath) -> "Figure":
    """Draw `attention`, from `Translator.attention`, to the .png or .svg `output`.

    Source tokens run across and target tokens down; the columns and rows of terms are framed.
    """
    rows, columns = attention.weights.shape
    if not (rows and columns):
        raise TermnmtError("there is nothing to draw: the sentence or its translation is empty")
    if max(rows, columns) > _MOST_TOKENS:
        raise TermnmtError(f"a picture holds {_MOST_TOKENS} tokens a side; give a shorter sentence")

    with drawing(output, 2.5 + _CELL * columns, 2 + _CELL * rows) as figure:
        axes = figure.subplots()
        cells = axes.pcolormesh(attention.weights, cmap="Blues", vmin=0)
        axes.set(aspect="equal", ylim=(rows, 0))
        axes.spines[:].set(visible=True, color="0.8")
        axes.xaxis.tick_top()
        axes.tick_params(length=0)
        for axis, tokens, terms, frame in (
            (axes.xaxis, attention.source, attention.source_terms, axes.axvspan),
            (axes.yaxis, attention.target, attention.target_terms, axes.axhspan),
        ):
            axis.set_ticks([place + 0.5 for place in range(len(tokens))], list(map(_label, tokens)))
            for start, end in terms:
                frame(start, end, fill=False, edgecolor=_TERM_COLOUR, linewidth=1.5, clip_on=False, zorder=3)
                for label in axis.get_ticklabels()[start:end]:
                    label.set_color(_TERM_COLOUR)
        for label in axes.get_xticklabels():
            label.set(rotation=45, horizontalalignment="left", rotation_mode="anchor")
        axes.set_xlabel(textwrap.fill(attention.text, max(20, 2 * columns)), labelpad=10)
        figure.colorbar(cells, label="attention")
    return figure


def _label(token: str) -> str:
    return token.strip() or "␣"
