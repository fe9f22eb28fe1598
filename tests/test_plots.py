import json
import subprocess
import sys

import numpy as np
import pytest

from termnmt.corpora.stats import corpus_stats
from termnmt.errors import TermnmtError
from termnmt.plots.attention import plot_attention
from termnmt.plots.corpus import plot_corpus
from termnmt.plots.training import plot_training
from termnmt.results import AttentionMap

pytest.importorskip("matplotlib")

WEIGHTS = [[0.7, 0.1, 0.1, 0.1], [0.0, 0.1, 0.4, 0.5]]


def attention_map(target=("戴", "口罩")):
    return AttentionMap(
        source=["Wear", r" $\x$", " face", " masks"],
        target=list(target),
        weights=np.array(WEIGHTS),
        source_terms=[(2, 4)],
        target_terms=[(1, 2)],
        text="".join(target),
        alignments=[],
    )


def texts(labels):
    return [label.get_text() for label in labels]


def model_with_log(folder, *records, tail=""):
    folder.mkdir(parents=True)
    lines = [
        json.dumps({"step": 1, **dict(zip(("seconds", "loss", "dev_bleu", "dev_loss"), r))}) + "\n"
        for r in records
    ]
    (folder / "log.jsonl").write_text("".join(lines) + tail)
    return folder


def test_attention_shows_weights_tokens_and_terms(tmp_path):
    axes = plot_attention(attention_map(), tmp_path / "a.PNG").axes[0]
    assert (tmp_path / "a.PNG").read_bytes().startswith(b"\x89PNG")
    assert axes.collections[0].get_array().tolist() == WEIGHTS
    assert texts(axes.get_xticklabels()) == ["Wear", r"$\x$", "face", "masks"]  # as mathematics, it raises
    assert texts(axes.get_yticklabels()) == ["戴", "口罩"] and axes.yaxis_inverted()
    columns, rows = (patch.get_bbox() for patch in axes.patches)
    assert (columns.x0, columns.x1, rows.y0, rows.y1) == (2, 4, 1, 2)


@pytest.mark.parametrize("suffix", ["png", "svg"])
def test_chinese_is_drawn_as_glyphs(tmp_path, caplog, suffix):
    """Boxes would all look alike."""
    first, second = tmp_path / f"1.{suffix}", tmp_path / f"2.{suffix}"
    plot_attention(attention_map(["戴", "體"]), first)
    plot_attention(attention_map(["體", "戴"]), second)
    assert "fonts lack" not in caplog.text
    assert first.read_bytes() != second.read_bytes()
    if suffix == "svg":
        assert b"NotoSansCJKsc" in first.read_bytes() and b"<text" not in first.read_bytes()


def test_characters_outside_the_fonts_get_one_warning(tmp_path, caplog):
    plot_attention(attention_map(["ก", "ข"]), tmp_path / "a.png")
    assert caplog.text.count("fonts lack ก ข,") == 1


def test_training_draws_each_model_over_minutes(tmp_path):
    first = model_with_log(tmp_path / "_gru", (30, 5.0, None), (90, 3.0, 12.5, 3.5), tail='{"seconds": 9')
    second = model_with_log(tmp_path / "基线", (60, 4.0, 9.0))  # as 0.2.0 wrote it, without dev loss
    figure = plot_training([first, second], tmp_path / "t.svg")
    loss, bleu = ([line.get_xydata().tolist() for line in axes.lines] for axes in figure.axes)
    assert loss[0::3] == loss[1::3] == [[[0.5, 5.0], [1.5, 3.0]], [[1.0, 4.0]]]  # as logged, and smoothed
    assert loss[2::3] == [[[1.5, 3.5]], []]
    assert bleu == [[[1.5, 12.5]], [[1.0, 9.0]]]
    assert texts(figure.legends[0].texts) == ["_gru", "基线"]


def test_smoothing_removes_noise_and_follows_the_first_fall(tmp_path):
    seconds = np.arange(1, 601)
    trend = 3 + 5 / seconds**0.5
    noisy = trend + 0.3 * (-1) ** seconds * (seconds > 50)
    folder = model_with_log(tmp_path / "m", *zip(seconds.tolist(), noisy.tolist()))
    logged, smoothed, _ = plot_training(folder, tmp_path / "t.svg").axes[0].lines
    assert logged.get_ydata() == pytest.approx(noisy)
    assert smoothed.get_ydata() == pytest.approx(trend, abs=0.06)
    assert noisy[60:].max() < logged.axes.get_ylim()[1] < noisy[0]


@pytest.mark.parametrize(
    ("log", "message"), [("", "no training record"), ('\n{"seconds": "a"}\n', "line 2"), ("[]\n", "line 1")]
)
def test_a_bad_log_is_refused(tmp_path, log, message):
    with pytest.raises(TermnmtError, match=message):
        plot_training(model_with_log(tmp_path / "m", tail=log), tmp_path / "t.png")
    assert not (tmp_path / "t.png").exists()


def test_plot_training_command(tmp_path, run, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "model: holds no log.jsonl" in run("plot", "training").stderr
    model_with_log(tmp_path / "model", (1, 2.0, 3.0))
    assert ".png or .svg" in run("plot", "training", "-o", "t.jpg").stderr
    assert run("plot", "training").exit_code == 0
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model", "training.png"]


def test_corpus_picture_shows_lengths_and_frequencies(tmp_path):
    (tmp_path / "pairs").write_text("b a a\tx\na b c\tx\na\tx\nd d d\tx\n")
    figure = plot_corpus(corpus_stats(tmp_path / "pairs", "en-de"), tmp_path / "s.svg")
    lengths, ranks, commonest = figure.axes[:3]
    assert {(0.5, 25), (1.5, 25), (2.5, 75), (3.5, 75)} <= set(map(tuple, lengths.patches[0].get_xy()))
    assert ranks.lines[0].get_xydata().tolist() == [[1, 4], [2, 3], [3, 2], [4, 1]]
    assert texts(commonest.get_yticklabels()) == ["a", "d", "b", "c"]


def test_a_picture_never_replaces_its_input(tmp_path, run):
    (pairs := tmp_path / "pairs.svg").write_text("a\tb\n")
    assert "also an input" in run("data", "stats", pairs, "-o", pairs).stderr
    assert "also an input" in run("plot", "attention", "Hi.", "--terms", pairs, "-o", pairs).stderr


def test_without_the_extra_only_pictures_fail(tmp_path):
    (tmp_path / "pairs").write_text("a\tb\n")
    script = """
import sys
sys.modules.update(matplotlib=None, torch=None)
import termnmt.plots.attention, termnmt.plots.training
from termnmt_cli.main import main
main(["data", "stats", "pairs", "--langs", "en-de"], standalone_mode=False)
main(["data", "stats", "pairs", "-o", "s.png"])
"""
    result = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, encoding="utf-8"
    )
    assert "1 en-de training pair:" in result.stdout
    assert result.returncode == 1 and result.stderr.endswith('pip install "termnmt[plot]"\n')
