import json
import random
import shutil
from itertools import islice
from pathlib import Path
from statistics import mean

import pytest
import torch
from msgspec.structs import replace

from termnmt import TermnmtError, TrainConfig, Translator, evaluate, train
from termnmt.language.alignment import align
from termnmt.language.pairs import Langs
from termnmt.language.punctuation import Punctuation
from termnmt.models.folder import SavedModel
from termnmt.models.presets import PRESETS, RecurrentShape
from termnmt.models.tokenizers.markup import source_ids, target_ids
from termnmt.models.tokenizers.vocabulary import BOS
from termnmt.text.outputs import write_lines
from termnmt.text.parallel import read_corpus
from termnmt.training.data.cleaning import clean, hold_out, without_one_sided_directions
from termnmt.training.run import given_settings
from termnmt.training.sizing import complete
from termnmt.training.validation import dev_loss
from tiny_runs import tiny_config, write_pairs

EN_ZH = Langs("en", "zh")


@pytest.fixture(scope="module")
def pairs(sample):
    return read_corpus(sample).pairs


@pytest.fixture(scope="module")
def twenty(tmp_path_factory, pairs):
    path = tmp_path_factory.mktemp("twenty") / "pairs.txt"
    path.write_text("".join(f"{source}\t{target}\n" for source, target in pairs[::130]), encoding="utf-8")
    return path


RECURRENT = [name for name, (shape, _) in PRESETS.items() if isinstance(shape, RecurrentShape)]


@pytest.mark.parametrize(
    ("preset", "tokenizer"),
    [
        *((name, "subwords") for name in [*RECURRENT, "transformer-tiny", "aligned-tiny"]),
        ("gru-bahdanau", "words"),
        ("transformer-micro", "characters"),
        ("aligned-micro", "words"),
    ],
)
def test_twenty_pairs_are_learnt_and_terms_are_kept(tmp_path, twenty, preset, tokenizer):
    shape = PRESETS[preset].shape
    config = TrainConfig(model=replace(shape, width=96) if preset in RECURRENT else shape)
    train(twenty, tmp_path, config=config, tokenizer=tokenizer, steps=80, batch_tokens=320)
    translator = Translator.load(tmp_path)
    sources, targets = zip(*read_corpus(twenty).pairs)
    assert len(sources) == 20
    assert evaluate(translator.translate(sources), targets).bleu > 75
    for strategy in ("placeholder", "tag", "constrained"):
        [result] = translator.translate(
            ["Where is my unheard-of axolotl?"], {"axolotl": "美西螈"}, strategy=strategy
        )
        assert "美西螈" in result.text and result.terms[0].status == "placed"
        assert " " not in result.text and "unk" not in result.text


def test_a_seeded_run_repeats_exactly_and_other_seeds_make_an_ensemble(tmp_path, pairs):
    data = tmp_path / "pairs.tsv"
    write_lines(data, map("\t".join, pairs[::12]))  # enough for some to be held out
    settings = {"preset": "aligned-micro", "steps": 4, "batch_tokens": 256, "dropout": 0.1, "device": "cpu"}
    for name, seed in [("a", 5), ("b", 5), ("c", 6)]:
        train(data, tmp_path / name, seed=seed, teacher_forcing=0.8, **settings)
    a, b, c = ((tmp_path / name / "model.safetensors").read_bytes() for name in "abc")
    assert a == b != c
    [result] = Translator.load(tmp_path / "a", tmp_path / "c").translate(["A fox."], {"fox": "狐狸"})
    assert "狐狸" in result.text
    train(write_pairs(tmp_path), tmp_path / "d", **settings)
    with pytest.raises(TermnmtError, match="differs from"):
        Translator.load(tmp_path / "a", tmp_path / "d")


def test_training_and_loading_leave_the_global_generators_alone(tmp_path, twenty):
    before = random.getstate(), torch.get_rng_state().tolist()
    train(twenty, tmp_path, steps=3, dropout=0.1, teacher_forcing=0.8)
    Translator.load(tmp_path)
    assert (random.getstate(), torch.get_rng_state().tolist()) == before


@pytest.mark.parametrize(
    ("minutes", "copies", "preset"),
    [
        (0.1, 10, "aligned-micro"),
        (5, 10, "aligned-tiny"),
        (15, 60, "aligned-small"),
        (90, 60, "aligned-medium"),
    ],
)
def test_a_larger_budget_gets_a_larger_model(monkeypatch, pairs, minutes, copies, preset):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 1)
    config = complete(TrainConfig(minutes=minutes, precision="fp32"), pairs * copies, torch.device("cpu"))
    assert config.model == PRESETS[preset].shape


def test_only_an_aligned_transformer_gets_fewer_target_pieces(pairs):
    def sizes(**settings):
        config = complete(TrainConfig(minutes=15, **settings), pairs * 100, torch.device("cpu"))
        return config.vocabulary_size, config.target_vocabulary_size

    source, target = sizes()
    assert target == int(0.6 * source)
    assert sizes(preset="transformer-small") == sizes(preset="lstm") == (source, source)
    assert sizes(vocabulary_size=7000) == (7000, 7000)


def test_early_stopping_keeps_the_best_weights(tmp_path, twenty):
    result = train(twenty, tmp_path, preset="aligned-micro", epochs=2000, patience=5)
    log = [json.loads(line) for line in (tmp_path / "log.jsonl").read_text().splitlines()]
    scores = [record["dev_bleu"] for record in log if record["dev_bleu"] is not None]
    assert result.epochs < 1000
    assert round(result.dev_bleu, 2) == max(scores) == scores[-6]


@torch.no_grad()
def test_dev_loss_is_the_mean_over_target_tokens_without_dropout(pairs):
    model = SavedModel.load(Path(__file__).parent / "format_2" / "transformer", torch.device("cpu"))
    some, network, losses = pairs[::130], model.network.eval(), []
    for source, target in some:
        labels = target_ids(target, (), model.vocabulary)
        ids = torch.tensor([source_ids(source, (), model.vocabulary)]), torch.tensor([[BOS, *labels[:-1]]])
        losses += (-network.logits(network(*ids))[0].log_softmax(1)[range(len(labels)), labels]).tolist()
    network.train().dropout.rate = 0.5
    overlong = "word " * 5000, "词" * 5000
    assert dev_loss(model, [*some, overlong], TrainConfig()) == pytest.approx(mean(losses), abs=1e-3)
    assert network.training and dev_loss(model, [overlong], TrainConfig()) is None


def test_a_run_whose_log_has_no_dev_loss_resumes_and_gains_it(tmp_path, twenty):
    def log():
        return [json.loads(line) for line in (tmp_path / "log.jsonl").read_text().splitlines()]

    train(twenty, tmp_path, config=tiny_config(), steps=5)
    assert all((record["dev_loss"] is None) == (record["dev_bleu"] is None) for record in log())
    old = [{key: value for key, value in record.items() if key != "dev_loss"} for record in log()]
    write_lines(tmp_path / "log.jsonl", map(json.dumps, old))
    train(model=tmp_path, resume=True, steps=40)
    assert log()[: len(old)] == [record | {"dev_loss": None} for record in old]
    first, *_, last = filter(None, (record["dev_loss"] for record in log()))
    assert last < first


def test_an_interrupted_run_leaves_a_model(tmp_path, twenty):
    def interrupt(progress):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(twenty, tmp_path, steps=20, on_progress=interrupt)
    assert Translator.load(tmp_path).langs == EN_ZH


def test_cleaning_says_what_it_dropped():
    good = [(f"This is line {number}.", f"这是第{number}行。") for number in range(9)]
    bad = [
        ("", "空"),
        good[0],
        ("word " * 200, "词" * 400),
        ("Yes.", "这句话和原文完全没有关系而且实在是太长了。"),
    ]
    kept, dropped = clean([*good, *bad, ("A  cat. (Applause)", "一只 猫.")], EN_ZH, TrainConfig())
    assert kept == [*good, ("A cat.", "一只猫。")]
    assert dropped == {"empty": 1, "duplicate": 1, "overlong": 1, "mismatched in length": 1}
    noisy = [("A cat. (Applause)", "一只猫。")]
    assert clean(noisy, EN_ZH, TrainConfig(clean_subtitles=False))[0] == noisy


@pytest.mark.parametrize(
    ("pair", "expected"),
    [
        (("Thank you.", "谢谢。（笑声）"), ("Thank you.", "谢谢。")),
        (("Thank you.", "（观众鼓掌）谢谢。"), ("Thank you.", "谢谢。")),
        (("So (Laughter and applause) yes.", "是的。"), ("So yes.", "是的。")),
        (("Thanks. (Applause)", "谢谢。（掌声）"), None),
        (("The WHO said so.", "世卫组织（WHO）这么说。"), None),
        (("Rooms (single) are cheap.", "单人间很便宜。"), None),
    ],
)
def test_only_one_sided_stage_directions_go(pair, expected):
    assert without_one_sided_directions(pair) == (expected or pair)


def test_punctuation_follows_the_examples():
    wide, narrow = Punctuation(["好，是吗？对。"]), Punctuation(["好,是吗?对."])
    assert wide.apply("有1,000个,对吗?等等...托马斯.高兹来了.") == "有1,000个，对吗？等等...托马斯.高兹来了。"
    assert narrow.apply("甲，乙，丙。", untouched=[(0, 3)]) == "甲，乙,丙."


def test_held_out_pairs_share_no_source_with_the_rest(pairs):
    doubled = pairs + [(source, target + "啊") for source, target in pairs]
    rest, held = hold_out(doubled, 50, random.Random(0))
    assert len(held) == 50 and not {source for source, _ in held} & {source for source, _ in rest}


def test_the_aligner_recovers_a_hidden_dictionary():
    rng = random.Random(0)
    words = ["".join(rng.choices("abcdefgh", k=6)) for _ in range(200)]
    sentences = [rng.sample(words, rng.randint(2, 9)) for _ in range(1500)]
    sources = [" ".join(sentence) for sentence in sentences]
    targets = [" ".join(word[::-1] for word in rng.sample(sentence, len(sentence))) for sentence in sentences]
    links = [
        (sources[p][a:b], targets[p][c:d]) for p, a, b, c, d in align(sources, targets, Langs("en", "de"))
    ]
    right = [source for source, target in links if sorted(source.split()) == sorted(target[::-1].split())]
    assert len(right) > 0.95 * len(links)
    assert sum(" " not in source for source in right) > 0.9 * sum(map(len, sentences))
    assert len(align(["…"], [""], EN_ZH)) == 0


def test_every_layout_of_a_corpus_reads_alike(tmp_path, pairs):
    some = list(islice(pairs, 50))
    sources, targets = zip(*some)
    (tmp_path / "pairs.tsv").write_bytes("".join(f"{s}\t{t}\tcredit\r\n" for s, t in some).encode("gb18030"))
    (tmp_path / "a").write_text("\n".join(sources), encoding="utf-8-sig")
    (tmp_path / "b").write_text("\n".join(targets), encoding="utf-16")
    for data in (tmp_path / "pairs.tsv", (tmp_path / "a", tmp_path / "b")):
        assert read_corpus(data)[:2] == (some, EN_ZH)
    assert read_corpus(tmp_path / "pairs.tsv", "zh-en").pairs == list(zip(targets, sources))
    with pytest.raises(TermnmtError, match="wrong way round"):
        read_corpus((tmp_path / "b", tmp_path / "a"), "en-zh")


@pytest.mark.parametrize(
    ("text", "sources"),
    [
        ('"Say ""hi""."\t说嗨。\nGo.\t走。\n', ['Say "hi".', "Go."]),
        ('"Hi."\t"嗨。"\n"Go."\t"走。"\n', ["Hi.", "Go."]),
        ('"Hi."\t“嗨。”\nGo.\t走。\n', ['"Hi."', "Go."]),
        ('"Hi," he said.\t嗨。\n"Go\t走。\n', ['"Hi," he said.', '"Go']),
    ],
)
def test_only_a_spreadsheets_quotation_marks_are_removed(tmp_path, text, sources):
    (tmp_path / "pairs.tsv").write_text(text, encoding="utf-8")
    assert [source for source, _ in read_corpus(tmp_path / "pairs.tsv", "en-zh").pairs] == sources


def test_settings_are_typed(tmp_path):
    path = tmp_path / "settings.toml"
    path.write_text('dropout = 0.2\n[model]\nkind = "recurrent"\ncell = "lstm"\nencoder_layers = 3\n')
    config = TrainConfig().updated(**given_settings(path, {}))
    assert (config.dropout, config.model.cell, config.model.encoder_layers) == (0.2, "lstm", 3)
    for text, message in [("dropuot = 0.2", "dropuot"), ("dropout = 2", "dropout"), ("\na = ?\n", "line 2")]:
        path.write_text(text)
        with pytest.raises(TermnmtError, match=f"settings.toml: .*{message}"):
            given_settings(path, {})


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("model.safetensors", lambda content: content[:5000], "damaged"),
        ("source.tokenizer", lambda content: content[:100], "damaged"),
        ("target.tokenizer", lambda content: b"", "damaged"),
        ("config.json", lambda content: content[:50], "config.json"),
        ("config.json", lambda content: content.replace(b'version": ', b'version": 9'), "newer termnmt"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(tmp_path, model, name, damage, message):
    shutil.copytree(model, tmp_path, dirs_exist_ok=True)
    (tmp_path / name).write_bytes(damage((model / name).read_bytes()))
    with pytest.raises(TermnmtError, match=message):
        Translator.load(tmp_path)
