"""A model folder changes whole or not at all."""

import errno
import json
import math
import os
import shutil
from pathlib import Path

import pytest
import torch

from termnmt import TermnmtError
from termnmt.models.folder import MODEL_FILES, SavedModel
from termnmt.models.info import FORMAT_VERSION

FROZEN = Path(__file__).parent / "format_1"


def load(folder):
    return SavedModel.load(folder, torch.device("cpu"))


@pytest.fixture
def old_and_new(tmp_path):
    """Two models that share no file; the first is saved in `model`."""
    old, new = load(FROZEN / "transformer"), load(FROZEN / "recurrent")
    new.lexicon = {"cat": ["猫咪"]}
    old.save(tmp_path / "model")
    return old, new


def test_a_save_cut_short_anywhere_leaves_one_model_or_the_other(tmp_path, monkeypatch, old_and_new):
    old, new = old_and_new
    moments = []

    def copying_first(call):
        def copy_and_call(*args):
            moments.append(shutil.copytree(tmp_path / "model", tmp_path / str(len(moments))))
            return call(*args)

        return copy_and_call

    with monkeypatch.context() as patch:
        for name in ("fsync", "replace"):
            patch.setattr(os, name, copying_first(getattr(os, name)))
        new.save(tmp_path / "model")
    found = [[old.files(), new.files()].index(load(folder).files()) for folder in moments]
    assert found == sorted(found) and set(found) == {0, 1}
    for folder in moments:
        old.save(folder)
        assert sorted(os.listdir(folder)) == sorted(MODEL_FILES) and load(folder).files() == old.files()


@pytest.mark.skipif(os.name == "nt", reason="a save there waits for the reader")
def test_a_reader_overtaken_by_a_save_gets_the_new_model(tmp_path, monkeypatch, old_and_new):
    new, real_open = old_and_new[1], Path.open

    def save_and_open(path, *args):
        if path.name == "source.tokenizer":
            monkeypatch.undo()
            new.save(tmp_path / "model")
        return real_open(path, *args)

    monkeypatch.setattr(Path, "open", save_and_open)
    assert load(tmp_path / "model").files() == new.files()


def test_a_full_disk_keeps_the_earlier_model(tmp_path, monkeypatch, old_and_new):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(TermnmtError, match="No space left"):
        old_and_new[1].save(tmp_path / "model")
    assert load(tmp_path / "model").files() == old_and_new[0].files()
    assert sorted(os.listdir(tmp_path / "model")) == sorted(MODEL_FILES)


def test_an_old_model_is_saved_in_the_current_format(tmp_path, old_and_new):
    assert old_and_new[0].info.format_version == 1
    assert json.loads((tmp_path / "model" / "config.json").read_text())["format_version"] == FORMAT_VERSION


def test_a_missing_file_is_named(tmp_path, old_and_new):
    (tmp_path / "model" / "lexicon.json").unlink()
    with pytest.raises(TermnmtError, match=r"lacks lexicon\.json"):
        load(tmp_path / "model")


@pytest.mark.parametrize(
    "name", ["model.safetensors", "source.tokenizer", "target.tokenizer", "lexicon.json"]
)
def test_one_changed_bit_is_noticed(tmp_path, old_and_new, name):
    content = bytearray((tmp_path / "model" / name).read_bytes())
    content[len(content) // 2] ^= 1
    (tmp_path / "model" / name).write_bytes(content)
    with pytest.raises(TermnmtError, match=f"{name}: is damaged.*checksum"):
        load(tmp_path / "model")


def test_the_settings_may_be_edited(tmp_path, old_and_new):
    path = tmp_path / "model" / "config.json"
    config = json.loads(path.read_text())
    config["decoding"]["length_reward"] = 2.5
    path.write_text(json.dumps(config))
    assert load(tmp_path / "model").info.decoding.length_reward == 2.5


@pytest.mark.parametrize("value", [math.nan, math.inf])
def test_weights_that_are_no_numbers_are_refused_in_any_format(tmp_path, old_and_new, value):
    model = old_and_new[0]
    model.network.embedding.data[-1, -1] = value
    model.save(tmp_path / "model")
    shutil.copytree(FROZEN / "transformer", tmp_path / "old")
    shutil.copy(tmp_path / "model" / "model.safetensors", tmp_path / "old")
    for name in ("model", "old"):
        with pytest.raises(TermnmtError, match="NaN or infinite"):
            load(tmp_path / name)
