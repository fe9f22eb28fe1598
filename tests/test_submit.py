"""What `submit` takes as a glossary and as a model."""

import json
from pathlib import Path

import pytest

from termnmt import submit
from termnmt.contest.record import model_digests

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
