"""Whatever ends a run, little is lost and it can go on."""

import json
import os
import shutil
import signal
from itertools import islice
from types import SimpleNamespace

import pytest
import torch

from termnmt import TermnmtError, Translator, train
from termnmt.training import selection, step, trainer
from termnmt.training.data import batches
from termnmt.training.stopping import Stop
from tiny_runs import learnt, tiny_config, write_config, write_pairs


@pytest.fixture(autouse=True)
def scripted_bleu(monkeypatch):
    """Validation costs nothing, and the score follows from the weights."""
    monkeypatch.setattr(
        selection,
        "score",
        lambda model, *_, **__: SimpleNamespace(score=model.network.embedding.sum().item() * 1e3 % 9),
    )


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_pairs(tmp_path_factory.mktemp("data"))


@pytest.fixture(scope="module")
def finished(tmp_path_factory, data):
    return train(data, tmp_path_factory.mktemp("finished"), config=tiny_config(), steps=2).folder


@pytest.fixture
def folder(tmp_path, finished):
    return shutil.copytree(finished, tmp_path / "copy")


@pytest.fixture
def before_step(monkeypatch):
    """Register what happens before the step of a number. `rates` holds each step's share of the rates."""
    actions, real_step = {}, step.Stepper.step

    def acting_step(self, groups, number, progress, rate):
        register.rates[number] = rate
        actions.pop(number, lambda _: None)(self)
        return real_step(self, groups, number, progress, rate)

    def register(number, action):
        actions[number] = action

    register.rates = {}
    monkeypatch.setattr(step.Stepper, "step", acting_step)
    return register


def standing(folder):
    return json.loads((folder / "resume" / "state.json").read_text())["standing"]


@pytest.mark.parametrize("settings", [{"average_share": 0.9}, {"patience": 3, "teacher_forcing": 0.9}])
def test_a_resumed_run_equals_an_uninterrupted_one(tmp_path, data, before_step, settings):
    settings = {"config": tiny_config(), "steps": 30, "seed": 3, **settings}
    whole = train(data, tmp_path / "whole", **settings)
    for number in (1, whole.steps // 2, whole.steps - 1, whole.steps):
        stop = Stop()
        before_step(number, lambda _, stop=stop: setattr(stop, "requested", True))
        with pytest.raises(KeyboardInterrupt):
            train(data, tmp_path / "parts", resume=True, stop=stop, **settings)
        assert standing(tmp_path / "parts")["step"] == number
    resumed = train(model=tmp_path / "parts", resume=True)
    assert learnt(tmp_path / "parts") == learnt(tmp_path / "whole")
    assert (resumed.steps, resumed.dev_bleu) == (whole.steps, whole.dev_bleu)


def test_the_stream_of_batches_resumes_in_any_pool(monkeypatch):
    monkeypatch.setattr(batches, "_POOL_BATCHES", 5)
    marker = SimpleNamespace(
        sources=["a few words"] * 40, example=lambda pairs, rng, dense: (pairs, [3] * rng.randint(1, 9))
    )
    stream = list(islice(batches.batches(marker, 32, 1), 40))
    assert stream[-1].epoch > 2
    for place, group in enumerate(stream[:-1], 1):
        assert next(batches.batches(marker, 32, 1, after=group.epoch)) == stream[place]


def test_a_killed_run_resumes_from_its_periodic_save(tmp_path, data, before_step, monkeypatch):
    monkeypatch.setattr(trainer, "_SAVE_SECONDS", 0)
    before_step(6, lambda _: shutil.copytree(tmp_path / "whole", tmp_path / "killed", ignore=lock))
    lock = shutil.ignore_patterns("*lock")
    train(data, tmp_path / "whole", config=tiny_config(), steps=10)
    assert standing(tmp_path / "killed")["step"] == 5
    train(model=tmp_path / "killed", resume=True)
    assert learnt(tmp_path / "killed") == learnt(tmp_path / "whole")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_the_command_ends_its_step_and_saves_on_a_signal(tmp_path, run, data, before_step, number):
    handler = signal.getsignal(number)
    before_step(3, lambda _: signal.raise_signal(number))
    result = run("train", data, "--model", tmp_path / "m", "--config", write_config(tmp_path), "--steps", 99)
    assert result.exit_code == 1 and "--resume continues" in result.stderr
    assert standing(tmp_path / "m")["step"] == 3 and signal.getsignal(number) == handler


def test_a_larger_budget_extends_a_finished_run_and_warms_up_again(folder, before_step):
    before = learnt(folder)
    for budget in ({}, {"steps": 2}, {"steps": 1}):
        assert train(model=folder, resume=True, **budget).steps == 2 and learnt(folder) == before
    assert train(model=folder, resume=True, steps=20).steps == 20
    assert [before_step.rates[number] for number in (3, 4, 5, 20)] == pytest.approx([1 / 3, 2 / 3, 1, 1 / 14])


def test_time_already_spent_counts(folder):
    path = folder / "resume" / "state.json"
    state = json.loads(path.read_text())
    state["standing"] |= {"command_seconds": 3600, "training_seconds": 3500}
    path.write_text(json.dumps(state))
    assert train(model=folder, resume=True, minutes=59).steps == 2
    assert train(model=folder, resume=True, minutes=120, steps=4).steps == 4
    assert standing(folder)["command_seconds"] > 3600


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"seed": 2}, "has seed 1, not 2"),
        ({"preset": "gru"}, "has no preset, not gru"),
        ({"langs": "zh-en"}, "has `langs=` en-zh, not zh-en"),
        ({"start_from": "other"}, "has no `start_from=`"),
        ({"data": "other.tsv"}, "training data differs"),
        ({"dev": "other.tsv"}, "dev set differs"),
        ({"terms": "other.tsv"}, "glossary differs"),
    ],
)
def test_other_settings_or_data_are_refused(tmp_path, monkeypatch, folder, changes, message):
    monkeypatch.chdir(write_pairs(tmp_path, 1, "other.tsv").parent)
    with pytest.raises(TermnmtError, match=message):
        train(model=folder, resume=True, steps=9, **changes)


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("state.safetensors", lambda content: content[:-9], "saved run is damaged"),
        ("state.json", lambda content: content[:-9], "saved run is damaged"),
        ("state.json", lambda content: content.replace(b'"version": ', b'"version": 9'), "newer termnmt"),
    ],
)
def test_a_damaged_or_newer_run_is_refused(folder, name, damage, message):
    path = folder / "resume" / name
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(TermnmtError, match=message):
        train(model=folder, resume=True)


def test_nothing_is_overwritten_unless_told(tmp_path, data, folder):
    with pytest.raises(TermnmtError, match=r"holds a model.*resume=True.*overwrite=True"):
        train(data, folder)
    shutil.rmtree(folder / "resume")
    with pytest.raises(TermnmtError, match=r"no run to resume.*start_from=.*overwrite=True"):
        train(data, folder, resume=True)
    with pytest.raises(TermnmtError, match=r"not empty.*overwrite=True"):
        train(data, tmp_path, resume=True)
    with pytest.raises(TermnmtError, match=r"missing\.tsv"):
        train(tmp_path / "missing.tsv", tmp_path / "new")
    assert os.listdir(tmp_path) == ["copy"]


def test_a_second_run_on_the_folder_is_refused(folder, data, before_step):
    def second_run(_):
        train(data, folder, overwrite=True)

    before_step(3, second_run)
    with pytest.raises(TermnmtError, match="another run is training here"):
        train(model=folder, resume=True, steps=4)


def test_nan_weights_are_never_saved_and_a_lower_rate_may_resume(folder, before_step):
    before = learnt(folder)
    before_step(3, lambda stepper: stepper._network.embedding.data[-1].fill_(torch.nan))
    with pytest.raises(TermnmtError, match=r"diverged.*lower matrix_rate"):
        train(model=folder, resume=True, steps=4)
    assert learnt(folder) == before
    assert train(model=folder, resume=True, steps=4, matrix_rate=0.001).steps == 4


@pytest.mark.parametrize("exhaust", [lambda _: torch.empty(2**58), lambda _: bytearray(2**60)])
def test_running_out_of_memory_saves_and_smaller_batches_may_resume(folder, before_step, exhaust):
    before_step(4, exhaust)
    with pytest.raises(TermnmtError, match="out of memory; lower batch_tokens"):
        train(model=folder, resume=True, steps=50)
    assert standing(folder)["step"] == 3 and Translator.load(folder)
    assert train(model=folder, resume=True, steps=5, batch_tokens=48).steps == 5


def test_a_finished_run_is_not_said_to_be_saved_again(run, folder):
    assert "The run finished" in run("train", "--model", folder, "--resume").stderr.splitlines()[-1]
    assert "Saved the" in run("train", "--model", folder, "--resume", "--steps", 3).stderr


def test_damaged_tensors_of_the_run_are_refused(folder):
    content = (path := folder / "resume" / "state.safetensors").read_bytes()
    path.write_bytes(content[:-64] + bytes(byte ^ 1 for byte in content[-64:]))
    with pytest.raises(TermnmtError, match="the saved run is damaged"):
        train(model=folder, resume=True)
