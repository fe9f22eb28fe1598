import logging
import shutil
from itertools import chain, repeat
from pathlib import Path

import msgspec
import pytest
import torch

from termnmt import TermnmtError, TrainConfig, Translator, evaluate, train
from termnmt.models.folder import SavedModel
from termnmt.training.checkpoint import Checkpoint
from termnmt.training.selection import Selector
from tiny_runs import write_pairs

FROZEN = Path(__file__).parent / "format_1" / "transformer"


def load(folder):
    return SavedModel.load(folder, torch.device("cpu"))


def test_a_model_learns_new_pairs_and_markup_in_its_own_vocabulary(tmp_path):
    start = load(FROZEN)
    start.info = msgspec.structs.replace(start.info, strategies=("tag", "constrained"))
    start.lexicon = {"cat": ["猫咪"], "fox": ["狐狸"]}
    start.save(tmp_path / "start")
    pairs = {"I see a cat.": "我看见猫。", "The cat is big.": "猫很大。", "The dog is small.": "狗很小。"}
    (tmp_path / "pairs.tsv").write_text("".join(f"{s}\t{t}\n" for s, t in pairs.items()), encoding="utf-8")
    (tmp_path / "terms.tsv").write_text("cat\t猫\n", encoding="utf-8")

    def chrf(folder):
        return evaluate(Translator.load(tmp_path / folder).translate(list(pairs)), list(pairs.values())).chrf

    config = TrainConfig(teach=("placeholder",), steps=150)
    train(
        tmp_path / "pairs.tsv",
        tmp_path / "tuned",
        start_from=tmp_path / "start",
        config=config,
        terms=tmp_path / "terms.tsv",
    )
    tuned = load(tmp_path / "tuned")
    assert (tuned.vocabulary, tuned.info.model) == (start.vocabulary, start.info.model)
    assert tuned.info.strategies == ("tag", "placeholder", "constrained")
    assert tuned.info.blank_slots and not start.info.blank_slots
    assert tuned.lexicon["fox"] == ["狐狸"]
    assert chrf("start") < 60 < chrf("tuned")


def test_fine_tuning_in_place_needs_overwrite_and_resumes(tmp_path, run):
    folder = shutil.copytree(FROZEN, tmp_path / "model")
    command = ("train", write_pairs(tmp_path), "--from", folder, "--model", folder, "--steps")
    assert "--overwrite" in run(*command, 1).stderr
    assert run(*command, 1, "--overwrite").exit_code == 0
    moved = (
        (Checkpoint.load(folder).tensors["network/embedding"] - load(FROZEN).network.embedding).abs().max()
    )
    assert 0 < moved < 1e-3
    assert "Resuming at step 1," in run(*command, 2, "--overwrite", "--resume").stderr


@pytest.mark.parametrize("setting", [{"preset": "gru"}, {"tokenizer": "subwords"}])
def test_shape_and_vocabulary_cannot_be_chosen(tmp_path, setting):
    with pytest.raises(TermnmtError, match=f"leave out `{next(iter(setting))}"):
        train(write_pairs(tmp_path), tmp_path / "tuned", start_from=FROZEN, **setting)


def test_pairs_in_other_languages_are_refused(tmp_path):
    (tmp_path / "a.en").write_text("This is the cat.\n")
    (tmp_path / "a.de").write_text("Das ist die Katze.\n")
    with pytest.raises(TermnmtError, match="de in place of zh"):
        train((tmp_path / "a.en", tmp_path / "a.de"), tmp_path / "tuned", start_from=FROZEN)


def test_a_file_may_ask_for_the_default_of_training_from_scratch(tmp_path, run):
    rate = TrainConfig().weight_decay
    (tmp_path / "rate.toml").write_text(f"weight_decay = {rate}\n")
    options = ("--from", FROZEN, "--config", tmp_path / "rate.toml", "--steps", 1)
    run("train", write_pairs(tmp_path), "--model", tmp_path / "tuned", *options)
    config = Checkpoint.load(tmp_path / "tuned").state.config
    assert (config.embedding_rate, config.weight_decay) == (0.001, rate)


def tuned_with_scores(monkeypatch, folder, scores, **settings):
    """Fine-tunes a model that knows no markup. `scores` are its dev BLEU, at the start and after it."""
    start = load(FROZEN)
    start.info = msgspec.structs.replace(start.info, strategies=("constrained",))
    start.save(folder / "start")
    scores = chain(scores, repeat(scores[-1]))
    monkeypatch.setattr(Selector, "_bleu", lambda self: next(scores))
    return train(write_pairs(folder), folder / "tuned", start_from=folder / "start", **settings)


def test_the_starting_model_stays_until_it_is_matched(tmp_path, monkeypatch, caplog):
    caplog.set_level(logging.INFO, "termnmt")
    result = tuned_with_scores(monkeypatch, tmp_path, [50, 47, 48, 49.9], steps=3)
    start, tuned = load(FROZEN), load(result.folder)
    assert result.dev_bleu == 50 and tuned.info.strategies == ("constrained",)
    assert torch.equal(tuned.network.embedding, start.network.embedding)
    assert "starting model: greedy dev BLEU 50.0" in caplog.text and "never reached" in caplog.text
    assert ", saved" not in caplog.text

    monkeypatch.setattr(Selector, "_bleu", lambda self: 49)
    assert train(model=result.folder, resume=True, steps=4).dev_bleu == 50
    assert torch.equal(load(result.folder).network.embedding, start.network.embedding)
    monkeypatch.setattr(Selector, "_bleu", lambda self: 51)
    assert train(model=result.folder, resume=True, steps=5).dev_bleu == 51
    tuned = load(result.folder)
    assert "tag" in tuned.info.strategies and not torch.equal(
        tuned.network.embedding, start.network.embedding
    )


def test_fine_tuning_keeps_its_best_weights(tmp_path, monkeypatch):
    assert tuned_with_scores(monkeypatch, tmp_path, [50, 52, 51], steps=3).dev_bleu == 52


def test_a_save_that_fails_is_not_logged(tmp_path, monkeypatch, caplog):
    def full(*_):
        raise TermnmtError("cannot be written")

    caplog.set_level(logging.INFO, "termnmt")
    monkeypatch.setattr(Checkpoint, "save", full)
    with pytest.raises(TermnmtError, match="cannot be written"):
        tuned_with_scores(monkeypatch, tmp_path, [50, 52], steps=1)
    assert "starting model" in caplog.text and ", saved" not in caplog.text
