"""What `submit` takes as a glossary and as a model."""

import json
from pathlib import Path

import pytest

from termnmt import submit
from termnmt.contest.record import model_digests
from termnmt.text.outputs import write_lines

FROZEN = Path(__file__).parent / "format_1" / "transformer"
T5 = "google-t5/t5-small"


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("test.txt").write_text("I see a fox.\n")
    Path("dict.tsv").write_text("fox\tReineke\n")


@pytest.mark.parametrize("kind", [str, Path])
def test_terms_may_be_one_path(kind):
    assert "Reineke" in submit("test.txt", FROZEN, terms=kind("dict.tsv")).path.read_text("utf-8")


def test_a_model_from_the_hub_is_recorded_like_its_folder():
    if not (folder := pytest.importorskip("termnmt.models.pretrained.hub").cached(T5)):
        pytest.skip(f"{T5} has not been downloaded")
    assert "Reineke" in submit("test.txt", T5, terms="dict.tsv", langs="en-de").path.read_text("utf-8")
    record = json.loads(Path("submit.txt.json").read_text("utf-8"))
    assert record["models"] == {T5: model_digests([folder])[str(folder)]}


def test_the_record_of_a_pretrained_folder_follows_its_weights(tmp_path):
    pytest.importorskip("huggingface_hub")
    Path("config.json").write_text('{"model_type": "t5"}')
    digests = []
    for name, content in [("model.safetensors", "a"), ("README.md", "b"), ("model.safetensors", "c")]:
        Path(name).write_text(content)
        digests.append(model_digests([tmp_path]))
    assert digests[0] == digests[1] != digests[2]


def write_contest(train, dev, dictionary):
    Path("data").mkdir()
    files = {"train.txt": train, "dev_en.txt": dev[0], "dev_zh.txt": dev[1], "test_en.txt": dev[0][:2]}
    for name, lines in (files | {"en-zh.dic": dictionary}).items():
        write_lines(Path("data", name), lines)


TRAIN = [
    line.format(n)
    for n in range(60)
    for line in ("I see cat {0}.\t我看见猫{0}。", "Dog {0} is big.\t狗{0}很大。")
]


@pytest.mark.parametrize(("dev_cat", "is_cleaned"), [("猫", True), ("鱼", False)])
def test_dev_decides_whether_to_clean_and_both_accuracies_are_shown(run, dev_cat, is_cleaned):
    """The training text contradicts cat → 鱼; dev agrees with one or the other."""
    sources = ["I see a cat.", "The dog is big."] + ["I see a cat."] * 58
    references = [f"我看见一只{dev_cat}。" if "cat" in line else "狗很大。" for line in sources]
    write_contest(TRAIN, (sources, references), ["cat\t鱼", "dog\t狗"])
    result = run("submit", "data", "--model", FROZEN, "--beam", 2, "--strategy", "constrained")
    record = json.loads(Path("submit.txt.json").read_text("utf-8"))
    assert record["clean"] == is_cleaned == ("鱼" not in Path("submit.txt").read_text("utf-8"))
    both = "50.0% by the dictionary as given, 100.0% by the cleaned one"
    assert (both if is_cleaned else "100.0% by the dictionary as given\n") in result.stdout
    assert {(trial["beam"], trial["strategy"]) for trial in record["trials"]} == {(2, "constrained")}
    assert [trial["dictionary"] for trial in record["trials"][:2]] == ["as given", "cleaned"]
    assert all(f"BLEU {trial['bleu']:5.2f}" in result.stderr for trial in record["trials"])
    again = submit("data", FROZEN, "again.txt", repeat="submit.txt.json")
    assert again.path.read_bytes() == Path("submit.txt").read_bytes() and again.options.beam == 2
