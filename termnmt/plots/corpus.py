"""Sentence lengths and word frequencies of a corpus."""

import math
from typing import TYPE_CHECKING

from termnmt.corpora.stats import CorpusStats, Side
from termnmt.errors import StrPath
from termnmt.plots.canvas import drawing

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_COMMONEST = 15
_MOST_BARS = 50


def plot_corpus(stats: CorpusStats, output: StrPath) -> "Figure":
    """Draw `stats`, from `corpus_stats`, to the .png or .svg `output`: three panels for each language."""
    with drawing(output, 13, 7.5) as figure:
        for row, sides in zip(figure.subplots(2, 3), (stats.source, stats.target)):
            _lengths(row[0], sides)
            _frequency_by_rank(row[1], sides[0])
            _commonest_words(row[2], sides[0])
    return figure


def _lengths(axes: "Axes", sides: list[Side]) -> None:
    # A few very long lines would squeeze the rest, so they share the last bar.
    longest = max(math.ceil(side.lengths.quantile(0.995)) for side in sides)
    width = longest // _MOST_BARS + 1
    edges = [length - 0.5 for length in range(0, longest + width + 1, width)]
    for side in sides:
        axes.hist(
            side.lengths.clip(upper=longest),
            edges,
            weights=[100 / len(side.lengths)] * len(side.lengths),
            histtype="stepfilled" if side is sides[0] else "step",
            label=side.part,
        )
    clipped = any(side.lengths.max() > longest for side in sides)
    axes.set(
        title=f"Sentence length ({sides[0].language})",
        xlabel="words (the last bar includes longer lines)" if clipped else "words",
        ylabel="% of lines",
    )
    axes.locator_params("x", integer=True)
    axes.legend(frameon=False)


def _frequency_by_rank(axes: "Axes", side: Side) -> None:
    axes.loglog(range(1, len(side.frequencies) + 1), side.frequencies.to_numpy())
    axes.set(title=f"Word frequency ({side.language})", xlabel="rank", ylabel="occurrences")
    for axis in (axes.xaxis, axes.yaxis):  # the default labels are mathematical text, which is off
        axis.set_major_formatter("{x:,.10g}")
        axis.set_minor_formatter("")
    axes.grid()


def _commonest_words(axes: "Axes", side: Side) -> None:
    commonest = side.frequencies.head(_COMMONEST)
    axes.barh(range(len(commonest)), commonest.to_numpy(), tick_label=list(commonest.index))
    axes.set(title=f"Commonest words ({side.language})", xlabel="occurrences")
    axes.locator_params("x", nbins=5, integer=True)
    axes.invert_yaxis()
