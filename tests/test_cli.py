import json
import os
import shutil
import subprocess
import sys
import zipfile

import pytest

COMMAND = [sys.executable, "-m", "termnmt_cli"]


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "dict.tsv").write_text("fox\t狐狸\nBill\t比尔\n", encoding="utf-8")
    (tmp_path / "in.txt").write_text("I need a fox.\n\nI pay the bill.\n")


def lines_of(path):
    return path.read_text(encoding="utf-8").splitlines()


def test_translate_writes_a_line_for_each_and_a_summary(run, model, tmp_path):
    result = run("translate", "in.txt", "--model", model, "--terms", "dict.tsv", "-o", "out.txt")
    first, blank, last = lines_of(tmp_path / "out.txt")
    assert (result.exit_code, result.stdout, blank) == (0, "", "")
    assert "狐狸" in first and "比尔" not in last
    for part in ("Loaded 2 entries", "1 matched, 1 placed, 0 repaired", "Left 1 near miss to the model"):
        assert part in result.stderr


def test_no_match_gets_a_warning(run, model):
    assert (
        "Warning: no glossary term"
        in run("translate", "--model", model, "--terms", "dict.tsv", input="Hi.").stderr
    )


def test_json_lines_bring_their_own_terms(run, model):
    records = '{"source": "A fox and an owl.", "terms": {"owl": "猫头鹰"}}\n{"source": "An owl."}\n'
    result = run("translate", "--model", model, "--terms", "dict.tsv", "--jsonl", "--json", input=records)
    first, second = map(json.loads, result.stdout.splitlines())
    assert list(first) == ["source", "text", "score", "terms", "issues"]
    assert ([term["target"] for term in first["terms"]], second["terms"]) == (["狐狸", "猫头鹰"], [])


def test_improbable_placements_are_listed_for_review(run, model, tmp_path):
    (tmp_path / "odd.tsv").write_text("doctor\t医生\nbusy\t龘\n", encoding="utf-8")
    options = ["--terms", "odd.tsv", "--strategy", "constrained", "--review", "review.tsv"]
    run("translate", "--model", model, *options, input="I need a doctor.\nI am busy.\n")
    assert [row.split("\t")[:4] for row in lines_of(tmp_path / "review.tsv")[1:]] == [
        ["2", "busy", "龘", "improbable"]
    ]


def test_a_pipe_is_answered_line_by_line_in_utf8(model):
    command = [*COMMAND, "translate", "--model", model, "--terms", "dict.tsv"]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment) as process:
        for _ in range(2):
            process.stdin.write(b"I need a fox.\n")
            process.stdin.flush()
            assert "狐狸" in process.stdout.readline().decode()
    assert process.returncode == 0


def test_a_terminal_is_prompted(model):
    keyboard, terminal = pytest.importorskip("pty").openpty()
    os.write(keyboard, b"I need a fox.\n\x04")
    command = [*COMMAND, "translate", "--model", model, "--terms", "dict.tsv"]
    result = subprocess.run(command, stdin=terminal, capture_output=True, encoding="utf-8", timeout=60)
    assert "狐狸" in result.stdout and result.stderr.count("> ") == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("translate absent.txt --model MODEL -o out.txt", "absent.txt"),
        ("translate in.txt -o out.txt", "model: there is no model"),
        ("translate in.txt --model MODEL --terms one.tsv -o out.txt", "one.tsv, line 1"),
        ("translate in.txt --model MODEL --jsonl -o out.txt", "in.txt, line 1"),
        ("translate out.txt --model MODEL -o out.txt", "is also an input"),
        ("translate in.txt --model MODEL --device abacus -o out.txt", "abacus"),
        ("train --src in.txt --tgt one.tsv", "has 2 lines but in.txt has 3"),
        ("train in.txt", "in.txt, line 1: expected a sentence, a tab"),
        ("train --model MODEL", "--overwrite"),
        ("train --model .", "is not empty"),
        ("train --preset huge", "transformer-small"),
        ("submit absent --model MODEL -o out.txt", "absent"),
    ],
)
def test_bad_input_gets_one_message_and_changes_nothing(run, model, tmp_path, arguments, message):
    (tmp_path / "one.tsv").write_text("fox\nowl\n")
    (tmp_path / "out.txt").write_text("earlier")
    before = sorted(tmp_path.iterdir())
    result = run(*(model if argument == "MODEL" else argument for argument in arguments.split()))
    assert result.exit_code == 1 and message in result.stderr.splitlines()[-1]
    assert (tmp_path / "out.txt").read_text() == "earlier" and sorted(tmp_path.iterdir()) == before


def test_wrong_usage_has_status_two(run):
    assert {run(*line.split()).exit_code for line in ("train --src a", "translate --langs english")} == {2}


def test_train_prefers_a_local_folder_to_the_sample(run, contest, tmp_path):
    result = run("train", "--steps", 1, "--model", "first")
    assert "only a demonstration" in result.stderr
    refused = run("submit", contest, "--model", "first")
    assert refused.exit_code == 1 and "embedded sample" in refused.stderr
    shutil.copytree(contest, tmp_path / "dataset")
    result = run("train", "--steps", 1, "--minutes", 3)
    assert (
        "folder dataset" in result.stderr
        and "3 min" in result.stderr
        and "demonstration" not in result.stderr
    )


def test_the_demo_leaves_nothing_behind(run, tmp_path):
    assert "100% with it" in run("demo", "--minutes", 0.05).stdout
    assert sorted(path.name for path in tmp_path.iterdir()) == ["dict.tsv", "in.txt"]


def test_a_submission_is_valid_and_can_be_made_again(run, model, contest, tmp_path):
    result = run("submit", contest, "--model", model)
    assert "Cleaned the dictionary" in result.stderr and "Tuned on 40 dev lines" in result.stderr
    assert "On 40 dev lines" in result.stdout and "Term accuracy" in result.stdout
    assert len(lines_of(tmp_path / "submit.txt")) == len(lines_of(contest / "test_en.txt"))
    assert run("submit", contest, "--check", "submit.txt").exit_code == 0

    again = run("submit", contest, "--model", model, "--repeat", "submit.txt.json", "-o", "again.zip")
    assert "Tuned" not in again.stderr and "Warning" not in again.stderr
    with zipfile.ZipFile("again.zip") as archive:
        assert archive.read(archive.namelist()[0]) == (tmp_path / "submit.txt").read_bytes()
    other = run("submit", contest, "--model", model, "--repeat", "submit.txt.json", "--terms", "dict.tsv")
    assert "dict.tsv is not what the recorded submission was made with" in other.stderr


def test_the_check_refuses_a_copy_of_the_source(run, contest):
    result = run("submit", contest, "--check", contest / "test_en.txt")
    assert result.exit_code == 1 and "line 1 is not translated" in result.stdout


def test_a_lone_json_lines_file_is_submitted_with_its_terms(run, model, tmp_path):
    (tmp_path / "test.jsonl").write_text(
        '{"en": "I need a fox.\\nI am tired.", "terms": {"fox": "赤狐"}}\n', "utf-8"
    )
    assert run("submit", "test.jsonl", "--model", model, "-o", "out.jsonl").exit_code == 0
    first, _ = json.loads((tmp_path / "out.jsonl").read_text("utf-8"))["zh"].split("\n")
    assert "赤狐" in first


def test_attention_is_plotted_if_the_model_has_any(run, model, tmp_path):
    pytest.importorskip("matplotlib")
    assert run("plot", "attention", "I need a fox.", "--model", model, "--terms", "dict.tsv").exit_code == 0
    assert (tmp_path / "attention.png").read_bytes().startswith(b"\x89PNG")
    run("train", "--preset", "gru", "--steps", 1)
    assert "no attention" in run("plot", "attention", "I need a fox.").stderr


@pytest.mark.parametrize(
    "arguments", ["--help", "presets", "terms match dict.tsv in.txt", "evaluate in.txt --ref in.txt"]
)
def test_light_commands_do_not_import_torch(arguments):
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], *arguments.split()]
    imports = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stderr
    assert " click\n" in imports and " torch\n" not in imports
