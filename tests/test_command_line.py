"""What all commands share: help, --quiet, progress bars and completion."""

import logging
import os
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest

from termnmt import __version__
from termnmt.language.mismatch import warn_of_wrong_language
from termnmt.language.pairs import Langs
from termnmt.language.wording import counted
from termnmt.text import limits
from termnmt_cli import console
from termnmt_cli.main import main

FROZEN = Path(__file__).parent / "format_2" / "transformer"


def command_names(command=main, name="termnmt"):
    yield name
    for word, subcommand in getattr(command, "commands", {}).items():
        yield from command_names(subcommand, f"{name} {word}")


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch, caplog):
    caplog.set_level(logging.INFO, "termnmt")  # and restores it after --quiet
    monkeypatch.chdir(tmp_path)
    (tmp_path / "dict.tsv").write_text("fox\t狐狸\n", encoding="utf-8")


def test_version(run):
    assert run("--version").stdout == f"termnmt, version {__version__}\n"


@pytest.mark.parametrize("name", list(command_names()))
def test_help_has_an_example_that_parses(run, name):
    text = run(*name.split()[1:], "--help").stdout
    [example] = [line.split("Example: ")[1] for line in text.splitlines() if "Example: " in line]
    assert example.startswith(name)
    command, arguments = main, shlex.split(example)[1:]
    while isinstance(command, click.Group):
        command = command.commands[arguments.pop(0)]
    command.make_context(name, arguments)


@pytest.mark.parametrize(
    "line", ["-q terms match dict.tsv", "terms -q match dict.tsv", "terms match dict.tsv --quiet"]
)
def test_quiet_keeps_results_and_warnings_wherever_it_stands(run, line):
    result = run(*line.split(), input="a fox")
    assert (result.stdout, result.stderr) == ("1\t2-5\tfox\t狐狸\n", "")
    assert run(*line.split(), input="an owl").stderr.startswith("Warning: no glossary term")
    assert "1 term matched in 1 line." in run("terms", "match", "dict.tsv", input="a fox").stderr


def test_only_one_is_singular():
    assert [counted(n, "entry", "entries") for n in (0, 1)] == ["0 entries", "1 entry"]
    assert counted(1001, "line") == "1,001 lines"


@pytest.mark.parametrize(
    ("is_terminal", "level", "drawn"),
    [(True, logging.INFO, True), (False, logging.INFO, False), (True, logging.WARNING, False)],
)
def test_a_bar_needs_a_terminal_and_no_quiet(capsys, caplog, monkeypatch, is_terminal, level, drawn):
    caplog.set_level(level, "termnmt")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    with console.training_bar():
        assert bool(capsys.readouterr().err) == drawn


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("terms c", ["plain,check", "plain,clean", "plain,convert"]),
        ("train --preset gru", ["plain,gru", "plain,gru-bahdanau"]),
        ("train --from mo", ["file,mo"]),
        ("translate --terms di", ["file,di"]),
    ],
)
def test_completion_loads_no_heavy_library(typed, offered):
    shell = {
        "_TERMNMT_COMPLETE": "bash_complete",
        "COMP_WORDS": f"termnmt {typed}",
        "COMP_CWORD": str(len(typed.split())),
    }
    command = [sys.executable, "-X", "importtime", "-m", "termnmt_cli"]
    result = subprocess.run(command, env=os.environ | shell, capture_output=True, encoding="utf-8")
    assert result.stdout.split() == offered
    assert {"click", "numpy", "pandas", "torch"}.intersection(result.stderr.split()) == {"click"}


def test_too_many_terms_name_the_file_and_line(run, tmp_path):
    (tmp_path / "in.txt").write_text("a fox\n" + "fox " * (limits.TERMS_A_LINE + 1))
    result = run("terms", "match", "dict.tsv", "in.txt")
    assert result.exit_code == 1 and "in.txt, line 2: has more than" in result.stderr


def float_options(command=main, words=()):
    for param in command.params:
        if "float" in param.type.name:
            yield (*words, param.opts[-1])
    for word, subcommand in getattr(command, "commands", {}).items():
        yield from float_options(subcommand, (*words, word))


@pytest.mark.parametrize("words", [*float_options(), ("evaluate", "--fail-under")], ids=" ".join)
def test_nan_and_inf_are_wrong_usage(run, words):
    for value in ("nan", "inf", "-inf"):
        result = run(*words, value)
        assert result.exit_code == 2 and f"Invalid value for '{words[-1]}'" in result.stderr


def test_control_characters_are_spelled_out_in_errors(run):
    result = run("terms", "match", "\x1b]0;title\x07\x9b2J.tsv", input="")
    assert r"\x1b]0;title\x07\x9b2J.tsv" in result.stderr


def test_results_hold_control_characters_only_off_a_terminal(run, tmp_path):
    screen, terminal = pytest.importorskip("pty").openpty()
    (tmp_path / "in.txt").write_text("a fox \x9b2J\n", encoding="utf-8")
    arguments = ["terms", "match", "dict.tsv", "in.txt", "--json"]
    subprocess.run([sys.executable, "-m", "termnmt_cli", *arguments], stdout=terminal, check=True)
    assert rb"a fox \x9b2J" in os.read(screen, 1000)
    assert "a fox \x9b2J" in run(*arguments).stdout


@pytest.mark.parametrize("name", ["a.pdf", "a.PPTX", "a.xlsx", "a.yaml", "a.csv", "a.tmx.gz"])
def test_a_structured_file_is_refused_unless_it_is_called_text(run, tmp_path, name):
    (tmp_path / name).write_text("I see a cat.\n")
    refused = run("translate", name, "--model", FROZEN, "-o", "out")
    assert refused.exit_code == 1 and "--format text" in refused.stderr and not (tmp_path / "out").exists()
    assert run("translate", name, "--model", FROZEN, "--format", "text").stdout == "我看见一只猫。\n"


def test_input_in_the_wrong_language_gets_a_warning(run):
    assert "looks like zh, not en" in run("translate", "--model", FROZEN, input="猫很小。\n").stderr
    assert "Warning" not in run("translate", "--model", FROZEN, input="The cat is small.\n").stderr


@pytest.mark.parametrize(
    ("line", "langs", "is_wrong"),
    [
        ("我用 Windows 系统工作。", "en-zh", True),
        ("Кошка очень маленькая.", "en-de", True),
        ("これは小さな猫です。", "zh-en", True),
        ("This is the cat that you saw.", "zh-en", True),
        ("This is the cat that you saw.", "de-en", True),
        ("The word 电脑 means computer.", "en-zh", False),
        ("我用 Windows 系统工作。", "zh-en", False),
        ("サーバーのユーザー名です。", "ja-en", False),
        ("iPhone 15 Pro Max", "zh-en", False),
        ("Dit is de kat of de hond van mijn buurman.", "nl-en", False),
        ("Кошка очень маленькая.", "ru-en", False),
        ("π = 3.14", "en-zh", False),
        ("", "en-zh", False),
    ],
)
def test_the_wrong_language_is_told_by_script_or_as_english(caplog, line, langs, is_wrong):
    warn_of_wrong_language([line], Langs.parse(langs))
    assert ("wrong language" in caplog.text) == is_wrong
