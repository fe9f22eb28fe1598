"""Hugging Face models, against Transformers itself."""

import json
import os
import shutil
import socket
import subprocess
import sys
from functools import cache

import pytest
import safetensors.torch
import torch

from termnmt import TermnmtError, Translator, train
from termnmt.language.pairs import Langs
from termnmt.models.kernels import int8
from termnmt.models.loading import open_model
from termnmt.models.pretrained.variants import closest_code, usual_spelling
from termnmt.models.tokenizers.markup import Mark, restore, source_ids
from termnmt.models.tokenizers.vocabulary import BOS, EOS, SLOTS
from termnmt.text.parallel import read_pairs

transformers = pytest.importorskip("transformers")
from tiny_pretrained import FAIRSEQ_LANGUAGE_CODES, FAMILIES, build  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:Recommended")
CPU = torch.device("cpu")
T5 = "google-t5/t5-small"


@pytest.fixture(scope="module", autouse=True)
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TERMNMT_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="module")
def pairs(sample):
    return read_pairs(sample / "train.txt")[::8]


@pytest.fixture(scope="module")
def tiny(tmp_path_factory, pairs):
    @cache
    def built(family):
        folder = tmp_path_factory.mktemp(family)
        return folder, *build(family, folder, pairs)

    return built


@pytest.fixture(scope="module")
def t5():
    try:
        return Translator.load(T5, langs="en-de")
    except TermnmtError as error:
        if "HF_ENDPOINT" not in str(error):
            raise
        pytest.skip("the Hub cannot be reached")


@pytest.mark.parametrize("family", FAMILIES)
@torch.no_grad()
def test_each_family_predicts_as_in_transformers(tiny, pairs, family):
    folder, theirs, tokenizer = tiny(family)
    _, prefix, language, start = FAMILIES[family]
    ours = open_model(folder, "en-zh", CPU)
    if language:
        tokenizer.src_lang = language
    # Transformers takes id 2 for every T5's unknown piece, which in MADLAD-400 is the end of the sentence.
    awkward = "Ｗide　ﬁne text" + " ☃☃ ü 3°" * (family != "madlad")
    for source, target in [*pairs[::40], (awkward, pairs[0][1])]:
        written = [*ours.vocabulary.encode_target(" " + target), EOS]
        ids = torch.tensor([source_ids(source, (), ours.vocabulary)]), torch.tensor([[BOS, *written[:-1]]])
        found = ours.network.logits(ours.network(*ids))[0][:, written]

        names = [ours.vocabulary.target_texts[token].replace(" ", "▁") or "</s>" for token in written]
        table = getattr(tokenizer, "target_encoder", None) or tokenizer.get_vocab() | getattr(
            tokenizer, "lang_token_to_id", {}
        )
        names = [name.translate(str.maketrans("，？！：；（）", ",?!:;()")) for name in names]
        labels, lead = [table[name] for name in names], [table[name] for name in start]
        inputs = tokenizer(prefix + source, return_tensors="pt")
        expected = theirs(**inputs, decoder_input_ids=torch.tensor([lead + labels[:-1]])).logits
        torch.testing.assert_close(found, expected[0, len(lead) - 1 :, labels], atol=2e-3, rtol=1e-3)


@pytest.mark.parametrize(("family", "language"), [("m2m100", "zh"), ("nllb", "zho_Hans"), ("mbart", "zh_CN")])
def test_a_source_without_spaces_is_split_as_in_transformers(tiny, pairs, family, language):
    folder, theirs, tokenizer = tiny(family)
    ours, tokenizer.src_lang = open_model(folder, "zh-en", CPU), language
    for _, line in pairs[::20]:
        expected = theirs.get_input_embeddings().weight[tokenizer(line).input_ids]
        assert torch.equal(ours.network.embedding[source_ids(line, (), ours.vocabulary)], expected)


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_keeps_the_promise_even_for_what_it_cannot_spell(tiny, family):
    terms = {"mask": "口罩", "fee": "Ω‑費（￥）", "absent": "☃"}
    translator = Translator.load(tiny(family)[0], langs="en-zh")
    line = "Wear a mask, and pay the fee at https://a.example/{x}."
    [result] = translator.translate([line], [terms], strategy="tag")  # a random model's draft is no guide
    assert [(term.target, term.status) for term in result.terms] == [(t, "placed") for t in terms.values()]
    assert "https://a.example/{x}" in result.text


@pytest.mark.parametrize(
    ("family", "langs", "token"),
    [
        ("marian", None, ">>cmn_Hans<<"),
        ("marian", "en-zh_TW", ">>cmn_Hant<<"),
        ("marian", "en-yue", ">>yue_Hans<<"),
        ("marian", "en-zh_tw", ">>cmn_Hant<<"),
        ("marian", "en-pt_BR", ">>pob<<"),
        ("marian", "en-pt", ">>por<<"),
        ("nllb", "fa-de", "pes_Arab"),
        ("nllb", "no-de", "nob_Latn"),
        ("nllb", "zh_Hant-de", "zho_Hant"),
        ("nllb", "ar-de", "arb_Arab"),
        ("mbart50", "ja-en", "ja_XX"),
    ],
)
def test_language_tokens_follow_from_the_languages(tiny, family, langs, token):
    folder, theirs, tokenizer = tiny(family)
    ours = open_model(folder, langs, CPU)
    expected = theirs.get_input_embeddings().weight[tokenizer.convert_tokens_to_ids(token)]
    assert torch.equal(ours.network.embedding[ours.info.frame.before[0]], expected)


@pytest.mark.parametrize(
    ("family", "langs", "message"),
    [
        ("marian", "de-zh", "translates eng-zho, not de-zh"),
        ("marian", "en-fr", "has no language fr"),
        ("marian-separate", "en-fr", "translates eng-zho, not en-fr"),
        ("marian-separate", "en-zh_TW", "not the Hant script"),
        ("m2m100", "en-zh_TW", "not the Hant script"),
        ("madlad", "en-fr", "has no language fr"),
        ("nllb", None, "langs="),
        ("t5", None, "langs="),
    ],
)
def test_languages_that_a_model_lacks_are_refused(tiny, family, langs, message):
    with pytest.raises(TermnmtError, match=message):
        Translator.load(tiny(family)[0], langs=langs)


def test_each_of_nllbs_codes_names_itself_and_a_language_that_termnmt_knows():
    codes = FAIRSEQ_LANGUAGE_CODES
    assert [closest_code("nllb", code, codes, is_target=True) for code in codes] == codes
    assert usual_spelling(Langs.parse("jpn_Jpan-zho_Hant")) == ("ja", "zh_Hant")


def test_a_region_that_the_model_lacks_is_warned_of(tiny, caplog):
    open_model(tiny("nllb")[0], "en-pt_PT", CPU)
    assert "no variant for pt_PT" in caplog.text


def loss_on(folder, pairs, langs=None):
    """The mean negative log-probability of the targets' pieces, in full precision."""
    model, losses = open_model(folder, langs, CPU), []
    for source, target in pairs:
        written = [*model.vocabulary.encode_target(" " + target), EOS]
        ids = torch.tensor([source_ids(source, (), model.vocabulary)]), torch.tensor([[BOS, *written[:-1]]])
        logits = model.network.logits(model.network(*ids))[0]
        losses.append(torch.nn.functional.cross_entropy(logits, torch.tensor(written)).item())
    return sum(losses) / len(losses)


def test_full_width_marks_are_learnt_beside_the_ascii_ones_of_a_number(tiny, tmp_path):
    pairs = {
        "Is it red?": "它是红色的吗？",
        "Yes, 1,000 are.": "是的，有1,000个。",
        "Look, a cat.": "看，一只猫。",
    }
    (data := tmp_path / "pairs.txt").write_text("".join(f"{s}\t{t}\n" for s, t in pairs.items()), "utf-8")
    rates = {"matrix_rate": 0.05, "embedding_rate": 0.05}
    train(data, tmp_path / "tuned", start_from=tiny("marian")[0], steps=120, **rates)
    assert loss_on(tmp_path / "tuned", pairs.items()) < loss_on(tiny("marian")[0], pairs.items()) / 4
    written = "".join(one.text for one in Translator.load(tmp_path / "tuned").translate(list(pairs)))
    assert "，" in written and "1,000" in written and not {",", "?"} & set(written.replace("1,000", ""))


def test_an_untuned_model_writes_full_width_marks_but_keeps_a_terms_own(tiny, tmp_path):
    folder, _, tokenizer = tiny("marian")

    def fond_of_commas(weights):
        weights["final_logits_bias"][0, tokenizer.convert_tokens_to_ids(",")] += 30

    translator = Translator.load(altered(folder, tmp_path, fond_of_commas))
    [result] = translator.translate(["Wear a mask."], {"mask": "红,蓝"}, strategy="constrained")
    assert result.terms[0].status == "placed"
    assert set(translator.translate(["Wear a mask."], beam=1)[0].text) == {"，"}


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("我 （猫） ， 你", "我（猫），你"),
        ("在10：30有25，431个", "在10:30有25,431个"),
        ("在2020，431个…２", "在2020，431个...2"),
    ],
)
def test_a_pretrained_models_marks_are_tidied(tiny, written, expected):
    vocabulary = open_model(tiny("marian")[0], None, CPU).vocabulary
    assert "".join(restore(vocabulary.encode_target(" " + written), {}, vocabulary)) == expected


def test_a_model_with_stand_ins_needs_no_repair_under_the_default_strategy(tiny):
    terms = {"mask": "口罩", "fee": "Ω‑費（￥）", "absent": "☃"}
    translator = Translator.load(tiny("madlad")[0], langs="en-zh", precision="full")
    [result] = translator.translate(["Wear a mask, and pay the fee at https://a.example/{x}."], [terms])
    assert [term.status for term in result.terms] == ["placed"] * 3


def test_slots_stand_for_the_capitals_that_the_model_copies(tmp_path, pairs):
    letters = [(f"Plan {letter} is good.", f"计划{letter}很好。") for letter in "BCDEFGHJK"]
    _, tokenizer = build("marian", tmp_path / "built", pairs + letters)

    def fond_of_k(weights):
        weights["final_logits_bias"][0, tokenizer.convert_tokens_to_ids("K")] += 30

    ours = open_model(altered(tmp_path / "built", tmp_path, fond_of_k), None, CPU)
    vocabulary, table = ours.vocabulary, ours.network.embedding
    marked = source_ids("Plan 口罩 is good.", [Mark(5, 7, SLOTS[0], bare=True)], vocabulary)
    assert marked == source_ids("Plan K is good.", (), vocabulary)
    assert torch.equal(table[SLOTS[0]], table[vocabulary.encode_target("K")[0]])


def altered(folder, tmp_path, change):
    copied = shutil.copytree(folder, tmp_path / "model", dirs_exist_ok=True)
    change(weights := safetensors.torch.load_file(folder / "model.safetensors"))
    safetensors.torch.save_file(weights, copied / "model.safetensors", {"format": "pt"})
    return copied


def test_nan_weights_are_refused_also_after_the_model_was_cached(tiny, tmp_path):
    open_model(altered(tiny("t5")[0], tmp_path, lambda weights: None), "en-zh", CPU)
    folder = altered(tiny("t5")[0], tmp_path, lambda weights: weights["shared.weight"][9].fill_(torch.nan))
    with pytest.raises(TermnmtError, match="NaN"):
        open_model(folder, "en-zh", CPU)


def test_a_model_is_converted_once_unless_its_cache_is_damaged(tiny, tmp_path, monkeypatch):
    monkeypatch.setenv("TERMNMT_CACHE", str(tmp_path))
    expected = open_model(tiny("mbart")[0], "en-zh", CPU).files()
    [file] = tmp_path.iterdir()
    file.write_bytes(file.read_bytes()[:-9])
    assert open_model(tiny("mbart")[0], "en-zh", CPU).files() == expected
    monkeypatch.setitem(sys.modules, "termnmt.models.pretrained.conversion", None)
    assert open_model(tiny("mbart")[0], "en-zh", CPU).files() == expected


@pytest.mark.parametrize(("langs", "name"), [("en-zh", "opus-mt-en-zh"), ("de-ja", "m2m100_418M")])
def test_without_a_model_the_error_suggests_one(run, tmp_path, monkeypatch, langs, name):
    monkeypatch.chdir(tmp_path)
    assert f"{name} --langs {langs}" in run("translate", "--langs", langs, input="Hello.").stderr


@pytest.mark.parametrize("family", ["mbart50", "t5-gated"])
def test_fine_tuning_gives_an_ordinary_folder_that_has_learnt(tiny, pairs, tmp_path, family):
    data = tmp_path / "pairs.txt"
    data.write_text("".join(f"{source}\t{target}\n" for source, target in pairs[:4]), encoding="utf-8")
    rates = {"matrix_rate": 0.05, "embedding_rate": 0.05}
    train(data, tmp_path / "tuned", start_from=tiny(family)[0], langs="en-zh", steps=60, **rates)
    script = (
        "import sys, json; sys.modules['transformers'] = None; from termnmt import Translator; "
        "tuned = Translator.load(sys.argv[1]); "
        "print(json.dumps([tuned.info.strategies, tuned.translate(sys.argv[2:])[0].text]))"
    )
    output = subprocess.check_output([sys.executable, "-c", script, tmp_path / "tuned", pairs[0][0]])
    strategies, text = json.loads(output)
    assert strategies == ["placeholder", "tag", "constrained"] and text
    assert loss_on(tmp_path / "tuned", pairs[:4]) < loss_on(tiny(family)[0], pairs[:4], "en-zh") / 4


def test_code_that_comes_with_a_model_is_never_run(tiny, tmp_path):
    folder = shutil.copytree(tiny("t5")[0], tmp_path / "model")
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\n")
    config = json.loads((folder / "config.json").read_text())
    config["auto_map"] = {"AutoConfig": "own.Config", "AutoModelForSeq2SeqLM": "own.Model"}
    (folder / "config.json").write_text(json.dumps(config))
    assert Translator.load(folder, langs="en-zh").translate(["Hello."])[0].text
    (folder / "config.json").write_text(json.dumps(config | {"model_type": "own"}))
    with pytest.raises(TermnmtError, match="termnmt takes Marian"):
        Translator.load(folder, langs="en-zh")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("lost", ["model.safetensors", "tokenizer.json"])
def test_an_incomplete_folder_is_refused(tiny, tmp_path, lost):
    folder = shutil.copytree(tiny("t5")[0], tmp_path / "model")
    (folder / lost).unlink()
    with pytest.raises(TermnmtError, match="cannot be read as a pretrained model"):
        Translator.load(folder, langs="en-zh")


def translate_without_a_hub(model, *options):
    with socket.socket() as closed:  # bound but not listening, so that connections are refused
        closed.bind(("127.0.0.1", 0))
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}", "NO_PROXY": "127.0.0.1"}
        command = [sys.executable, "-m", "termnmt_cli", "translate", "--model", model, *options]
        return subprocess.run(
            command, input="Thank you.\n", capture_output=True, text=True, env=os.environ | hub
        )


def test_an_unreachable_hub_names_the_ways_out():
    done = translate_without_a_hub("nobody/nothing")
    assert done.returncode == 1
    assert "HF_ENDPOINT" in done.stderr and "local folder" in done.stderr and "Traceback" not in done.stderr


def test_a_cached_model_needs_no_hub(t5):
    assert "Dank" in translate_without_a_hub(T5, "--langs", "en-de").stdout


def test_t5_writes_greedily_what_generate_does(t5, pairs):
    lines = [source for source, _ in pairs if not any(map(str.isdigit, source)) and ". " not in source][::20]
    tokenizer = transformers.AutoTokenizer.from_pretrained(T5, local_files_only=True)
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(T5, local_files_only=True)
    inputs = tokenizer(
        [f"translate English to French: {line}" for line in lines], padding=True, return_tensors="pt"
    )
    expected = tokenizer.batch_decode(
        model.generate(**inputs, max_new_tokens=80),
        skip_special_tokens=True,
        clean_up_tokenization_spaces=False,
    )
    found = Translator.load(T5, langs="en-fr", precision="full").translate(lines, beam=1)
    assert [result.text for result in found] == [text.strip() for text in expected]


@pytest.mark.parametrize("target", ["Kachel", "仪表板"])
def test_t5_puts_a_term_in_its_place_once(t5, target):
    [result] = t5.translate(["You can move the tile to another page."], {"tile": target})
    before, after = result.text.split(target)
    assert before.startswith("Sie können") and "Seite" in after and "Fliese" not in result.text


def test_t5_refuses_a_pair_that_it_does_not_know(t5):
    with pytest.raises(TermnmtError, match="en-de, en-fr, en-ro"):
        Translator.load(T5, langs="en-zh")


def test_attention_is_shown_for_a_pretrained_model(t5):
    line = "The house is small."
    found = t5.attention(line, {"house": "Gebäude"})
    linked = {found.text[slice(*target)]: line[slice(*source)] for source, target in found.alignments}
    assert (linked["Gebäude"], linked["klein"]) == ("house", "small")


@torch.no_grad()
def test_a_lone_word_is_not_written_as_the_end_of_a_compound(t5):
    assert [result.text for result in t5.translate(["table", "field"])] == ["Tabelle", "Feld"]


def test_the_int8_output_layer_copes_with_a_huge_dimension():
    if not int8.has_int8(CPU):
        pytest.skip("this CPU has no int8 path")
    generator = torch.Generator().manual_seed(0)
    table, vectors = torch.randn(500, 64, generator=generator), torch.randn(50, 64, generator=generator)
    table[:, 7] /= 200
    vectors[:, 7] *= 200
    found = int8.Int8Output(table, None)(vectors).scaled()
    assert (found.log_softmax(1) - (vectors @ table.T).log_softmax(1)).abs().mean() < 0.3
